package org.clpool.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Result;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** bin/clpool itself, up to the moment when it starts Java. */
class LauncherScriptTest {
  @RegisterExtension final Lab lab = new Lab();

  @Test
  void handsOnVariablesThatAShellWouldChangeOrDrop() {
    // Prints the environment that it was started with, not a shell's view of it.
    Path java = lab.write("jdk/bin/java", "#!/bin/sh\ntr '\\0' '\\n' </proc/$$/environ\n");
    assertThat(java.toFile().setExecutable(true)).isTrue();

    Result result =
        lab.clpool("--version")
            .env("JAVA_HOME", lab.directory().resolve("jdk"))
            .env("BASH_FUNC_module%%", "() { echo   spaced; }")
            .env("odd.name", "kept")
            .env("home", "mine")
            .run();

    assertThat(result.succeeded().out().lines())
        .contains("BASH_FUNC_module%%=() { echo   spaced; }", "odd.name=kept", "home=mine")
        .noneMatch(line -> line.startsWith("_clpool"));
  }

  @Test
  void saysWhatToDoWithoutJava() {
    Result result = lab.clpool("--version").env("JAVA_HOME", lab.directory()).run();

    assertThat(result.status()).isEqualTo(127);
    assertThat(result.err()).contains("install Java 17");
  }

  @Test
  void saysWhatToDoBeforeTheBuild() {
    Path bin = lab.newDirectory("bin");
    lab.command("cp", Project.clpool(), bin).run().succeeded();

    assertThat(lab.command(bin.resolve("clpool")).run().err()).contains("scripts/build");
  }
}
