package org.clpool.worker.link;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;
import org.clpool.worker.os.Native;

/** TLS over a socket. Each thread encrypts what it writes, and decrypts what it reads. */
final class TlsConnection implements Connection {
  private static final int WIRE_BYTES = 256 << 10;
  private static final int RECORD_HEADER_BYTES = 5;

  private final Socket socket;
  private final SSLEngine engine;
  private final int recordBytes;

  // The reader's. Both are ready to be read from.
  private final ByteBuffer incoming = ByteBuffer.allocateDirect(WIRE_BYTES).flip();
  private final long incomingAddress = Native.address(incoming);
  private final ByteBuffer plain;

  // Guarded by this, because a reader too must write when keys are renewed.
  private final ByteBuffer outgoing = ByteBuffer.allocateDirect(WIRE_BYTES);
  private final long outgoingAddress = Native.address(outgoing);

  TlsConnection(Socket socket, SSLEngine engine) {
    this.socket = socket;
    this.engine = engine;
    recordBytes = engine.getSession().getPacketBufferSize();
    plain = ByteBuffer.allocateDirect(2 * recordBytes).flip();
  }

  void shakeHands() throws IOException {
    engine.beginHandshake();
    while (serveEngine(engine.getHandshakeStatus()) != HandshakeStatus.NOT_HANDSHAKING) {
      while (!hasRecord()) {
        receive(true);
      }
      decryptToPlain();
    }
  }

  @Override
  public int read(long address, int size, boolean wait) throws IOException {
    ByteBuffer target = Native.view(address, size);
    while (target.hasRemaining()) {
      if (plain.hasRemaining()) {
        int count = Math.min(plain.remaining(), target.remaining());
        target.put(plain.slice(plain.position(), count));
        plain.position(plain.position() + count);
      } else if (!hasRecord()) {
        if (target.position() > 0 || !receive(wait)) {
          break;
        }
      } else if (target.position() > 0 && nextRecordBytes() < 32) {
        // Perhaps the closing alert: the caller gets the bytes before it first.
        break;
      } else if (target.remaining() >= recordBytes) {
        decrypt(target);
      } else {
        decryptToPlain();
      }
    }
    return target.position();
  }

  @Override
  public synchronized void write(long head, int headSize, long tail, int tailSize, int descriptor)
      throws IOException {
    ByteBuffer first = Native.view(head, headSize);
    if (tailSize == 0) {
      encrypt(first);
    } else {
      encrypt(first, Native.view(tail, tailSize));
    }
  }

  @Override
  public boolean hasBuffered() {
    return plain.hasRemaining() || hasRecord();
  }

  @Override
  public Socket socket() {
    return socket;
  }

  private int nextRecordBytes() {
    return RECORD_HEADER_BYTES + Short.toUnsignedInt(incoming.getShort(incoming.position() + 3));
  }

  private boolean hasRecord() {
    return incoming.remaining() >= RECORD_HEADER_BYTES && incoming.remaining() >= nextRecordBytes();
  }

  private boolean receive(boolean wait) throws IOException {
    int held = incoming.compact().flip().limit();
    int count = socket.read(incomingAddress + held, WIRE_BYTES - held, wait);
    incoming.limit(held + count);
    return count > 0;
  }

  private void decryptToPlain() throws IOException {
    plain.compact();
    decrypt(plain);
    plain.flip();
  }

  private void decrypt(ByteBuffer target) throws IOException {
    SSLEngineResult result = engine.unwrap(incoming, target);
    check(result);
    HandshakeStatus next = result.getHandshakeStatus();
    if (result.bytesConsumed() + result.bytesProduced() == 0
        && (next == HandshakeStatus.NOT_HANDSHAKING || next == HandshakeStatus.NEED_UNWRAP)) {
      throw new SSLException("a TLS record makes no sense");
    }
    if (next != HandshakeStatus.NOT_HANDSHAKING) {
      // After the handshake only the result tells of a write that is due.
      serveEngine(next);
    }
  }

  /** Does what the engine asks for, until that is nothing or more input. */
  private HandshakeStatus serveEngine(HandshakeStatus first) throws IOException {
    for (HandshakeStatus status = first; ; status = engine.getHandshakeStatus()) {
      if (status == HandshakeStatus.NEED_WRAP) {
        encrypt(ByteBuffer.allocate(0));
      } else if (status == HandshakeStatus.NEED_TASK) {
        for (Runnable task; (task = engine.getDelegatedTask()) != null; ) {
          task.run();
        }
      } else if (status != HandshakeStatus.FINISHED) {
        return status;
      }
    }
  }

  private synchronized void encrypt(ByteBuffer... sources) throws IOException {
    boolean more = true;
    while (more) {
      check(engine.wrap(sources, outgoing));
      more = sources[0].hasRemaining() || sources[sources.length - 1].hasRemaining();
      if (!more || outgoing.remaining() < 2 * recordBytes) {
        socket.write(outgoingAddress, outgoing.position(), 0, 0, -1);
        outgoing.clear();
      }
    }
  }

  private static void check(SSLEngineResult result) throws IOException {
    if (result.getStatus() == Status.CLOSED) {
      throw new EOFException("the other end closed the connection");
    }
    if (result.getStatus() != Status.OK) {
      throw new SSLException("a TLS record has an impossible size");
    }
  }
}
