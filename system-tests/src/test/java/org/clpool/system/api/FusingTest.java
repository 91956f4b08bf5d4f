package org.clpool.system.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.clpool.system.api.Proc.MIB;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A fused device of PoCL on two nodes, one of which also has rusticl. The cases of src/test/c/fuse
 * check the results, and the shim's log tells what was split.
 */
class FusingTest {
  private static final int SEEDS = Integer.getInteger("clpool.fuse.seeds", 1);
  private static final String CONFLICT = "its work-groups wrote different values to one element";

  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;

  @BeforeAll
  static void startPool() {
    Path vendors = lab.newDirectory("vendors");
    lab.command("cp", "pocl.icd", "rusticl.icd", vendors)
        .in(Path.of("/etc/OpenCL/vendors"))
        .run()
        .succeeded();
    pool = new Pool(lab, lab.broker().start());
    pool.agent("mixed")
        .env("OCL_ICD_VENDORS", vendors)
        .env("RUSTICL_ENABLE", "llvmpipe")
        .env("POCL_MAX_PTHREAD_COUNT", "1")
        .env("POCL_MEMORY_LIMIT", "2")
        .launch();
    pool.agent("plain").env("POCL_MAX_PTHREAD_COUNT", "2").env("POCL_MEMORY_LIMIT", "1").launch();
    pool.agents().forEach(Server::awaitReady);
  }

