package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.regex.Pattern;
import org.clpool.system.api.Programs;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Spares leave the host's cores to running sessions. */
class BusyHostTest {
  @RegisterExtension final Lab lab = new Lab();

  @Test
  void aSpareOptimizesItsCodeOnlyOnceACoreIsFree() {
    Pool pool = new Pool(lab, lab.broker().start());
    Child agent =
        pool.agent("node")
            .env("CLPOOL_LOG", "debug")
            .env("CLPOOL_JAVA_OPTS", "-XX:ActiveProcessorCount=1")
            .spares(1)
            .start()
            .process();
    Processes.warmSpare(agent);
    Child program = pool.guest(Programs.get(lab, "sharer"), "detector", 20).start();
    Sharer sharer = new Sharer(program);
    agent.awaitThat("the next spare is warm", () -> Processes.warmSpares(agent).size() == 2);
    Pattern optimizes =
        Pattern.compile("worker " + Processes.warmSpares(agent).get(1) + ": .*OPTIMIZED");

    sharer.tally();
    sharer.awaitKernels(25);
    assertThat(agent.err()).doesNotContainPattern(optimizes);
    program.signal("STOP");
    agent.awaitThat("it optimizes beside an idle one", () -> optimizes.matcher(agent.err()).find());
    program.signal("CONT");
    sharer.finish();
  }
}
