package org.clpool.worker.engine.queue;

import java.util.ArrayDeque;
import org.clpool.proto.Data;
import org.clpool.proto.ToShim;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.Runner;
import org.clpool.worker.engine.contract.SessionEnded;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.memory.Area;
import org.clpool.worker.engine.memory.Transfer;
import org.clpool.worker.engine.memory.Window;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A read that is sent from where it lies. Each window stays until the shim acknowledges it. */
final class BulkRead extends AreaOperation {
  private static final Logger LOG = LoggerFactory.getLogger(BulkRead.class);

  private final long command;
  private final Shim shim;
  private final Runner runner;

  /** The last part of each window that is held. */
  private final ArrayDeque<Shim.Loan> held = new ArrayDeque<>();

  private @Nullable Transfer transfer;
  private boolean sent;

  BulkRead(long command, Area source, Shim shim, Runner runner) {
    super(source, /* blocks= */ true);
    this.command = command;
    this.shim = shim;
    this.runner = runner;
  }

  @Override
  public boolean sleeps() {
    return area.directAddress() == 0;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    Transfer source = area.open(queue, false, true);
    transfer = source;
    while (source.hasNext()) {
      if (held.size() == source.depth()) {
        held.remove().awaitReturn();
        source.done();
      }
      held.add(send(source.next()));
    }
    source.finish();
    sent = true;
  }

  /** Returns its last part. */
  private Shim.Loan send(Window window) {
    Data.Builder data = Data.newBuilder().setCommand(command);
    if (window.segment() != 0) {
      data.setOffset(window.offset()).setSize(window.size()).setAcknowledge(true);
      data.setSegment(window.segment()).setSegmentOffset(window.segmentOffset());
      return shim.lend(ToShim.newBuilder().setData(data).build(), 0, 0, false);
    }
    for (long done = 0; ; ) {
      int size = (int) Math.min(Limits.PAYLOAD_BYTES, window.size() - done);
      boolean last = done + size == window.size();
      data.setOffset(window.offset() + done).setSize(size).setAcknowledge(last);
      ToShim part = ToShim.newBuilder().setData(data).build();
      Shim.Loan loan = shim.lend(part, window.address() + done, size, window.lendable());
      if (last) {
        return loan;
      }
      done += size;
    }
  }

  @Override
  public void release() {
    if (sent && transfer != null && !transfer.isDirect()) {
      // The bytes are a copy, so the queue need not wait for the shim.
      Threads.run(this::releaseCopy);
    } else {
      // If the session ends first, this throws and stops the queue: the shim may still be reading.
      releaseWhenAcknowledged();
    }
  }

  private void releaseCopy() {
    try {
      releaseWhenAcknowledged();
      // This thread may have served the socket while it waited.
      runner.freeSocket();
    } catch (SessionEnded e) {
      LOG.debug("The session ended before a read was acknowledged");
    }
  }

  private void releaseWhenAcknowledged() {
    try {
      if (!held.isEmpty()) {
        held.getLast().awaitReturn();
      }
      if (transfer != null) {
        transfer.close();
      }
    } catch (ClException e) {
      LOG.warn("Could not unmap a buffer after reading it: {}", e.reason());
    }
    super.release();
  }
}
