package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Workers, nodes, clients and brokers that die. The grace period is longer than any test waits, so
 * an error that arrives has not come from its end.
 */
final class ProcessFaultsTest {
  @RegisterExtension final Lab lab = new Lab();
  private Pool pool;

  @BeforeEach
  void startBroker() {
    pool = new Pool(lab, lab.broker().start());
  }

  @Test
  void aDeadWorkerOrNodeFailsItsOwnDeviceOnly() {
    Server first = agent("node1").launch();
    Server second = agent("node2").launch();
    first.awaitReady();
    second.awaitReady();
    Puppet victim = new Puppet(puppet()).does("step 0").does("step 1").does("step 0 1");
    Puppet bystander = new Puppet(puppet().env("CLPOOL_NODE", "node1")).does("step 0");

    victim.cannot("crash 0").cannot("step 0");

    assertThat(victim.child().err()).contains("node1", "crashed");
    // Only the dead worker had the last bytes of this buffer; older ones must not pass for them.
    victim.cannot("step 1 0");
    bystander.does("step 0");
    victim.does("stream 1 1");

    victim.begin("spin 1");
    List<ProcessHandle> family = second.process().descendants();
    second.kill();

    victim.fails().cannot("step 1").exits();
    Await.until("the workers die with their agent", () -> family.stream().noneMatch(Child::runs));
    assertThat(second.stateDirectory().resolve("scratch-v1")).isEmptyDirectory();
    bystander.does("step 0").exits();
  }

  @Test
  void aNodeLeavesInOrderWhetherOrNotTheBrokerAnswers() {
    Server first = agent("node1").start();
    Server second = agent("node2").start();
    Child broker = pool.broker().process();

    first.stop().succeeded();
    broker.awaitThat(
        "it knows why the node is gone", () -> broker.err().contains("node1 has left"));

    broker.signal("STOP");
    second.stop().succeeded();
    broker.signal("CONT");
  }

  @Test
  void aDeadClientFreesItsWorkerAndItsExclusiveLease() {
    Server node = agent("node1").start();
    Puppet holder = new Puppet(puppet().env("CLPOOL_EXCLUSIVE", 1)).does("hold 0 64");
    List<ProcessHandle> worker = Processes.workers(node.process());
    holder.begin("spin 0");

    holder.child().signal("KILL");

    new Puppet(puppet().env("CLPOOL_EXCLUSIVE", 1).env("CLPOOL_WAIT", "1m")).does("step 0").exits();
    assertThat(worker).hasSize(1).noneMatch(Child::runs);
    Await.until("no job is left", () -> pool.status().getAsJsonArray("jobs").isEmpty());
  }

  @Test
  void aKilledBrokerHarmsNoProgramAndLearnsItsSessionsAgain() {
    Server node = agent("node1").start();
    Puppet holder = new Puppet(puppet().env("CLPOOL_EXCLUSIVE", 1)).does("step 0");

    pool.broker().kill();
    holder.does("stream 0 2");
    pool.broker().start();
    node.awaitReady();

    assertThat(pool.status().getAsJsonArray("jobs")).hasSize(1);
    assertThat(puppet().run().status()).as("a second job on the exclusive device").isEqualTo(2);
    holder.does("step 0").exits();
    new Puppet(puppet().env("CLPOOL_WAIT", "1m")).does("step 0").exits();
  }

  @Test
  void sigtermLetsProgramsThatCannotLeaveFinishUntilTheDeadline() {
    Server patient = agent("node1").args("--drain-timeout", "10m").launch();
    Server strict = agent("node2").args("--drain-timeout", "1s").launch();
    patient.awaitReady();
    strict.awaitReady();
    Puppet program = new Puppet(puppet()).does("count 0").does("step 0").does("step 1");

    patient.process().signal("TERM").awaitOutput("cannot move");
    program.begin("spin 1");
    strict.stop().succeeded();

    program.fails();
    assertThat(program.child().err()).contains("node2 was shut down");
    assertThat(puppet().run().status()).as("a new job").isEqualTo(2);
    program.does("step 0").exits();
    patient.process().await().succeeded();
    assertThat(patient.process().descendants()).isEmpty();
  }

  private Server agent(String name) {
    return pool.agent(name).args("--grace", "10m");
  }

  private Command puppet() {
    return pool.guest(Puppet.program(lab));
  }
}
