package org.clpool.broker.store;

import com.google.protobuf.MessageLite;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.clpool.broker.store.Store.Change;
import org.clpool.proto.Refusal;
import org.clpool.proto.RefusedException;
import org.clpool.proto.UserException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes writes off the broker's thread. Changes that queue up go out as one batch, and only the
 * last to each record, which bounds the queue. Futures complete on the broker's thread.
 */
public final class Journal {
  private static final Logger LOG = LoggerFactory.getLogger(Journal.class);

  private final Store store;
  private final Executor writer;
  private final Executor owner;
  private final Map<String, Change> pending = new LinkedHashMap<>();
  private CompletableFuture<Void> written = new CompletableFuture<>();

  /** The writer must run its tasks one at a time, in order. */
  public Journal(Store store, Executor writer, Executor owner) {
    this.store = store;
    this.writer = writer;
    this.owner = owner;
  }

  public CompletableFuture<Void> put(String name, MessageLite value, boolean durable) {
    return add(new Change(name, value.toByteArray(), durable));
  }

  public CompletableFuture<Void> delete(String name, boolean durable) {
    return add(new Change(name, null, durable));
  }

  /** For a change that no answer waits for. A failure is logged. */
  @SuppressWarnings("FutureReturnValueIgnored")
  public void putLater(String name, MessageLite value) {
    put(name, value, false);
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  public void deleteLater(String name) {
    delete(name, false);
  }

  private synchronized CompletableFuture<Void> add(Change change) {
    CompletableFuture<Void> batch = written;
    boolean idle = pending.isEmpty();
    // To the back: a device's release must be stored before its next grant.
    Change replaced = pending.remove(change.name());
    boolean durable = change.durable() || (replaced != null && replaced.durable());
    pending.put(change.name(), new Change(change.name(), change.value(), durable));
    if (idle) {
      writer.execute(this::flush);
    }
    return batch;
  }

  private void flush() {
    List<Change> batch;
    CompletableFuture<Void> done;
    synchronized (this) {
      batch = new ArrayList<>(pending.values());
      pending.clear();
      done = written;
      written = new CompletableFuture<>();
    }
    try {
      store.apply(batch);
      owner.execute(() -> done.complete(null));
    } catch (IOException | RuntimeException e) {
      String why = "the broker cannot save its state: " + UserException.describe(e);
      LOG.error("{}", why);
      RefusedException refusal = new RefusedException(Refusal.Reason.REASON_UNAVAILABLE, why);
      owner.execute(() -> done.completeExceptionally(refusal));
    }
  }
}
