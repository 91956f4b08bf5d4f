package org.clpool.worker.peer;

import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.proto.Peer;
import org.clpool.proto.PeerPart;
import org.clpool.proto.PeerRequest;
import org.clpool.proto.Region;
import org.clpool.worker.Worker;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.link.Framed;
import org.clpool.worker.link.Socket;
import org.clpool.worker.memory.Area;
import org.clpool.worker.memory.Transfer;
import org.clpool.worker.memory.Window;

/** The same process's worker on another node, to pull from. Any thread may call. */
public final class RemoteWorker {
  private static final int SILENCE_SECONDS = 3;
  private static final int IDLE_LINKS = 4;

  private final Peer peer;
  private final Worker.Host host;
  private final boolean encrypt;
  private final AtomicLong receivedBytes;
  private final Queue<Framed> idle = new ArrayBlockingQueue<>(IDLE_LINKS);

  RemoteWorker(Peer peer, Worker.Host host, boolean encrypt, AtomicLong receivedBytes) {
    this.peer = peer;
    this.host = host;
    this.encrypt = encrypt;
    this.receivedBytes = receivedBytes;
  }

  /** Fills {@code target} through an idle queue, and blocks until the device has it all. */
  public void pull(Region source, Area target, NativeQueue queue) {
    Framed link = idle.poll();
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
        link.connection().socket().close();
      }
    }
  }

  void closeIdleLinks() {
    for (Framed link = idle.poll(); link != null; link = idle.poll()) {
      link.connection().socket().close();
    }
  }

  private Framed connect() throws IOException {
    int descriptor = host.connectToPeer(peer.getAddress());
    if (descriptor < 0) {
      throw new IOException("there is no connection");
    }
    Socket socket = new Socket(descriptor);
    try {
      socket.setTimeouts(SILENCE_SECONDS, SILENCE_SECONDS);
      return PeerHandshake.call(socket, peer, encrypt);
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }

  /** The other end's parts need not line up with this end's windows. */
  private void receive(Framed link, Area area, NativeQueue queue) throws IOException {
    int leftOfPart = 0;
    try (Transfer target = area.open(queue, true, false)) {
      while (target.hasNext()) {
        Window window = target.next();
        for (long done = 0; done < window.size(); ) {
          leftOfPart = leftOfPart > 0 ? leftOfPart : nextPart(link);
          int size = (int) Math.min(leftOfPart, window.size() - done);
          link.connection().readFully(window.address() + done, size);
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

  private int nextPart(Framed link) throws IOException {
    PeerPart part = link.receive(PeerPart.parser());
    if (part.getStatus() < 0) {
      throw new ClException(part.getStatus(), "on " + peer.getAddress() + ", " + part.getReason());
    }
    if (link.payloadSize() == 0) {
      throw new IOException("the other worker sent an empty part");
    }
    return link.payloadSize();
  }
}
