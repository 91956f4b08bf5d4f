package org.clpool.worker.transport;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToIntFunction;
import org.clpool.proto.Peer;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.memory.ObjectTable;
import org.clpool.worker.engine.queue.PullSource;
import org.clpool.worker.os.Native;
import org.clpool.worker.os.Threads;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A session's dealings with the same process's other workers. A link carries one pull at a time,
 * with a thread at each end, so no pull waits for another and TCP alone does the flow control.
 */
public final class Peers {
  private static final Logger LOG = LoggerFactory.getLogger(Peers.class);
  private static final int SECRET_BYTES = 32;
  private static final int STALLED_SECONDS = 60;

  private final ToIntFunction<String> dialer;
  private final SessionTls tls;
  private final boolean encrypt;
  private final ByteString secret = PeerHandshake.randomBytes(SECRET_BYTES);
  private final Semaphore links = new Semaphore(Limits.PEER_LINKS);
  private final AtomicLong receivedBytes = new AtomicLong();
  private final AtomicLong sentBytes = new AtomicLong();

  // Not the shim's, so that callers who know only the session's id cannot keep it from resuming.
  private final Semaphore handshakes = new Semaphore(Limits.HANDSHAKES);

  /** {@code dialer} gives a socket that is connected to an address, or -1. */
  public Peers(ToIntFunction<String> dialer, SessionTls tls, boolean encrypt) {
    this.dialer = dialer;
    this.tls = tls;
    this.encrypt = encrypt;
  }

  /** What a caller must know. */
  public ByteString secret() {
    return secret;
  }

  public long receivedBytes() {
    return receivedBytes.get();
  }

  public long sentBytes() {
    return sentBytes.get();
  }

  /** It connects when it is first pulled from. */
  public PullSource reach(Peer peer) {
    return new RemoteWorker(peer, dialer, encrypt, receivedBytes);
  }

  /** Takes over a caller's socket, and serves it these objects once it is proven. */
  public void attach(int descriptor, ObjectTable objects) {
    if (handshakes.tryAcquire()) {
      Threads.run(() -> serve(descriptor, objects));
    } else {
      Native.close(descriptor);
    }
  }

  private void serve(int descriptor, ObjectTable objects) {
    boolean proven = false;
    try (Connection link = new Connection(descriptor)) {
      link.setDeadline(Limits.HANDSHAKE_MILLIS);
      PeerHandshake.answer(link, secret, tls, encrypt);
      link.setDeadline(0);
      link.setTimeouts(0, STALLED_SECONDS);
      if (!links.tryAcquire()) {
        throw new IOException("the session has " + Limits.PEER_LINKS + " links from peers already");
      }
      proven = true;
      handshakes.release();
      new PullServer(link, objects, sentBytes).serve();
    } catch (IOException e) {
      LOG.info("Refused a connection: {}", e.getMessage());
    } finally {
      (proven ? links : handshakes).release();
    }
  }
}
