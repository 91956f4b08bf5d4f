package org.clpool.agent;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.clpool.proto.Address;
import org.clpool.proto.Frames;
import org.clpool.proto.FromAgent;
import org.clpool.proto.FromBroker;
import org.clpool.proto.GreetingReply;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.LoggedIn;
import org.clpool.proto.Macs;
import org.clpool.proto.Register;
import org.clpool.proto.Registered;
import org.clpool.proto.Roll;
import org.clpool.proto.ToAgent;
import org.clpool.proto.Token;
import org.jspecify.annotations.Nullable;

/** Registers one agent and lets a test sign what a real broker never would. */
final class ScriptedBroker implements AutoCloseable {
  static final Token TOKEN =
      Token.parse("clpool1." + "1".repeat(16) + "." + "2".repeat(64) + "." + "3".repeat(64));
  private static final int MAX_BYTES = 1 << 20;

  final byte[] nodeKey = Macs.random(32);
  final BlockingQueue<Register> registrations = new LinkedBlockingQueue<>();
  volatile Heartbeat state = Heartbeat.getDefaultInstance();

  /** The answer to each heartbeat, to which every seat that it asks for is added. */
  volatile Roll roll = Roll.getDefaultInstance();

  private final ServerSocket server = new ServerSocket(0, 4, InetAddress.getLoopbackAddress());
  private volatile @Nullable Socket link;

  ScriptedBroker() throws IOException {
    Thread thread = new Thread(this::run, "scripted-broker");
    thread.setDaemon(true);
    thread.start();
  }

  Address address() {
    return Address.tcp("127.0.0.1", server.getLocalPort());
  }

  synchronized void send(MessageLite message) throws IOException {
    Objects.requireNonNull(link).getOutputStream().write(Frames.encode(message));
  }

  void dropLink() throws IOException {
    if (link != null) {
      link.close();
    }
  }

  @Override
  public void close() throws IOException {
    server.close();
    dropLink();
  }

  private void run() {
    while (!server.isClosed()) {
      try (Socket accepted = server.accept()) {
        link = accepted;
        serve(accepted.getInputStream());
      } catch (IOException dropped) {
        // The agent dials again.
      }
    }
  }

  private void serve(InputStream in) throws IOException {
    Frames.read(in, MAX_BYTES);
    send(GreetingReply.newBuilder().setVersion(Frames.VERSION).build());
    Frames.read(in, MAX_BYTES);
    send(FromBroker.newBuilder().setLoggedIn(LoggedIn.getDefaultInstance()).build());
    Register register = FromAgent.parseFrom(Frames.read(in, MAX_BYTES)).getRegister();
    Registered.Builder registered =
        Registered.newBuilder().setNodeKey(ByteString.copyFrom(nodeKey)).setHeartbeatMs(2000);
    send(ToAgent.newBuilder().setRegistered(registered).build());
    registrations.add(register);
    while (true) {
      state = FromAgent.parseFrom(Frames.read(in, MAX_BYTES)).getHeartbeat();
      Roll.Builder answer = roll.toBuilder();
      state.getSeatsList().forEach(request -> answer.addSeats(request.getId()));
      send(ToAgent.newBuilder().setRoll(answer).build());
    }
  }
}
