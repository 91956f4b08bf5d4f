package org.clpool.worker;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.clpool.proto.Data;
import org.clpool.proto.Frames;
import org.clpool.proto.Grant;
import org.clpool.proto.Hello;
import org.clpool.proto.Ping;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;
import org.clpool.proto.Welcome;
import org.clpool.worker.transport.Connection;
import org.clpool.worker.transport.SessionTls;
import org.jspecify.annotations.Nullable;

/** As much of a shim as the warm-up needs. It batches, and its payloads' bytes mean nothing. */
final class WarmUpClient implements AutoCloseable {
  private static final int BUFFER_BYTES = 320 << 10;
  private static final long SPIN_NANOS = 50_000;
  // Peers' links have timeouts, so the warm-up must compile the code for those too.
  private static final int PATIENCE_SECONDS = 600;

  private final ByteBuffer buffer =
      ByteBuffer.allocateDirect(BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
  private final boolean expectsFailures;
  private @Nullable Connection connection;
  private long sent;
  private long received;

  WarmUpClient(boolean expectsFailures) {
    this.expectsFailures = expectsFailures;
  }

  /** Takes over a socket, with TLS if there is a fingerprint. The last one must be idle. */
  Welcome connect(int descriptor, byte @Nullable [] fingerprint) throws IOException {
    close();
    connection = new Connection(descriptor);
    connection.setTimeouts(PATIENCE_SECONDS, PATIENCE_SECONDS);
    if (fingerprint != null) {
      connection.startTls(SessionTls.client(fingerprint));
    }
    Hello.Builder hello = Hello.newBuilder().setVersion(Frames.VERSION).setSpinNs(SPIN_NANOS);
    put(ToWorker.newBuilder().setHello(hello).build(), 0, 0);
    ToShim answer = receive();
    if (!answer.hasWelcome()) {
      throw new IOException("the private session sent no Welcome");
    }
    return answer.getWelcome();
  }

  /** Returns when the worker has taken in all that was sent. */
  void ping() throws IOException {
    put(ToWorker.newBuilder().setPing(Ping.getDefaultInstance()).build(), 0, 0);
    while (!receive().hasPong()) {
      // Acknowledgements need no answer.
    }
  }

  void send(ToWorker message, int payloadSize) {
    put(message, payloadSize, ++sent);
  }

  /** Serves the worker until the command or request of this id has ended. */
  void await(long id) throws IOException {
    while (true) {
      ToShim message = receive();
      boolean failed = message.getDone().getStatus() + message.getReply().getStatus() < 0;
      if (message.hasFatal() || (failed && !expectsFailures)) {
        throw new IOException(message.toString());
      }
      if (message.getDone().getCommand() == id || message.getReply().getRequest() == id) {
        return;
      }
      if (message.hasGrant()) {
        Grant grant = message.getGrant();
        Data.Builder data = Data.newBuilder().setCommand(grant.getCommand());
        data.setOffset(grant.getOffset()).setSize(grant.getSize());
        send(ToWorker.newBuilder().setData(data).build(), Math.toIntExact(grant.getSize()));
      } else if (message.getData().getAcknowledge()) {
        put(ToWorker.getDefaultInstance(), 0, 0);
      }
    }
  }

  @Override
  public void close() {
    if (connection != null) {
      connection.close();
    }
  }

  private void put(ToWorker message, int payloadSize, long sequence) {
    byte[] bytes = message.toByteArray();
    buffer.putInt(bytes.length).putInt(payloadSize).putLong(sequence).putLong(received).put(bytes);
    buffer.position(buffer.position() + payloadSize);
  }

  private ToShim receive() throws IOException {
    Connection socket = Objects.requireNonNull(connection);
    if (buffer.position() > 0) {
      socket.write(buffer.flip());
    }
    socket.read(buffer.clear().limit(Frames.HEADER_BYTES));
    byte[] message = new byte[buffer.getInt(0)];
    int payloadSize = buffer.getInt(4);
    received = Math.max(received, buffer.getLong(8));
    socket.read(buffer.limit(Math.min(BUFFER_BYTES, message.length + payloadSize)));
    buffer.get(0, message).clear();
    return ToShim.parseFrom(message);
  }
}
