package org.clpool.system.control;

import static org.assertj.core.api.Assertions.assertThat;

import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ProgressTest {
  @RegisterExtension final Lab lab = new Lab();

  @Test
  void aWaitForDevicesShowsOnATerminalOnlyAndIsErased() {
    Pool pool = new Pool(lab, lab.broker().start());
    Child plain = pool.client("run", "--wait", "5m", "--", "echo", "started").start();
    Child terminal =
        lab.command("script", "-qec", "\"$CLPOOL\" run --wait 5m -- echo started", "/dev/null")
            .env("CLPOOL", Project.clpool())
            .env("TERM", "xterm")
            .env("CLPOOL_BROKER", pool.broker().address())
            .env("CLPOOL_TOKEN_FILE", pool.broker().tokenFile("client"))
            .start()
            .awaitOutput("] waiting for devices, for up to 5m");

    pool.agent("node1").launch();

    assertThat(terminal.await().succeeded().out()).endsWith("\r\033[Kstarted\r\n");
    assertThat(plain.await().succeeded().err()).isEmpty();
  }
}
