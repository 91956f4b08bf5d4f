package org.clpool.worker;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.clpool.proto.Argument;
import org.clpool.proto.Assignment;
import org.clpool.proto.Attachment;
import org.clpool.proto.Build;
import org.clpool.proto.Command;
import org.clpool.proto.CreateBuffer;
import org.clpool.proto.CreateQueue;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.Identity;
import org.clpool.proto.Launch;
import org.clpool.proto.Marker;
import org.clpool.proto.Peer;
import org.clpool.proto.Pull;
import org.clpool.proto.Read;
import org.clpool.proto.Region;
import org.clpool.proto.Release;
import org.clpool.proto.Request;
import org.clpool.proto.ToWorker;
import org.clpool.proto.Welcome;
import org.clpool.proto.Write;
import org.clpool.worker.Worker.Warmth;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.engine.device.Device;

/**
 * Plays a program against a private session, over a socket pair, so that the JIT has compiled the
 * hot paths and the driver has loaded its compiler before a tenant comes.
 */
final class WarmUp {
  private static final String SOURCE =
      "kernel void warm(global uint *a, uint n) { a[get_global_id(0)] += n; }";
  private static final int DEVICE = 0;
  // The quick compiler takes up a method after some 64 calls.
  private static final int MIXED_ROUNDS = 40;
  // The optimizing one does after 2,000.
  private static final int SHORT_ROUNDS = 2400;
  private static final int STREAM_LAUNCHES = 80;
  private static final long MAX_NANOS_PER_STAGE = TimeUnit.SECONDS.toNanos(2);
  private static final long GRACE_MILLIS = 60_000;
  private static final int SMALL_BYTES = 4096;
  private static final int BULK_BYTES = 256 << 10;

  private interface Round {
    void play(int number) throws IOException;
  }

  private final WarmUpClient client;
  private final Session session;
  private final boolean dry;
  private final BooleanSupplier stop;
  private final AtomicReference<Identity> identity = new AtomicReference<>();
  private long lastId;
  private long queue;
  private long program;
  private long peer;

  private WarmUp(Device device, boolean dry, BooleanSupplier stop) {
    this.dry = dry;
    this.stop = stop;
    client = new WarmUpClient(dry);
    Assignment assignment =
        Assignment.newBuilder()
            .addDevices(DeviceRight.newBuilder().setIndex(DEVICE).setId(device.id()))
            .setGraceMs(GRACE_MILLIS)
            .build();
    session =
        new Session(List.of(device), assignment, new WarmUpHost(this::attachPeer), identity::get);
  }

  /** Blocks for about a second, or until {@code stop} says so. */
  static void run(Device device, Warmth warmth, BooleanSupplier stop) throws IOException {
    run(new WarmUp(device, false, stop), warmth);
  }

  /**
   * The same without opening the device. Every command then fails where it would reach the driver,
   * and has warmed all that comes before and after.
   */
  static void runDry(Device device, Warmth warmth, BooleanSupplier stop) throws IOException {
    run(new WarmUp(device.closed(), true, stop), warmth);
  }

  private static void run(WarmUp warmUp, Warmth warmth) throws IOException {
    try {
      warmUp.play(warmth);
    } finally {
      warmUp.session.end("the warm-up is over");
      warmUp.client.close();
      warmUp.session.trim();
    }
  }

  /** Moves the session to a new connection. */
  private Welcome connect(boolean tls) throws IOException {
    byte[] fingerprint = null;
    if (tls) {
      Identity made = Identity.selfSigned();
      identity.set(Identity.of(made.privateKeyDer(), made.certificateDer()));
      fingerprint = made.fingerprint();
    }
    int[] ends = WarmUpHost.socketPair();
    session.attach(ends[0], Attachment.newBuilder().setTls(tls).build());
    return client.connect(ends[1], fingerprint);
  }

  private void attachPeer(int descriptor) {
    session.attach(descriptor, Attachment.newBuilder().setPeer(true).build());
  }

