package org.clpool.system.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.clpool.system.api.Proc.MIB;

import java.util.Comparator;
import java.util.List;
import org.clpool.system.api.Proc.Traffic;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Network;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Counts the bytes on each link while a client and two nodes, on three hosts, share buffers. */
class HandoverTest {
  @RegisterExtension final Lab lab = new Lab();
  private Network.Host client;
  private List<Network.Host> nodes;
  private Pool pool;

  /** What one step of the program put on the links of the client and of its two devices' nodes. */
  private record Step(Traffic client, Traffic first, Traffic second) {}

  @BeforeEach
  void startPool() {
    Network network = lab.network();
    client = network.host();
    nodes = List.of(network.host(), network.host());
    pool = new Pool(lab, lab.broker(client).start());
    pool.agent("node1", nodes.get(0)).launch();
    pool.agent("node2", nodes.get(1)).launch();
    pool.agents().forEach(Server::awaitReady);
  }

  @Test
  void onlyStaleRangesMoveAndTheyGoFromNodeToNode() {
    Child program = start(256);
    List<Server> users =
        pool.agents().stream().sorted(Comparator.comparing(a -> -largestProcess(a))).toList();
    assertThat(largestProcess(users.get(0))).isGreaterThan(256 * MIB);
    assertThat(largestProcess(users.get(1))).as("the unused node's memory").isLessThan(256 * MIB);

    Step handover = advance(program, users, "handed-over");
    assertThat(handover.client.total()).isLessThan(MIB);
    assertThat(handover.second.received()).isBetween(256 * MIB, 280 * MIB);

    Step change = advance(program, users, "one-mib-changed");
    assertThat(change.client.total()).isLessThan(MIB / 4);
    assertThat(change.first.received()).isLessThan(MIB / 4);
    assertThat(change.second.received()).isBetween(MIB, 2 * MIB);

    Step sharing = advance(program, users, "read-only-shared");
    assertThat(sharing.first.received()).isBetween(16 * MIB, 24 * MIB);
    assertThat(sharing.second.received()).isBetween(16 * MIB, 24 * MIB);

    program.closeInput().await().succeeded();
  }

  @Test
  void nodesThatAreCutOffFromEachOtherRelayThroughTheClient() {
    nodes.get(0).separateFrom(nodes.get(1));
    Child program = start(64);

    Step handover = advance(program, pool.agents(), "handed-over");

    assertThat(handover.client.received()).isBetween(64 * MIB, 80 * MIB);
    assertThat(handover.client.sent()).isBetween(64 * MIB, 80 * MIB);
    program.closeInput().await().succeeded();
    pool.guest(Programs.get(lab, "random-model"), "--seed", 3, "--operations", 1000)
        .env("CLPOOL_TRANSPORT", "tcp")
        .on(client)
        .run()
        .succeeded();
  }

  private Child start(int mebibytes) {
    return pool.guest(Programs.get(lab, "handover"), mebibytes)
        .env("CLPOOL_TRANSPORT", "tcp")
        .on(client)
        .start()
        .awaitOutput("checkpoint made");
  }

  private static Step advance(Child program, List<Server> agents, String checkpoint) {
    List<Long> pids =
        List.of(program.pid(), agents.get(0).process().pid(), agents.get(1).process().pid());
    List<Traffic> before = pids.stream().map(Proc::traffic).toList();
    program.send("\n").awaitOutput("checkpoint " + checkpoint);
    List<Traffic> after = pids.stream().map(Proc::traffic).toList();
    return new Step(
        after.get(0).since(before.get(0)),
        after.get(1).since(before.get(1)),
        after.get(2).since(before.get(2)));
  }

  private static long largestProcess(Server agent) {
    return Proc.dataBytes(Proc.largestWorker(agent));
  }
}
