package org.clpool.system.node;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Result;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The pool of `clpool run --local`. */
final class LocalPoolTest {
  @RegisterExtension final Lab lab = new Lab();

  @Test
  void isQuietAndTakesTheCallersDriverSettings() {
    Path deep = requireNonNull(lab.write("long-".repeat(30) + "/file", "").getParent());

    Result result =
        lab.runLocal(2, Puppet.program(lab))
            .env("POCL_DEVICES", "pthread pthread")
            .env("TMPDIR", deep)
            .run()
            .succeeded();

    assertThat(result.out()).isEqualTo("ready with 4 devices\n");
    assertThat(result.err()).isEmpty();
  }

  @Test
  void leavesNothingBehindWhenKilled() {
    Path temporary = lab.newDirectory("t");
    Puppet program =
        new Puppet(lab.runLocal(2, Puppet.program(lab)).env("TMPDIR", temporary)).begin("spin 0");
    Child run = program.child();
    List<ProcessHandle> family = run.descendants();
    assertThat(Processes.workers(run)).hasSizeGreaterThanOrEqualTo(2);
    assertThat(temporary).isNotEmptyDirectory();

    run.signal("KILL").await();

    Await.until("its processes are gone", () -> family.stream().noneMatch(Child::runs));
    assertThat(temporary).isEmptyDirectory();
  }

  @Test
  void worksFromAClosedDirectoryAndKeepsItsCacheThere() throws IOException {
    Path home = lab.newDirectory("home");
    Files.setPosixFilePermissions(home, PosixFilePermissions.fromString("rwx------"));
    lab.command("cp", "-a", Project.root().resolve("cli/target/dist"), home).run().succeeded();
    Path clpool = Files.createDirectory(home.resolve("dist/bin")).resolve("clpool");
    lab.command("cp", Project.clpool(), clpool).run().succeeded();
    boolean isRoot = Processes.status(ProcessHandle.current().pid(), "Uid") == 0;
    // As root in a container, which may not mount.
    List<String> wrapper = isRoot ? List.of("setpriv", "--bounding-set=-sys_admin") : List.of();

    for (List<String> start : List.of(List.<String>of(), wrapper)) {
      new Puppet(
              lab.command(start.toArray())
                  .args(clpool, "run", "--local", "--", Puppet.program(lab))
                  .env("HOME", home)
                  .unset("XDG_CACHE_HOME"))
          .does("step 0")
          .exits();
    }

    assertThat(lab.command("find", home.resolve(".cache/clpool"), "-name", "add.so").run().out())
        .contains("tenant-default");
  }

  @Test
  void theNextProgramFindsAWarmSpare() {
    String twice = "\"$0\" </dev/null && echo first has ended && read -r go && \"$0\"";
    Child run =
        lab.runLocal(1, "sh", "-c", twice, Puppet.program(lab)).env("CLPOOL_LOG", "debug").start();
    run.awaitOutput("first has ended");
    run.awaitThat(
        "a new spare is warm",
        () -> run.err().matches("(?s).*started: job.*worker [0-9]+ is warm.*"));

    Result result = run.send("go\n").closeInput().await().succeeded();

    List<String> starts =
        result.err().lines().filter(line -> line.contains("started: job")).toList();
    assertThat(starts).hasSize(2);
    assertThat(starts.get(1)).endsWith("warm worker");
  }
}
