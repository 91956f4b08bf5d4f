package org.clpool.system.api;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Result;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Runs the cases of src/test/c/behaviour on the driver, and on each route through the pool. */
class BehaviourTest {
  private static final Pattern VERDICT = Pattern.compile("(?m)^(ok|FAILED) (\\S+)$");

  /** The topics whose bytes take another way on each transport and payload path. */
  private static final Object[] MOVING_DATA = {
    "arrays.*",
    "buffers.*",
    "maps.*",
    "images.*",
    "events.*",
    "process.threads*",
    "process.signals*"
  };

  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;
  private static Path behaviour;

  @BeforeAll
  static void startOneNodeForEachPayloadPath() {
    behaviour = Programs.get(lab, "behaviour");
    Path sockets = lab.newDirectory("sockets");
    pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    for (String path : List.of("mapped", "ring")) {
      pool.agent(path).env("CLPOOL_PAYLOAD_PATH", path).args("--socket-dir", sockets).start();
    }
    StrictCard.in(lab, pool.agent("card")).args("--socket-dir", sockets).start();
  }

  @TestFactory
  List<DynamicTest> onTheDriverDirectly() {
    return verdicts(lab.command(behaviour));
  }

  @TestFactory
  List<DynamicTest> overTcpIntoMappedBuffers() {
    return verdicts(pooled("tcp", "mapped"));
  }

  @TestFactory
  List<DynamicTest> overTcpThroughTheRing() {
    return verdicts(pooled("tcp", "ring").args(MOVING_DATA));
  }

  @TestFactory
  List<DynamicTest> overSharedMemoryIntoMappedBuffers() {
    return verdicts(pooled("shm", "mapped"));
  }

  @TestFactory
  List<DynamicTest> overSharedMemoryThroughTheRing() {
    return verdicts(pooled("shm", "ring").args(MOVING_DATA));
  }

  @TestFactory
  List<DynamicTest> overSharedMemoryOnTheStrictCard() {
    return verdicts(pooled("shm", "card"));
  }

  @Test
  void theShimLivesBesideOtherDrivers() {
    Path vendors =
        requireNonNull(lab.write("beside/clpool.icd", Project.shim() + "\n").getParent());
    lab.command("cp", Project.POCL, vendors).run().succeeded();

    Result result =
        pool.guest(Programs.get(lab, "platforms")).env("OCL_ICD_VENDORS", vendors).run();

    assertThat(result.succeeded().out().lines().map(version -> version.contains(" via clpool ")))
        .containsExactlyInAnyOrder(true, false);
  }

  @Test
  void theShimLinksOnlyLibcAndExportsOnlyWhatLoadersNeed() {
    String dynamic = lab.command("readelf", "-d", Project.shim()).run().succeeded().out();
    String symbols =
        lab.command("nm", "-Dj", "--defined-only", "--without-symbol-versions", Project.shim())
            .run()
            .succeeded()
            .out();

    assertThat(dynamic.lines().filter(line -> line.contains("NEEDED")))
        .isNotEmpty()
        .allMatch(line -> line.matches(".*\\[(lib(c|pthread|dl)\\.so|ld-linux).*"));
    assertThat(symbols.lines())
        .contains("clGetExtensionFunctionAddress")
        .isSubsetOf("clIcdGetPlatformIDsKHR", "clGetExtensionFunctionAddress", "clGetPlatformInfo");
  }

  private static Command pooled(String transport, String node) {
    return pool.guest(behaviour)
        .sanitized()
        .env("CLPOOL_TRANSPORT", transport)
        .env("CLPOOL_NODE", node)
        .env("CLPOOL_LOG", "info");
  }

  /** One test for each case, and one for the process, whose status tells of crashes and leaks. */
  private static List<DynamicTest> verdicts(Command command) {
    Result result = command.timeout(Duration.ofMinutes(10)).run();
    List<DynamicTest> tests = new ArrayList<>();
    Matcher verdict = VERDICT.matcher(result.err());
    for (int from = 0; verdict.find(); from = verdict.end()) {
      String output = result.err().substring(from, verdict.end());
      String word = verdict.group(1);
      tests.add(dynamicTest(verdict.group(2), () -> assertThat(word).as(output).isEqualTo("ok")));
    }
    tests.add(dynamicTest("the process ends well", result::succeeded));
    return tests;
  }
}