  static IntStream seeds() {
    return IntStream.rangeClosed(1, SEEDS);
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void randomKernelsAreSplitAndMatchTheModel(int seed) {
    String log = cases("random.*").env("SEED", seed).run().succeeded().err();

    List<String> kernels = firstGroups("launching (\\w+)", log);
    assertThat(kernels).hasSize(10).allMatch(kernel -> log.contains(split(kernel)));
    assertThat(log).doesNotContain("runs whole");
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void eachMemberGetsAllThatItCanIndex(int seed) {
    assertThat(cases("footprints.random*").env("SEED", seed).run().succeeded().err())
        .contains(split("gathers"));
  }

  @Test
  void aStencilExchangesOnlyItsEdges() {
    Path trace = lab.newDirectory("stencil").resolve("trace.json");
    String log = cases("footprints.a_stencil*").env("CLPOOL_TRACE", trace).run().succeeded().err();

    // Four steps take a row of 2 KiB each way, and the last read takes half of 1 MiB.
    assertThat(bytesBetweenNodes(log)).isLessThanOrEqualTo(4 * 2 * 2048 + MIB / 2);
  }

  @Test
  void aSplitLaunchGivesWhatAWholeOneDoes() {
    String log = cases("ranges.*").run().succeeded().err();

    assertThat(log).contains(split("asks"), split("rounds"), split("housed"));
    assertThat(firstGroups("fuse: (\\w+) runs whole", log)).containsOnly("reference");
  }

  @Test
  void whatIsNotKnownToBeSafeRunsWhole() {
    Result result = cases("whole.*").run().succeeded();

    Map.ofEntries(
            Map.entry("included", "it uses atomics"),
            Map.entry("defined_by_option", "it uses atomics"),
            Map.entry("pasted", "it uses atomics"),
            Map.entry("shared", "it uses volatile memory"),
            Map.entry("replaced", "the program redefines a work-item function"),
            Map.entry("warned", "the program has a comment whose end is not clear"),
            Map.entry("assembly", "it has inline assembly"),
            Map.entry("keeps", "the program may have global variables"),
            Map.entry("recalls", "the program may have global variables"),
            Map.entry("relaxed", "the program lets the compiler reorder its arithmetic"),
            Map.entry("dated", "the program asks when it was built"),
            Map.entry("prints", "it prints"),
            Map.entry("loaded", "it uses atomics"),
            Map.entry("lines", "it writes an image over a buffer"),
            Map.entry("aliased", "two of its arguments overlap"),
            Map.entry("ungrouped", "it can tell its work-groups"),
            Map.entry("one_group", "it is too small"))
        .forEach((kernel, reason) -> assertThat(result.err()).contains(whole(kernel, reason)));
    assertThat(firstGroups("fuse: split (\\w+)", result.err())).isEmpty();
    assertThat(result.out()).containsOnlyOnce("printed once");
  }

  @Test
  void eachKernelIsJudgedByWhatItReaches() {
    String log = cases("reaching.*").run().succeeded().err();

    assertThat(firstGroups("fuse: split (\\w+)", log))
        .containsExactlyInAnyOrder(
            "beside", "tallies", "linked", "loaded", "uncasts", "twice", "paints", "looks",
            "thrice", "stacks");
    assertThat(log).doesNotContain("runs whole");
  }

  @Test
  void writesAreMergedUnlessTheyConflict() {
    assertThat(cases("merging.*").run().succeeded().err())
        .contains(split("agrees"), split("interleaves"), split("beyond"), split("moves"))
        .contains(whole("races", CONFLICT), whole("casts", CONFLICT), whole("converts", CONFLICT))
        .contains(whole("renames", CONFLICT), whole("finds", CONFLICT))
        .doesNotContain("agrees runs whole");
  }

  @Test
  void leftToItselfItSplitsWhatPaysAndTheTraceSaysSo() throws IOException {
    Path trace = lab.newDirectory("trace").resolve("trace.json");
    String log =
        cases("paying.*")
            .unset("CLPOOL_FUSE_SPLIT")
            .env("CLPOOL_TRACE", trace)
            .run()
            .succeeded()
            .err();

    assertThat(log).contains(split("burst"), split("grows")).doesNotContain(split("brief"));
    assertThat(Files.readString(trace))
        .contains("burst: split", "brief: its time is not yet known");
  }

  @Test
  void programScopeVariablesStayOnOneMember() {
    cases("variables.*").run().succeeded();
  }

  @Test
  void onIntelsCpuRuntimeFloatsAreSplitOnlyInTheProgramsOwnBuildAndGroups() {
    Path driver = lab.compile("system-tests/src/test/c/drivers/namesake.c", "-shared", "-fPIC");

    String log =
        lab.runLocal(2, Programs.get(lab, "fusing"), "rounding.*")
            .env("OCL_ICD_VENDORS", driver)
            .env("POCL_NAMESAKE_PLATFORM", "Intel(R) OpenCL")
            .splitting()
            .run()
            .succeeded()
            .err();

    assertThat(log)
        .contains(split("plain"), split("counted"))
        .contains(whole("sized", "the driver may round differently"))
        .contains(whole("open", "it can tell its work-groups"));
  }

  @Test
  void independentQueuesGoToDifferentMembers() {
    Child program = cases("queues.independent*").start().awaitOutput("checkpoint filled");

    for (Server agent : pool.agents()) {
      assertThat(Proc.dataBytes(Proc.largestWorker(agent))).isBetween(256 * MIB, 512 * MIB);
    }
    program.closeInput().await().succeeded();
  }

  @Test
  void onlyAQueuesFirstUploadGoesByWayOfAnotherMember() {
    Path trace = lab.newDirectory("uploads").resolve("trace.json");
    String log = cases("queues.uploads*").env("CLPOOL_TRACE", trace).run().succeeded().err();

    assertThat(bytesBetweenNodes(log)).isEqualTo(4096);
  }

  @Test
  void theFusedDeviceHasTheLeastOfEachLimit() {
    String answers = fused("clinfo", "--raw").run().succeeded().out();

    assertThat(firstGroups("CL_DEVICE_MAX_COMPUTE_UNITS +(\\d+)", answers)).containsExactly("1");
    assertThat(firstGroups("CL_DEVICE_GLOBAL_MEM_SIZE +(\\d+)", answers))
        .containsExactly(Long.toString(1024 * MIB));
  }

  @Test
  void randomCommandsMatchTheModelOnAFusedDeviceBesideAnUnlikeOne() {
    Result result =
        fused(Programs.get(lab, "random-model"), "--seed", 9, "--operations", 1000 * SEEDS)
            .unset("CLPOOL_DEVICE_NAME")
            .sanitized()
            .run()
            .succeeded();

    assertThat(result.out()).contains("operations on 2 devices matched the model");
    assertThat(result.err()).contains("3 devices appear as 2", split("blend"));
  }

  @Test
  @Tag("long")
  void theBehaviourSuitePasses() {
    Result result = fused(Programs.get(lab, "behaviour")).sanitized().run().succeeded();

    assertThat(result.err()).contains(split("advance"), split("reverse"));
  }

  private static Command cases(String pattern) {
    return fused(Programs.get(lab, "fusing"), pattern).sanitized();
  }

  private static Command fused(Object... words) {
    return pool.guest(words)
        .env("CLPOOL_DEVICE_NAME", "pthread")
        .splitting()
        .timeout(Duration.ofMinutes(10));
  }

  /** From the summary of a trace. */
  private static long bytesBetweenNodes(String log) {
    List<String> rows = firstGroups("\\(node to node\\) +\\d+ +\\d+ +(\\d+)", log);
    assertThat(rows).hasSize(1);
    return Long.parseLong(rows.get(0));
  }

  private static String split(String kernel) {
    return "fuse: split " + kernel + " over 2 members";
  }

  private static String whole(String kernel, String reason) {
    return "fuse: " + kernel + " runs whole: " + reason;
  }

  private static List<String> firstGroups(String pattern, String text) {
    return Pattern.compile(pattern).matcher(text).results().map(match -> match.group(1)).toList();
  }
}
