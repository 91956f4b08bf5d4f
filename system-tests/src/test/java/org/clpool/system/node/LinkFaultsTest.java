package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.time.Duration;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Network;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Links that are reset or fall silent, between network namespaces and so under TLS. */
final class LinkFaultsTest {
  private static final long MIB = 1 << 20;

  @RegisterExtension final Lab lab = new Lab();
  private Network.Host guest;
  private Network.Host node;
  private Pool pool;

  @BeforeEach
  void startBroker() {
    Network network = lab.network();
    guest = network.host();
    node = network.host();
    pool = new Pool(lab, lab.broker(guest).start());
  }

  @Test
  void aResetInMidTransferGoesUnnoticed() {
    Server agent = pool.agent("node1", node).start();
    Puppet program = puppet().does("step 0");
    guest.limit("100mbit");

    // A round writes 4 MiB and then reads as much, so this cuts both, from both ends.
    program.begin("stream 0 4");
    int cuts = 0;
    for (Network.Host end : new Network.Host[] {guest, node, node, guest}) {
      String direction = cuts++ % 2 == 0 ? "tx" : "rx";
      long before = guestBytes(direction);
      Await.until(
          "a transfer is under way",
          () -> guestBytes(direction) > before + MIB || program.child().out().contains("2 done"));
      String port = (end == guest ? "dport = " : "sport = ") + agent.port();
      String killed = lab.command("ss", "-HKt", port).on(end).run().out();
      assumeTrue(cuts > 1 || !killed.isBlank(), "this kernel cannot close sockets by request");
    }

    program.succeeds().does("step 0").exits();
    assertThat(program.child().err()).isEmpty();
    assertThat(agent.process().err()).containsOnlyOnce("started: job");
  }

  @Test
  void aJobWhoseLinksAreAllResetHasTheGracePeriod() {
    Server agent = pool.agent("node1", node).args("--grace", "10m").start();
    Puppet program = puppet().does("step 0");

    // Stopped, so that it gets no link back.
    program.child().signal("STOP");
    String ports = "dport = %d or dport = %d".formatted(agent.port(), pool.broker().port());
    String killed = lab.command("ss", "-HKt", ports).on(guest).run().out();
    assumeTrue(!killed.isBlank(), "this kernel cannot close sockets by request");
    Child broker = pool.broker().process();
    boolean ended = Await.within(Duration.ofSeconds(4), () -> broker.err().contains("was ended"));
    program.child().signal("CONT");

    assertThat(ended).isFalse();
    program.does("step 0").exits();
  }

  @Test
  void aSilentLinkThatComesBackGoesUnnoticed() {
    Server agent = pool.agent("node1", node).args("--grace", "10m").start();
    Puppet program = puppet().does("step 0");
    String connected = "ss -Htn state established dport = " + agent.port();

    node.unplug();
    program.begin("stream 0 2");
    Await.until(
        "the shim gives the connection up",
        () -> lab.command("sh", "-c", connected).on(guest).run().succeeded().out().isBlank());
    node.plug();

    program.succeeds().does("step 0").exits();
    assertThat(agent.process().err()).containsOnlyOnce("started: job");
  }

  @Test
  void aSilentLinkEndsTheSessionAtBothEndsAfterTheGracePeriod() {
    Server agent = pool.agent("node1", node).args("--grace", "3s").start();
    Puppet program = puppet().does("step 0").begin("spin 0");

    node.unplug();

    program.fails().cannot("step 0").exits();
    Await.until("the worker is gone", () -> Processes.workers(agent.process()).isEmpty());
  }

  private Puppet puppet() {
    return new Puppet(pool.guest(Puppet.program(lab)).on(guest));
  }

  private long guestBytes(String direction) {
    // The broker shares the guest's namespace.
    String table = Processes.read(pool.broker().process().pid(), "net/dev");
    String[] fields = table.substring(table.indexOf("eth0:")).split("[:\\s]+", -1);
    return Long.parseLong(fields[direction.equals("rx") ? 1 : 9]);
  }
}
