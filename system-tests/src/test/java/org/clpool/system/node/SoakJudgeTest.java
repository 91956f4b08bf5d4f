package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.clpool.system.node.SoakJudge.CONTROL;

import java.time.Instant;
import java.util.List;
import org.clpool.system.api.Programs;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.node.SoakJudge.Fault;
import org.clpool.system.node.SoakJudge.Kind;
import org.clpool.system.node.SoakJudge.Run;
import org.clpool.system.node.SoakJudge.Verdict;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Every run here is on guest1, from second 100 to second 110. */
final class SoakJudgeTest {
  private static final String KILLED =
      "lost the session on node node1: its worker was killed (SIGKILL), by an operator";
  private static final String UNREACHABLE = "cannot use node node1: 10.0.0.2:7: No route to host";
  private static final String NO_BROKER = "no devices: broker 10.0.0.1:7: Connection refused";

  @RegisterExtension final Lab lab = new Lab();
  private final SoakJudge judge = new SoakJudge();

  @Test
  void noFaultExplainsAnErrorOfAnotherCause() {
    injectEverything();

    assertUnexplained(failed(-5), "the error -5");
    assertUnexplained(failed(-30, UNREACHABLE), "the error -30");
    assertUnexplained(failed(-5, NO_BROKER), "the error -5");
    for (String complaint :
        List.of(
            "cannot use node node1: the lease is not valid on this node; start the job again",
            "cannot use node node1: 10.0.0.2:7: Connection refused",
            "lost the session on node node1: its worker crashed (SIGSEGV)",
            "lost the session on node node1: job 7 was ended, as all its processes hung up",
            "lost the session on node node1: 10.0.0.2:7: No route to host",
            "a command failed on node node1 (-5): out of memory",
            "no devices: this process is out of memory")) {
      assertUnexplained(failed(-5, complaint), complaint);
    }
  }

  @Test
  void aFaultExplainsOnlyWhatItsKindCausesAtItsPlaceAndTime() {
    inject(Kind.CUT, "node1", 50, 60);
    inject(Kind.CUT, "node2", 100, 105);
    inject(Kind.CUT, SoakJudge.guest(2), 100, 105);
    inject(Kind.RESET, "node1", 101, 101);
    inject(Kind.CUT, "node1", 111, 120);
    assertUnexplained(failed(-2, UNREACHABLE), UNREACHABLE);
    assertUnexplained(failed(-1, NO_BROKER), NO_BROKER);

    inject(Kind.CUT, SoakJudge.guest(1), 95, 101);
    assertThat(judge.judge(failed(-2, UNREACHABLE))).isEqualTo(Verdict.COULD_NOT_REACH_A_NODE);
  }

  @Test
  void aKilledWorkerExplainsOneProgramOnItsNode() {
    inject(Kind.WORKER_KILLED, "node2", 105, 105);
    assertUnexplained(failed(-5, KILLED), KILLED);

    inject(Kind.WORKER_KILLED, "node1", 106, 106);
    assertThat(judge.judge(failed(-5, KILLED))).isEqualTo(Verdict.LOST_A_KILLED_WORKER);
    assertUnexplained(failed(-5, KILLED), KILLED);
  }

  @Test
  void nothingExplainsAWrongByteACrashOrAnEndWithoutAResult() {
    injectEverything();

    assertUnexplained(run(true, new Result("", 137, "", "WRONG BYTE at 3")), "a wrong byte");
    assertUnexplained(run(true, new Result("", 139, "", "")), "139");
    assertUnexplained(run(false, new Result("", 137, "", "")), "137");
    assertUnexplained(run(false, new Result("", 0, "ready", "")), "no result");
    assertThat(judge.judge(run(true, new Result("", 137, "", "")))).isEqualTo(Verdict.WAS_KILLED);
    assertThat(judge.judge(run(false, new Result("", 0, "9 operations matched the model", ""))))
        .isEqualTo(Verdict.MATCHED_THE_MODEL);
  }

  /** The planted bug: programs are given a token that the broker refuses to them. */
  @Test
  void aRealProgramThatCannotStartIsExcusedOnlyByItsRealCause() {
    Pool pool = new Pool(lab, lab.broker().start());
    Result planted = model(pool).env("CLPOOL_TOKEN_FILE", pool.broker().tokenFile("agent")).run();
    Result withoutNodes = model(pool).run();
    pool.broker().kill();
    Result withoutBroker = model(pool).run();
    assertUnexplained(run(false, withoutNodes), "no devices");
    assertUnexplained(run(false, withoutBroker), "no devices");

    injectEverything();

    assertUnexplained(run(false, planted), "no devices");
    assertThat(List.of(withoutNodes, withoutBroker))
        .extracting(result -> judge.judge(run(false, result)))
        .containsOnly(Verdict.GOT_NO_DEVICES_IN_AN_OUTAGE);
  }

  private Command model(Pool pool) {
    return pool.guest(Programs.get(lab, "random-model")).env("CLPOOL_DEVICES", 1);
  }

  private void injectEverything() {
    for (Kind kind : Kind.values()) {
      for (String host : List.of(CONTROL, "node1", SoakJudge.guest(1))) {
        inject(kind, host, 100, 110);
      }
    }
  }

  private void inject(Kind kind, String host, int from, int to) {
    judge.injected(new Fault(kind, host, Instant.ofEpochSecond(from), Instant.ofEpochSecond(to)));
  }

  private void assertUnexplained(Run run, String what) {
    assertThatThrownBy(() -> judge.judge(run))
        .isInstanceOf(AssertionError.class)
        .satisfies(
            thrown ->
                assertThat(String.valueOf(thrown.getMessage()).lines().findFirst().orElseThrow())
                    .startsWith("no fault explains")
                    .contains(what));
  }

  private static Run failed(int error, String... complaints) {
    StringBuilder err = new StringBuilder();
    for (String complaint : complaints) {
      err.append("clpool: ").append(complaint).append('\n');
    }
    err.append("seed 1, operation 0: OpenCL error ").append(error).append(" from clFinish\n");
    return run(false, new Result("random-model", 2, "", err.toString()));
  }

  private static Run run(boolean wasKilled, Result result) {
    Instant began = Instant.ofEpochSecond(100);
    return new Run(SoakJudge.guest(1), began, began.plusSeconds(10), wasKilled, result);
  }
}
