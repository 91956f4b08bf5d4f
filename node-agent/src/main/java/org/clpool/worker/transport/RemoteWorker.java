package org.clpool.worker.transport;

import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToIntFunction;
import org.clpool.proto.Peer;
import org.clpool.proto.PeerPart;
import org.clpool.proto.PeerRequest;
import org.clpool.proto.Region;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.memory.Area;
import org.clpool.worker.engine.memory.Transfer;
import org.clpool.worker.engine.memory.Window;
import org.clpool.worker.engine.queue.PeerUnreachable;
import org.clpool.worker.engine.queue.PullSource;
import org.clpool.worker.os.Native;

/** The same process's worker on another node, to pull from. Any thread may call. */
final class RemoteWorker implements PullSource {
  private static final int SILENCE_SECONDS = 3;
  private static final int IDLE_LINKS = 4;
  private static final int READ_BYTES = 64 << 20;

  private final Peer peer;
  private final ToIntFunction<String> dialer;
  private final boolean encrypt;
  private final AtomicLong receivedBytes;
  private final Queue<Connection> idle = new ArrayBlockingQueue<>(IDLE_LINKS);

  RemoteWorker(Peer peer, ToIntFunction<String> dialer, boolean encrypt, AtomicLong receivedBytes) {
    this.peer = peer;
    this.dialer = dialer;
    this.encrypt = encrypt;
    this.receivedBytes = receivedBytes;
  }

  @Override
  public void pull(Region source, Area target, NativeQueue queue) {
    Connection link = idle.poll();
    boolean reusable = false;
    try {
      link = link != null ? link : connect();
      link.send(PeerRequest.newBuilder().setSource(source).setSize(target.bytes()).build());
      receive(link, target, queue);
      reusable = true;
    } catch (IOException e) {
      // The other links are no better.
      closeIdleLinks();
      throw new PeerUnreachable(peer.getAddress(), e);
    } finally {
      if (link != null && !(reusable && idle.offer(link))) {
        link.close();
      }
    }
  }

  @Override
  public void closeIdleLinks() {
    for (Connection link = idle.poll(); link != null; link = idle.poll()) {
      link.close();
    }
  }

  private Connection connect() throws IOException {
    int descriptor = dialer.applyAsInt(peer.getAddress());
    if (descriptor < 0) {
      throw new IOException("there is no connection");
    }
    Connection link = new Connection(descriptor);
    try {
      link.setTimeouts(SILENCE_SECONDS, SILENCE_SECONDS);
      PeerHandshake.call(link, peer, encrypt);
      return link;
    } catch (IOException e) {
      link.close();
      throw e;
    }
  }

  /** The other end's parts need not line up with this end's windows. */
  private void receive(Connection link, Area area, NativeQueue queue) throws IOException {
    long leftOfPart = 0;
    try (Transfer target = area.open(queue, true, false)) {
      while (target.hasNext()) {
        Window window = target.next();
        for (long done = 0; done < window.size(); ) {
          leftOfPart = leftOfPart > 0 ? leftOfPart : nextPart(link);
          int size = (int) Math.min(Math.min(leftOfPart, window.size() - done), READ_BYTES);
          link.read(Native.view(window.address() + done, size));
          receivedBytes.addAndGet(size);
          leftOfPart -= size;
          done += size;
        }
        target.done();
      }
      if (leftOfPart > 0) {
        throw new IOException("the other worker sent too much");
      }
      target.finish();
    }
  }

  private long nextPart(Connection link) throws IOException {
    PeerPart part = link.receive(PeerPart.parser());
    if (part.getStatus() < 0) {
      throw new ClException(part.getStatus(), "on " + peer.getAddress() + ", " + part.getReason());
    }
    if (part.getSize() <= 0) {
      throw new IOException("the other worker sent an empty part");
    }
    return part.getSize();
  }
}
