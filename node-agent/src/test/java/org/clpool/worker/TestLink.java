package org.clpool.worker;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import org.clpool.proto.Frames;
import org.clpool.proto.Hello;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;
import org.clpool.proto.Welcome;
import org.clpool.worker.transport.Connection;
import org.clpool.worker.transport.SessionTls;

/** The shim's side of session.proto's framing, with a link that can be cut at a chosen byte. */
@SuppressWarnings("ArrayRecordComponent") // Frames are never compared.
final class TestLink {
  record Received(ToShim message, byte[] payload) {}

  private record Sent(long sequence, ToWorker message, byte[] payload) {}

  private final TestNode node;
  private final boolean tls;
  private final ByteBuffer buffer = ByteBuffer.allocateDirect(2 << 20);
  private final ArrayDeque<Sent> unacknowledged = new ArrayDeque<>();
  private Connection connection;
  private long sent;
  private long received;
  private long bytesUntilCut = Long.MAX_VALUE;
  Welcome welcome = Welcome.getDefaultInstance();
  int cuts;

  TestLink(TestNode node, boolean tls) throws IOException {
    this.node = node;
    this.tls = tls;
    connection = open();
    greet();
  }

  /** Drops the connection after so many more bytes in either direction, and resumes. */
  void cutAfter(long bytes) {
    bytesUntilCut = bytes;
  }

  void hangUp() {
    connection.close();
  }

  /** Opens a new connection, and leaves the old one as it is. */
  void resume() throws IOException {
    bytesUntilCut = Long.MAX_VALUE;
    connection = open();
    greet();
    for (Sent frame : unacknowledged) {
      write(encode(frame.sequence(), frame.message(), frame.payload()));
    }
  }

  void send(ToWorker.Builder message, byte[] payload) throws IOException {
    Sent frame = new Sent(++sent, message.build(), payload);
    unacknowledged.add(frame);
    writeOrResume(encode(frame.sequence(), frame.message(), payload));
  }

  void sendUnnumbered(ToWorker.Builder message) throws IOException {
    writeOrResume(encode(0, message.build(), new byte[0]));
  }

  Received receive() throws IOException {
    while (true) {
      try {
        return readFrame();
      } catch (Cut e) {
        resume();
      }
    }
  }

  byte[] encode(long sequence, ToWorker message, byte[] payload) {
    byte[] bytes = message.toByteArray();
    return ByteBuffer.allocate(24 + bytes.length + payload.length)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putInt(bytes.length)
        .putInt(payload.length)
        .putLong(sequence)
        .putLong(received)
        .put(bytes)
        .put(payload)
        .array();
  }

  void write(byte[] bytes) throws IOException {
    int count = (int) Math.min(bytes.length, bytesUntilCut);
    connection.write(ByteBuffer.wrap(bytes, 0, count));
    spend(count, bytes.length);
  }

  static ToWorker hello(ByteString secret) {
    return ToWorker.newBuilder()
        .setHello(
            Hello.newBuilder().setVersion(Frames.VERSION).setSecret(secret).setSpinNs(200_000))
        .build();
  }

  private Connection open() throws IOException {
    Connection fresh = new Connection(node.connect(tls));
    node.connections.add(fresh);
    fresh.setTimeouts(60, 60);
    if (tls) {
      fresh.startTls(SessionTls.client(TestNode.IDENTITY.fingerprint()));
    }
    return fresh;
  }

  private void greet() throws IOException {
    write(encode(0, hello(tls ? TestNode.SECRET : ByteString.EMPTY), new byte[0]));
    ToShim answer = readFrame().message();
    assertThat(answer.getKindCase()).isEqualTo(ToShim.KindCase.WELCOME);
    welcome = answer.getWelcome();
  }

  private void writeOrResume(byte[] bytes) throws IOException {
    try {
      write(bytes);
    } catch (Cut e) {
      resume();
    }
  }

  private Received readFrame() throws IOException {
    ByteBuffer header = ByteBuffer.wrap(read(24)).order(ByteOrder.LITTLE_ENDIAN);
    Received frame = new Received(ToShim.parseFrom(read(header.getInt())), read(header.getInt()));
    long sequence = header.getLong();
    long acknowledgement = header.getLong();
    if (sequence != 0) {
      assertThat(sequence).as("the worker's sequence number").isEqualTo(++received);
    }
    unacknowledged.removeIf(earlier -> earlier.sequence() <= acknowledgement);
    return frame;
  }

  private byte[] read(int size) throws IOException {
    int count = (int) Math.min(size, bytesUntilCut);
    connection.read(buffer.clear().limit(count));
    spend(count, size);
    byte[] bytes = new byte[size];
    buffer.get(bytes);
    return bytes;
  }

  private void spend(int count, int wanted) throws Cut {
    bytesUntilCut -= count;
    if (count < wanted) {
      cuts++;
      hangUp();
      throw new Cut();
    }
  }

  private static final class Cut extends IOException {
    private static final long serialVersionUID = 1L;
  }
}