  private void play(Warmth warmth) throws IOException {
    ByteString secret = connect(false).getPeerSecret();
    queue = ++lastId;
    program = ++lastId;
    send(
        ToWorker.newBuilder()
            .setCreateQueue(CreateQueue.newBuilder().setId(queue).setDevice(DEVICE)));
    Build.Builder build =
        Build.newBuilder()
            .setId(program)
            .setDevice(DEVICE)
            .setStep(Build.Step.STEP_BUILD)
            .setSource(ByteString.copyFromUtf8(SOURCE));
    send(ToWorker.newBuilder().setRequest(Request.newBuilder().setId(++lastId).setBuild(build)));
    client.await(lastId);
    long buffer = createBuffer(BULK_BYTES);
    if (warmth == Warmth.QUICK) {
      peer = ++lastId;
      send(ToWorker.newBuilder().setPeer(Peer.newBuilder().setId(peer).setSecret(secret)));
      // All of it comes first, so that the optimizing compiler knows what else may happen.
      stage(true, MIXED_ROUNDS, round -> playAll(buffer, round));
      stage(false, MIXED_ROUNDS, round -> playAll(buffer, round));
      release(peer);
    } else {
      stage(false, SHORT_ROUNDS, round -> playShort(buffer, round));
    }
    var unused = session.usage().toByteArray();
    release(buffer);
    if (!dry) {
      release(program);
    }
    release(queue);
    client.ping();
  }

  private void stage(boolean tls, int rounds, Round round) throws IOException {
    if (stop.getAsBoolean()) {
      return;
    }
    client.ping();
    connect(tls);
    long end = System.nanoTime() + MAX_NANOS_PER_STAGE;
    for (int i = 0; i < rounds && !stop.getAsBoolean() && end - System.nanoTime() > 0; i++) {
      round.play(i);
    }
  }

  /** The commands whose time is all overhead. */
  private void playShort(long buffer, int round) throws IOException {
    finish(launch(buffer, round / 2).setReport(round % 2 == 0));
    long small = createBuffer(SMALL_BYTES);
    submit(write(small, SMALL_BYTES), SMALL_BYTES);
    submit(launch(small, round).addNeeds(lastId), 0);
    finish(read(small, SMALL_BYTES).addNeeds(lastId).setReport(true));
    release(small);
  }

  private void playAll(long buffer, int round) throws IOException {
    playShort(buffer, round);
    for (int i = 0; i < STREAM_LAUNCHES && round % 4 == 0; i++) {
      submit(launch(buffer, i).addAfter(lastId).setReport(round % 8 == 0 && i == 5), 0);
    }
    finish(Command.newBuilder().setMarker(Marker.getDefaultInstance()));
    submit(write(buffer, SMALL_BYTES), SMALL_BYTES);
    finish(write(buffer, BULK_BYTES));
    finish(read(buffer, BULK_BYTES));
    Pull.Builder pull = Pull.newBuilder().setPeer(peer).setSource(range(buffer, SMALL_BYTES));
    finish(
        Command.newBuilder().setPull(pull.setTarget(range(buffer, SMALL_BYTES).setX(SMALL_BYTES))));
  }

  private Command.Builder launch(long buffer, int amount) {
    if (dry) {
      return Command.newBuilder().setMarker(Marker.getDefaultInstance());
    }
    ByteString value = ByteString.copyFrom(new byte[] {(byte) amount, 0, 0, 0});
    return Command.newBuilder()
        .setLaunch(
            Launch.newBuilder()
                .setProgram(program)
                .addArguments(Argument.newBuilder().setObject(buffer))
                .addArguments(Argument.newBuilder().setValue(value))
                .addGlobalSize(1)
                .addAllLocalSize(amount % 2 == 0 ? List.of() : List.of(1L)));
  }

  private static Command.Builder write(long buffer, int size) {
    return Command.newBuilder().setWrite(Write.newBuilder().setTarget(range(buffer, size)));
  }

  private static Command.Builder read(long buffer, int size) {
    return Command.newBuilder().setRead(Read.newBuilder().setSource(range(buffer, size)));
  }

  private static Region.Builder range(long buffer, int size) {
    return Region.newBuilder().setMemory(buffer).setWidth(size).setHeight(1).setDepth(1);
  }

  private long createBuffer(int size) {
    CreateBuffer.Builder buffer =
        CreateBuffer.newBuilder()
            .setId(++lastId)
            .setDevice(DEVICE)
            .setAccess(Cl.MEM_READ_WRITE)
            .setSize(size);
    send(ToWorker.newBuilder().setCreateBuffer(buffer));
    return lastId;
  }

  private void release(long id) {
    send(ToWorker.newBuilder().setRelease(Release.newBuilder().setId(id)));
  }

  private void finish(Command.Builder command) throws IOException {
    submit(command, 0);
    client.await(lastId);
  }

  private void submit(Command.Builder command, int payloadSize) {
    command.setId(++lastId).setQueue(queue);
    client.send(ToWorker.newBuilder().setCommand(command).build(), payloadSize);
  }

  private void send(ToWorker.Builder message) {
    client.send(message.build(), 0);
  }
}
