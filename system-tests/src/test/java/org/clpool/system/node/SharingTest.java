package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.DoublePredicate;
import org.clpool.system.api.Programs;
import org.clpool.system.api.StrictCard;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Jobs that share a device. Each checks its results at its end. */
class SharingTest {
  private static final int SHORT_LOOPS = 20;
  private static final int LONG_LOOPS = 40 * SHORT_LOOPS;

  @RegisterExtension final Lab lab = new Lab();

  /** Directly, the two would end one kernel each in turn, so counts show the scheduler. */
  @Test
  void theNodeDividesTimeFollowsAChangeAndNeedsNoBroker() throws IOException {
    Pool pool = new Pool(lab, lab.broker().start());
    StrictCard.withOneEngine(lab, pool.agent("card")).start();
    String token = pool.tokenOf("b");
    Path program = Programs.get(lab, "sharer");
    Sharer renderer = new Sharer(pool.guest(program, "stream", LONG_LOOPS).start());
    Sharer other = new Sharer(pool.guestOf(token, program, "stream", SHORT_LOOPS).start());

    awaitWork("equal shares", other, renderer, ratio -> ratio > 0.5 && ratio < 2);
    pool.admin("tenant", "set", "b", "--weight", "6").run().succeeded();
    awaitWork("the new weight", other, renderer, ratio -> ratio > 3);
    pool.broker().stop();
    awaitWork("the same without a broker", other, renderer, ratio -> ratio > 3);

    renderer.finish();
    other.finish();
  }

  @Test
  void aWorkerThatIsStoppedOrKilledHoldsNobodyUp() {
    Pool pool = lab.pool(1);
    Path program = Programs.get(lab, "sharer");
    Sharer victim = new Sharer(pool.guest(program, "stream", SHORT_LOOPS).start());
    ProcessHandle worker = Processes.workers(pool.agents().get(0).process()).get(0);
    Sharer other = new Sharer(pool.guest(program, "stream", SHORT_LOOPS).start());

    for (String signal : List.of("STOP", "CONT", "STOP", "CONT", "KILL")) {
      Child.signal(signal, worker.pid());
      Sharer working = signal.equals("CONT") ? victim : other;
      working.tally();
      working.awaitKernels(100);
    }
    other.finish();
  }

  @Test
  void theWaitBehindAnothersKernelDoesNotCountAgainstATenantsLimit() throws Exception {
    Pool pool = new Pool(lab, lab.broker().start());
    StrictCard.withOneEngine(lab, pool.agent("card")).start();
    String token = pool.tokenOf("brief");
    pool.admin("tenant", "set", "brief", "--kernel-time", "2s").run().succeeded();
    Puppet hog = new Puppet(pool.guest(Puppet.program(lab))).does("step 0");
    ProcessHandle worker = Processes.workers(pool.agents().get(0).process()).get(0);
    Puppet brief = new Puppet(pool.guestOf(token, Puppet.program(lab))).does("step 0");

    hog.begin("spin 0");
    Thread.sleep(500);
    brief.begin("step 0");
    Thread.sleep(4000);
    worker.destroyForcibly();

    assertThat(brief.outcome()).isEqualTo("ok");
    assertThat(brief.begin("spin 0").outcome()).startsWith("error");
    assertThat(brief.child().err()).contains("longer than the tenant's limit");
  }

  /** Until the ratio of their work holds, over some of the renderer's kernels. */
  private static void awaitWork(String what, Sharer other, Sharer renderer, DoublePredicate holds) {
    other.child.awaitThat(
        what,
        () -> {
          renderer.tally();
          other.tally();
          long longOnes = renderer.awaitKernels(4);
          return holds.test((double) other.tally() * SHORT_LOOPS / (longOnes * LONG_LOOPS));
        });
  }
}
