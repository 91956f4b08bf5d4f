package org.clpool.worker;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import org.clpool.proto.Assignment;
import org.clpool.proto.Attachment;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.Identity;
import org.clpool.proto.Left;
import org.clpool.proto.TurnRequest;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.PayloadPath;
import org.clpool.worker.transport.Connection;

/** A session on PoCL, with the test in the supervisor's place. */
final class TestNode implements Worker.Host, AutoCloseable {
  static final Identity IDENTITY = Identity.selfSigned();
  static final ByteString SECRET = ByteString.copyFromUtf8("the session's secret");

  private static final Map<PayloadPath, List<Device>> DEVICES = new ConcurrentHashMap<>();

  final Session session;
  final int device;
  final CompletableFuture<String> ended = new CompletableFuture<>();
  final BlockingQueue<Boolean> hangUps = new LinkedBlockingQueue<>();
  final BlockingQueue<Left> answers = new LinkedBlockingQueue<>();
  final BlockingQueue<TurnRequest> turnRequests = new LinkedBlockingQueue<>();
  final Map<String, TestNode> reachable = new ConcurrentHashMap<>();
  final AtomicLong reservedBytes = new AtomicLong();
  final List<Connection> connections = new ArrayList<>();
  private final long limitBytes;

  TestNode(PayloadPath path) {
    this(path, assignment -> assignment);
  }

  TestNode(PayloadPath path, UnaryOperator<Assignment.Builder> change) {
    List<Device> devices = DEVICES.computeIfAbsent(path, Device::all);
    Device pocl =
        devices.stream()
            .filter(candidate -> candidate.identity().contains("PoCL"))
            .findFirst()
            .orElseThrow(() -> new IllegalStateException("install pocl-opencl-icd"));
    device = pocl.listing().getIndex();
    Assignment.Builder assignment =
        change.apply(
            Assignment.newBuilder()
                .setSecret(SECRET)
                .setPrivateKey(ByteString.copyFrom(IDENTITY.privateKeyDer()))
                .setCertificate(ByteString.copyFrom(IDENTITY.certificateDer()))
                .addDevices(DeviceRight.getDefaultInstance())
                .setGraceMs(60_000));
    limitBytes =
        assignment.getDevicesBuilder(0).setIndex(device).setId(pocl.id()).getMemoryLimitBytes();
    session = new Session(devices, assignment.build(), this);
    session.start();
  }

  /** The shim's end of a new connection, which the session treats as it would one over TCP. */
  int connect(boolean tls) throws IOException {
    int[] ends = WarmUpHost.socketPair();
    session.attach(ends[0], Attachment.newBuilder().setTls(tls).build());
    return ends[1];
  }

  @Override
  public boolean reserveMemory(int index, long bytes) {
    if (reservedBytes.addAndGet(bytes) <= limitBytes) {
      return true;
    }
    reservedBytes.addAndGet(-bytes);
    return false;
  }

  @Override
  public void returnMemory(int index, long bytes) {
    reservedBytes.addAndGet(-bytes);
  }

  @Override
  public int connectToPeer(String address) {
    TestNode other = reachable.get(address);
    Attachment asPeer = Attachment.newBuilder().setPeer(true).build();
    return other == null ? -1 : WarmUpHost.dialPeer(socket -> other.session.attach(socket, asPeer));
  }

  @Override
  public void hungUp(boolean hungUp) {
    hangUps.add(hungUp);
  }

  @Override
  public void askForTurn(TurnRequest request) {
    turnRequests.add(request);
  }

  @Override
  public void left(Left answer) {
    answers.add(answer);
  }

  @Override
  public void ended(String reason) {
    ended.complete(reason);
  }

  @Override
  public void close() {
    session.end("the test is over");
    connections.forEach(Connection::close);
  }
}
