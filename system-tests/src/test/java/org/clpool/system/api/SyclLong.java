package org.clpool.system.api;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Mover;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Result;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * src/test/sycl prints through the pool what it prints on Intel's CPU runtime. SYCL_HOME names a
 * conda environment with that runtime and icpx; scripts/test-long runs it.
 */
@Timeout(value = 15, unit = TimeUnit.MINUTES)
class SyclLong {
  private static final Duration LIMIT = Duration.ofMinutes(10);

  @RegisterExtension static final Lab lab = new Lab();
  private static Path home;
  private static Path program;
  private static Pool pool;
  private static String expected;

  @BeforeAll
  static void compileRunDirectlyAndStartTwoNodes() {
    home = Path.of(requireNonNull(System.getenv("SYCL_HOME"), "SYCL_HOME is not set"));
    Path vendors = home.resolve("etc/OpenCL/vendors");
    Path source = Project.root().resolve("system-tests/src/test/sycl/cases.cpp");
    program = lab.directory().resolve("cases");
    lab.command("micromamba", "run", "-p", home, "icpx", "-fsycl", "-O1", source, "-o", program)
        .timeout(LIMIT)
        .run()
        .succeeded();
    expected = whole(lab.command(program).env("OCL_ICD_VENDORS", vendors)).out();
    assertThat(expected.lines().filter(line -> line.endsWith(", 0 wrong"))).hasSize(10);

    Path sockets = lab.newDirectory("sockets");
    pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    for (String name : List.of("first", "second")) {
      pool.agent(name)
          .args("--socket-dir", sockets)
          .env("OCL_ICD_VENDORS", vendors)
          .env("LD_LIBRARY_PATH", home.resolve("lib"))
          .start();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void resultsAreTheSame(String transport) {
    Result result = whole(guest(transport));

    assertThat(result.err()).contains(" via clpool ");
    assertThat(result.out()).isEqualTo(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void aMoveWithinEachCaseChangesNothing(String transport) {
    Mover mover = new Mover(pool.broker());
    List<String> earlier = mover.jobs();
    List<String> checkpoints = expected.lines().filter(l -> l.startsWith("checkpoint")).toList();
    Child child = prepared(guest(transport).env("CLPOOL_LOG", "info")).start();

    for (String checkpoint : checkpoints) {
      child.awaitOutput(checkpoint);
      String job = mover.jobs().stream().filter(j -> !earlier.contains(j)).findAny().orElseThrow();
      assertThat(mover.move(job, "").getReason()).as(checkpoint).isEmpty();
      child.send("\n");
    }

    Result result = child.closeInput().await().succeeded();
    assertThat(result.out()).isEqualTo(expected);
    assertThat(result.err().lines().filter(line -> line.contains("moved a device")))
        .hasSameSizeAs(checkpoints);
  }

  private static Command guest(String transport) {
    return pool.guest(program).env("CLPOOL_TRANSPORT", transport).env("CLPOOL_DEVICES", 1);
  }

  private static Command prepared(Command command) {
    return command.env("LD_LIBRARY_PATH", home.resolve("lib")).timeout(LIMIT);
  }

  private static Result whole(Command command) {
    return prepared(command).start().closeInput().await().succeeded();
  }
}
