package org.clpool.cli.setup;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How `clpool init` and `clpool join` change a host's files. */
class SetupFilesTest {
  @TempDir Path root;

  @Test
  void anOptionChangesAndAllElseStays() {
    String text =
        """
        # OPTIONS="--listen comment"
        OPTIONS=--listen overridden
        OPTIONS="--label a=b \\
          --listen=127.0.0.1:7471 --peer-advertise c"
        RUSTICL_ENABLE='radeonsi'
        """;
    OptionsFile file = new OptionsFile(text);

    assertThat(file.option("--listen")).contains("127.0.0.1:7471");
    assertThat(file.option("--advertise")).isEmpty();
    assertThat(file.variables()).containsEntry("RUSTICL_ENABLE", "radeonsi");
    assertThat(file.with("--listen", "[::]:1").with("--name", "n").text())
        .isEqualTo(text.replace("127.0.0.1:7471", "[::]:1").replace(" c\"", " c --name n\""));
    assertThat(file.with("--listen", "127.0.0.1:7471")).isEqualTo(file);
    assertThat(new OptionsFile("A=b").with("--name", "n").text())
        .isEqualTo("A=b\nOPTIONS=\"--name n\"\n");
    assertThat(new OptionsFile("OPTIONS=\n").with("--name", "n").option("--name")).contains("n");
  }

  @Test
  void changesAreUndoneUnlessTheyAreKept() throws IOException {
    Path old = Files.writeString(root.resolve("old"), "before");
    Path added = root.resolve("a/b/added");

    for (boolean keeps : new boolean[] {false, true}) {
      try (Changes changes = new Changes()) {
        changes.write(old, "between", "rw-------", null);
        changes.write(old, "after", "rw-------", null);
        changes.write(added, "new", "rw-r--r--", null);
        if (keeps) {
          changes.keep();
        }
      }
      assertThat(old).hasContent(keeps ? "after" : "before");
      try (Stream<Path> all = Files.walk(root)) {
        assertThat(all.map(path -> root.relativize(path).toString()))
            .containsExactlyInAnyOrder((keeps ? ",old,a,a/b,a/b/added" : ",old").split(",", -1));
      }
    }
  }
}
