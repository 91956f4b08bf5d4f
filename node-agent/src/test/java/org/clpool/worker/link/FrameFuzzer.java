package org.clpool.worker.link;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.clpool.proto.PeerRequest;
import org.clpool.worker.Limits;
import org.clpool.worker.ProtocolViolation;
import org.clpool.worker.codec.Incoming;
import org.clpool.worker.codec.PlainCommand;
import org.clpool.worker.codec.Work;
import org.clpool.worker.os.Native;

/** Jazzer's target: a worker's frames from shims and peers, arriving in pieces of any size. */
public final class FrameFuzzer {
  private static final ByteBuffer PAYLOAD = ByteBuffer.allocateDirect(Limits.PAYLOAD_BYTES);

  private FrameFuzzer() {}

  /** The first byte gives the size of the pieces. */
  public static void fuzzerTestOneInput(byte[] data) {
    if (data.length == 0) {
      return;
    }
    int pieceBytes = 1 + (data[0] & 0xFF);
    ByteBuffer rest = ByteBuffer.wrap(data, 1, data.length - 1);
    readAsPeer(new Replay(rest.duplicate(), pieceBytes));
    readAsShim(new Replay(rest.duplicate(), pieceBytes));
    readAsShim(new Replay(numbered(rest), pieceBytes));
  }

  /** Gives sound headers to frames that each follow two bytes: their message and payload sizes. */
  private static ByteBuffer numbered(ByteBuffer input) {
    ByteBuffer frames =
        ByteBuffer.allocate(input.remaining() * Framed.HEADER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    for (long sequence = 1; input.remaining() >= 2; sequence++) {
      int messageSize = input.get() & 0xFF;
      int payloadSize = input.get() & 0xFF;
      byte[] body = new byte[Math.min(messageSize + payloadSize, input.remaining())];
      input.get(body);
      frames.putInt(messageSize).putInt(payloadSize).putLong(sequence).putLong(0).put(body);
    }
    return frames.flip();
  }

  private static void readAsPeer(Connection connection) {
    Framed link = new Framed(connection);
    try {
      while (true) {
        link.receive(PeerRequest.parser());
        connection.readFully(Native.address(PAYLOAD), link.payloadSize());
      }
    } catch (IOException refusedOrOver) {
      // The one way in which it may fail.
    }
  }

  private static void readAsShim(Connection connection) {
    Reader reader = new Reader();
    reader.inbox.connect(connection);
    try {
      while (true) {
        reader.inbox.read(connection);
      }
    } catch (IOException | ProtocolViolation refusedOrOver) {
      // Otherwise a resumed session would lose a frame, or act on one twice.
      if (reader.taken != reader.outbox.received()) {
        throw new AssertionError("not all and only whole frames count as received", refusedOrOver);
      }
    }
  }

  private static final class Reader implements Inbox.Handler {
    final Outbox outbox = new Outbox((connection, cause) -> {});
    final Inbox inbox = new Inbox(outbox, this);
    long taken;

    @Override
    public void handle(Incoming message, int payloadSize) throws IOException {
      if (payloadSize == 0) {
        taken++;
      } else if ((message instanceof Incoming.Rare rare && rare.message().hasData())
          || (message instanceof PlainCommand command && command.work() instanceof Work.Write)) {
        inbox.readPayload(Native.address(PAYLOAD));
        taken++;
      }
    }
  }

  private record Replay(ByteBuffer bytes, int pieceBytes) implements Connection {
    @Override
    public int read(long address, int size, boolean wait) throws IOException {
      if (!bytes.hasRemaining()) {
        throw new EOFException();
      }
      byte[] piece = new byte[Math.min(Math.min(size, pieceBytes), bytes.remaining())];
      bytes.get(piece);
      Native.view(address, piece.length).put(piece);
      return piece.length;
    }

    @Override
    public void write(long head, int headSize, long tail, int tailSize, int descriptor) {
      throw new AssertionError("the reader never writes");
    }

    @Override
    public boolean hasBuffered() {
      return false;
    }

    @Override
    public Socket socket() {
      throw new AssertionError("the reader needs no socket");
    }
  }
}
