package org.clpool.benchmarks;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.clpool.proto.Address;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.CloseJob;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.FromAgent;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.ImageFormats;
import org.clpool.proto.Login.Purpose;
import org.clpool.proto.OpenJob;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Property;
import org.clpool.proto.Register;
import org.clpool.proto.ToAgent;
import org.clpool.proto.ToBroker;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;

/** Times placements on a real broker process, whose simulated agents speak the real protocol. */
public final class Placement {
  private static final int DEVICES_PER_NODE = 8;
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  private final Path state;
  private final List<Address> broker;

  private Placement(Path state, Address broker) {
    this.state = state;
    this.broker = List.of(broker);
  }

  public static void main(String[] arguments) throws Exception {
    Path state = Files.createTempDirectory("clpool-placement");
    Address address;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      address = Address.tcp("127.0.0.1", free.getLocalPort());
    }
    Process process =
        new ProcessBuilder("bin/clpool", "broker", "--listen=" + address, "--state-dir=" + state)
            .redirectError(state.resolve("log").toFile())
            .start();
    try {
      new Placement(state, address)
          .measure(process, List.of(arguments).contains("--quick") ? 50 : 500);
    } finally {
      process.destroyForcibly().waitFor();
      try (Stream<Path> files = Files.walk(state)) {
        for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(file);
        }
      }
    }
  }

  private void measure(Process process, int rounds) throws IOException, InterruptedException {
    while (!Files.readString(state.resolve("log")).contains("listening")) {
      if (!process.isAlive()) {
        throw new UserException("the broker ended: " + Files.readString(state.resolve("log")));
      }
      Thread.sleep(50);
    }
    System.out.println("agents  best 4 (ms)  all devices (ms)  broker's peak memory");
    int agents = 0;
    for (int wanted : List.of(50, 500)) {
      while (agents < wanted) {
        startAgent(agents++);
      }
      System.out.printf(
          "%6d  %11.2f  %16.2f  %s%n",
          agents,
          medianMs(4, 4, rounds),
          medianMs(0, agents * DEVICES_PER_NODE, rounds),
          peakMemory(process));
    }
  }

  /** From request to lease, after as many rounds of warming up. */
  private double medianMs(int count, int expected, int rounds) throws IOException {
    OpenJob.Builder open =
        OpenJob.newBuilder().setRequest(DeviceRequest.newBuilder().setCount(count));
    long[] times = new long[rounds];
    for (int round = 0; round < 2 * rounds; round++) {
      try (BrokerConnection job = connect("client", Purpose.PURPOSE_JOB)) {
        long start = System.nanoTime();
        int got =
            job.call(ToBroker.newBuilder().setOpenJob(open).build(), PATIENCE)
                .getLease()
                .getDevicesCount();
        times[round % rounds] = System.nanoTime() - start;
        if (got != expected) {
          throw new IllegalStateException("got " + got + " devices, not " + expected);
        }
        job.call(ToBroker.newBuilder().setCloseJob(CloseJob.newBuilder()).build(), PATIENCE);
      }
    }
    Arrays.sort(times);
    return times[rounds / 2] / 1e6;
  }

  private void startAgent(int number) throws IOException {
    Register.Builder node =
        Register.newBuilder()
            .setName("node" + number)
            .setInstance(ByteString.copyFromUtf8("1"))
            .setAddress("127.0.0.1:" + (number + 1));
    for (int i = 0; i < DEVICES_PER_NODE; i++) {
      node.addDevices(ProbedDevice.newBuilder().setIndex(i).setDescription(description(number, i)));
    }
    BrokerConnection link = connect("agent", Purpose.PURPOSE_AGENT);
    link.send(FromAgent.newBuilder().setRegister(node).build());
    long periodMs = link.receive(ToAgent.parser(), PATIENCE).getRegistered().getHeartbeatMs();
    Thread heart = new Thread(() -> beat(link, periodMs));
    heart.setDaemon(true);
    heart.start();
  }

  private static void beat(BrokerConnection link, long periodMs) {
    try (link) {
      while (true) {
        link.send(FromAgent.newBuilder().setHeartbeat(Heartbeat.newBuilder()).build());
        ToAgent answer;
        do {
          answer = link.receive(ToAgent.parser(), PATIENCE);
        } while (!answer.hasRoll());
        Thread.sleep(periodMs);
      }
    } catch (IOException | InterruptedException brokerIsGone) {
      // A node that is lost early shows in the number of devices.
    }
  }

  /** As large as a real driver's: one of ten models, with a UUID of its own. */
  private static DeviceDescription.Builder description(int node, int index) {
    DeviceDescription.Builder device = DeviceDescription.newBuilder();
    for (int query = 0x1000; query <= 0x106A; query++) {
      String value = query == 0x106A ? node + "/" + index : "model " + node % 10;
      device.addProperties(
          Property.newBuilder().setName(query).setValue(ByteString.copyFromUtf8(value)));
    }
    for (int list = 0; list < 24; list++) {
      device.addImageFormats(
          ImageFormats.newBuilder().setFormats(ByteString.copyFrom(new byte[400])));
    }
    return device;
  }

  private BrokerConnection connect(String role, Purpose purpose) {
    return BrokerConnection.open(broker, Token.read(state.resolve(role + ".token")), purpose);
  }

  private static String peakMemory(Process process) throws IOException {
    String status = Files.readString(Path.of("/proc/" + process.pid() + "/status"));
    return Long.parseLong(status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1")) / 1024 + " MiB";
  }
}
