package org.clpool.system.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * cl_clpool_microprogram on two nodes. "granting" gives the default tenant files, and "plain" runs
 * every launch in slices.
 */
class MicroprogramTest {
  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;
  private static Server plain;
  private static Path program;
  private static Path grant;
  private static Path outside;

  @BeforeAll
  static void startPool() throws IOException {
    program = Programs.get(lab, "microprograms");
    Path files = openToAll(lab.newDirectory("files"));
    grant = openToAll(Files.createDirectory(files.resolve("grant")));
    outside = openToAll(Files.createDirectory(files.resolve("outside")));
    pool = new Pool(lab, lab.broker().start());
    pool.agent("granting").args("--tenant-files", "default=" + grant).start();
    plain = pool.agent("plain").env("CLPOOL_SLICING", "always").env("CLPOOL_LOG", "debug").start();
  }

  @Test
  void solverGivesTheSameBitsInBothForms() {
    Command solve = pool.guest(Project.example("solve"), "--side", 24, "--progress");

    assertThat(solve.env("CLPOOL_NODE", "granting").run().succeeded().out())
        .contains("residual ", "the two solutions have the same bits");
  }

  @Test
  void launchStepsRunInSlices() {
    assertThat(residualsOn("plain")).isNotEmpty().isEqualTo(residualsOn("granting"));
    plain.process().awaitThat("slices", () -> plain.process().err().contains(" slices\n"));
  }

  @Test
  void randomMicroprogramsMatchPlainCalls() {
    assertThat(client("random", 1, 40).run().succeeded().out()).contains("passed random");
  }

  @ParameterizedTest
  @ValueSource(strings = {"refusals", "faults", "runs"})
  void behavesAsDocumented(String topic) {
    assertThat(client(topic).sanitized().run().succeeded().out()).contains("passed " + topic);
  }

  @Test
  void filesStayWithinTheGrant() throws IOException {
    Path kept = openToAll(Files.writeString(outside.resolve("kept"), "untouched"));
    openToAll(Files.writeString(grant.resolve("given"), "abcdefgh"));
    openToAll(Files.createDirectory(grant.resolve("inner")));
    Files.createSymbolicLink(grant.resolve("link"), kept);
    Files.createSymbolicLink(grant.resolve("door"), outside);

    client("files").run().succeeded();

    assertThat(grant.resolve("inner/saved")).hasContent("cdef");
    assertThat(kept).hasContent("untouched");
    assertThat(outside.toFile().list()).containsExactly("kept");
    assertThat(grant.toFile().list())
        .containsExactlyInAnyOrder("given", "inner", "link", "door", "large");
  }

  @Test
  void nodesGrantNoFilesByDefault() {
    Result result = client("no-grant").env("CLPOOL_NODE", "plain").run();

    assertThat(result.succeeded().out()).contains("passed no-grant");
  }

  @Test
  void anotherTenantGetsNoFilesAndKeepsToItsKernelTime() {
    pool.admin("tenant", "set", "brief", "--kernel-time", "2s").run().succeeded();
    String token =
        pool.admin("token", "create", "--role", "client", "--tenant", "brief")
            .run()
            .succeeded()
            .out();
    Path tokenFile = lab.write("brief.token", token);

    for (String topic : List.of("no-grant", "endless")) {
      Result result = client(topic).env("CLPOOL_TOKEN_FILE", tokenFile).run();
      assertThat(result.succeeded().err())
          .contains(topic.equals("endless") ? "longer than the tenant's limit" : "--tenant-files");
    }
  }

  @Test
  void javaBindingRunsALoop() throws IOException {
    Path binding = Project.root().resolve("bindings/java");
    lab.command("make", "-s", "-C", binding, "JAVA_HOME=" + System.getProperty("java.home"))
        .run()
        .succeeded();
    Path home = Project.root().resolve("cli/target/dist");

    Result result =
        pool.guest(
                Path.of(System.getProperty("java.home"), "bin/java"),
                "-Djava.library.path=" + binding.resolve("target") + ":" + home.resolve("native"),
                "-cp",
                binding.resolve("target/clpool-microprogram.jar") + ":" + home.resolve("lib/*"),
                binding.resolve("example/Doubling.java"))
            .run();

    assertThat(result.succeeded().out())
        .contains("reached 384", "ended at 1536", "step 1: an integer is divided by zero")
        .contains("step 1: the label was never placed");
  }

  private static Command client(Object... arguments) {
    return pool.guest(program).args(arguments).env("CLPOOL_NODE", "granting");
  }

  private static List<String> residualsOn(String node) {
    Command solve =
        pool.guest(Project.example("solve"), "--side", 24, "--progress", "--form", "micro");
    String out = solve.env("CLPOOL_NODE", node).run().succeeded().out();
    return out.lines().filter(line -> line.startsWith("residual ")).toList();
  }

  /** A root agent's workers run as another user. */
  private static Path openToAll(Path path) throws IOException {
    return Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwxrwxrwx"));
  }
}
