package org.clpool.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import javax.imageio.ImageIO;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Programs that know nothing of clpool, on a pool of two nodes. */
class ExamplesTest {
  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;

  @BeforeAll
  static void startPool() {
    pool = lab.pool(2);
  }

  @Test
  void rendererDrawsThePictureThatTheDriverDrawsDirectly() throws IOException {
    Path direct = lab.directory().resolve("direct.png");
    Path pooled = lab.directory().resolve("pooled.png");
    lab.command(Project.example("render"), "--output", direct).run().succeeded();

    String out = output(pool.guest(Project.example("render"), "--output", pooled));

    assertThat(out).contains("bands 0 2 4 ", "bands 1 3 5 ", "correct: 786432 pixels");
    assertThat(pooled).hasSameBinaryContentAs(direct);
    assertThat(ImageIO.read(pooled.toFile()).getWidth()).isEqualTo(1024);
  }

  @Test
  void scannerFindsWhatTheHostFindsUnderSanitizers() {
    String out = output(pool.guest(Project.example("scan")).sanitized());

    assertThat(out.lines().filter(line -> line.contains("scanned 10000 packets"))).hasSize(2);
    assertThat(out).containsPattern("correct: [1-9][0-9]+ matches of 1000 signatures");
  }

  @Test
  void clinfoSeesOnePlatformWithTwoDevicesAndNoFailedQuery() {
    String out = output(lab.runLocal(2, "clinfo"));

    assertThat(out)
        .containsPattern("Number of platforms +1\n")
        .containsPattern("Platform Version +OpenCL 3.0 PoCL .* via clpool [0-9.]+\n")
        .containsPattern("Number of devices +2\n")
        // clinfo prints a failed query as <function:line: what : error N>, or a size mismatch.
        .doesNotContainPattern("<[^>\n]*(error|mismatch)[^>\n]*>");
  }

  private static String output(Command command) {
    return command.run().succeeded().out();
  }
}
