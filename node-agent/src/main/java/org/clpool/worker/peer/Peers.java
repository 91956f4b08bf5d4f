package org.clpool.worker.peer;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.proto.Peer;
import org.clpool.worker.Limits;
import org.clpool.worker.ProtocolViolation;
import org.clpool.worker.Worker;
import org.clpool.worker.link.Framed;
import org.clpool.worker.link.SessionTls;
import org.clpool.worker.link.Socket;
import org.clpool.worker.memory.ObjectTable;
import org.clpool.worker.os.Threads;

/**
 * A session's dealings with the same process's other workers. A link carries one pull at a time,
 * with a thread at each end, so no pull waits for another and TCP alone does the flow control.
 */
public final class Peers {
  private static final int SECRET_BYTES = 32;
  private static final int MAX_PEERS = 1 << 16;
  private static final int STALLED_SECONDS = 60;

  private final Worker.Host host;
  private final ObjectTable objects;
  private final SessionTls tls;
  private final boolean encrypt;
  private final ByteString secret = PeerHandshake.randomBytes(SECRET_BYTES);
  private final Semaphore links = new Semaphore(Limits.PEER_LINKS);
  private final AtomicLong receivedBytes = new AtomicLong();
  private final AtomicLong sentBytes = new AtomicLong();

  /** The reader's. */
  private final Map<Long, RemoteWorker> known = new HashMap<>();

  public Peers(Worker.Host host, ObjectTable objects, SessionTls tls, boolean encrypt) {
    this.host = host;
    this.objects = objects;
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

  /** For the reader. */
  public void introduce(Peer peer) {
    ProtocolViolation.require(!peer.getSecret().isEmpty(), "a peer has no secret");
    ProtocolViolation.require(
        known.size() < MAX_PEERS && peer.getSerializedSize() < Limits.HANDSHAKE_MESSAGE_BYTES / 2,
        "there are too many peers, or one's description is too long");
    ProtocolViolation.require(
        known.putIfAbsent(peer.getId(), new RemoteWorker(peer, host, encrypt, receivedBytes))
            == null,
        "a peer's id is in use");
  }

  /** For the reader. */
  public RemoteWorker get(long id) {
    RemoteWorker peer = known.get(id);
    if (peer == null) {
      throw new ProtocolViolation("id " + id + " names no peer");
    }
    return peer;
  }

  /** For the reader: forgets a peer, if the id names one. */
  public boolean forget(long id) {
    RemoteWorker peer = known.isEmpty() ? null : known.remove(id);
    if (peer != null) {
      peer.closeIdleLinks();
    }
    return peer != null;
  }

  /**
   * Authenticates a caller, and then serves it on another thread. It blocks. If it throws, the
   * caller closes the socket.
   */
  public void accept(Socket socket) throws IOException {
    Framed link = PeerHandshake.answer(socket, secret, tls, encrypt);
    socket.setTimeouts(0, STALLED_SECONDS);
    if (!links.tryAcquire()) {
      throw new IOException("the session has " + Limits.PEER_LINKS + " links from peers already");
    }
    Threads.run(
        () -> {
          try {
            new PullServer(link, objects, sentBytes).serve();
          } finally {
            socket.close();
            links.release();
          }
        });
  }
}
