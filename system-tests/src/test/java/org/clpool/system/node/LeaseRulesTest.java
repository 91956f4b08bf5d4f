package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.clpool.proto.JobStatus;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Mover;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Exclusive leases and session limits, on two nodes with one device each. */
final class LeaseRulesTest {
  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;
  private static Mover mover;

  @BeforeAll
  static void startPool() {
    pool = new Pool(lab, lab.broker().start());
    mover = new Mover(pool.broker());
    Stream.of("a", "b").map(pool::agent).forEach(Server::launch);
    pool.agents().forEach(Server::awaitReady);
  }

  @AfterEach
  void awaitRest() {
    Await.until("no job is left", () -> mover.jobs().isEmpty());
  }

  @Test
  void programsThatOnlyListedTheDevicesMakeWayForAnExclusiveJob() {
    Child early = puppet().args("linger").start().awaitOutput("listed");
    Child patient = puppet().args("linger").start().awaitOutput("listed");

    Child alone =
        pool.client("run", "--exclusive", "sh", "-c", "echo up; cat").start().awaitOutput("up");
    assertThat(early.send("\n").await().err()).contains("an exclusive job took it");
    alone.closeInput().await().succeeded();

    new Puppet(patient.send("\n")).does("step 1 0").exits();
  }

  @Test
  void anExclusiveLeaseIsWithheldOrBounded() {
    String token = tokenOf("lab", "--exclusive", "no", "--exclusive-time", "2s");
    Command greedy = puppet(token).env("CLPOOL_EXCLUSIVE", 1).env("CLPOOL_NODE", "a");
    assertThat(greedy.run().err()).contains("tenant lab may not lease devices exclusively");

    pool.admin("tenant", "set", "lab", "--exclusive", "yes").run().succeeded();
    Puppet first = new Puppet(greedy);
    new Puppet(puppet().env("CLPOOL_NODE", "a").env("CLPOOL_WAIT", "1m")).does("step 0").exits();
    assertThat(mover.status().getJobsList()).noneMatch(JobStatus::getExclusive);
    first.does("step 0").exits();
  }

  @Test
  void aBurstOnTwoNodesDoesNotPassTheSessionLimit() {
    String token = tokenOf("burst", "--sessions", "1");
    List<Child> burst =
        Stream.of("a", "b", "a", "b")
            .map(node -> puppet(token).env("CLPOOL_NODE", node).args("linger").start())
            .map(program -> program.awaitOutput("listed"))
            .toList();

    burst.forEach(program -> program.send("\n"));

    burst.forEach(p -> Await.until("it is decided", () -> isReady(p) || !p.isAlive()));
    assertThat(burst).filteredOn(LeaseRulesTest::isReady).hasSize(1);
    assertThat(burst).filteredOn(p -> p.err().contains("its limit of 1 session")).hasSize(3);
    burst.forEach(Child::closeInput);
  }

  private static boolean isReady(Child program) {
    return program.out().contains("ready with");
  }

  private static String tokenOf(String tenant, Object... limits) {
    pool.admin("tenant", "set", tenant).args(limits).run().succeeded();
    return pool.tokenOf(tenant);
  }

  private static Command puppet() {
    return pool.guest(Puppet.program(lab));
  }

  private static Command puppet(String token) {
    return pool.guestOf(token, Puppet.program(lab));
  }
}
