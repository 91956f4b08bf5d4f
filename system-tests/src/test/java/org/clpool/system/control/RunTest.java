package org.clpool.system.control;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** `clpool run` and the operator's commands, on a real pool. */
class RunTest {
  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;

  @BeforeAll
  static void start() {
    pool = lab.pool(1);
  }

  @Test
  void bytesDescriptorsAndTheStatusPassThroughUnderTheCLocale() {
    String show = "printf '%s|' \"$ODD\" \"$@\" | od -An -tx1; cat <&7; exit 42";
    String caller = "b=$(printf '\\377\\303\\251'); ODD=$b \"$@\" \"$b\" '' @f 7<<<seven";
    Result result =
        pool.client("run", "sh", "-c", show, "sh")
            .env("LC_ALL", "C")
            .under("bash", "-c", caller, "bash")
            .run();
    assertThat(result.out()).isEqualTo(" ff c3 a9 7c ff c3 a9 7c 7c 40 66 7c\nseven\n");
    assertThat(result.status()).isEqualTo(42);
  }

  @Test
  void signalsReachTheProgram() {
    Child run =
        pool.client("run", "sh", "-c", "trap 'echo got' USR2; echo up; while :; do sleep .1; done")
            .start();
    run.awaitOutput("up").signal("USR2").awaitOutput("got");
    assertThat(run.signal("TERM").await().status()).isEqualTo(143);
  }

  @Test
  void anExclusiveJobOutlivesItsBrokerAndEndsWhenKilled() {
    Child run =
        pool.client(
                "run", "--exclusive", "sh", "-c", "echo $CLPOOL_JOB; read x; clinfo -l; exec cat")
            .start();
    String job = run.awaitOutput("\n").out().strip();
    pool.broker().kill();
    run.send("\n").awaitOutput("Device #0");
    pool.broker().start();
    pool.agents().get(0).awaitReady();
    assertThat(pool.client("run", "true").run().err()).contains("1 held exclusively");
    Child next = pool.client("run", "--exclusive", "--wait", "1m", "true").start();
    pool.admin("kill", job).run().succeeded();
    assertThat(run.await().status()).isEqualTo(143);
    next.await().succeeded();
  }

  @Test
  void anEmptyValueLiftsNoLimit() {
    assertThat(pool.admin("tenant", "set", "other", "--node", "").run().err())
        .contains("--node needs a value");
    assertThat(pool.admin("token", "create", "--tenant=").run().status()).isEqualTo(2);
    pool.admin("token", "create", "--comment", "").run().succeeded();
  }

  @Test
  void aTenantSeesItsMemoryLimitUntilItsTokenIsRevoked() {
    pool.admin("tenant", "set", "lab", "--memory", "64M").run().succeeded();
    String token = pool.admin("token", "create", "--tenant", "lab").run().succeeded().out();
    Path file = lab.write("lab.token", token);
    Child run =
        pool.client(
                "run", "--token-file", file, "sh", "-c", "clinfo --raw --prop GLOBAL_MEM_SIZE; cat")
            .start();
    run.awaitOutput(" 67108864");
    pool.admin("token", "revoke", token.split("\\.", -1)[1]).run().succeeded();
    run.awaitOutput("revoked").closeInput().await();
    Await.until("no job is left", () -> pool.status().getAsJsonArray("jobs").isEmpty());
    assertThat(pool.broker().process().err()).contains("tenant lab").doesNotContain(token.strip());
  }
}
