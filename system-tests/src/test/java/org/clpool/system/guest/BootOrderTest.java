package org.clpool.system.guest;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Project;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How systemd orders the packaged units against stand-ins for those that start containers. */
class BootOrderTest {
  @RegisterExtension final Lab lab = new Lab();

  @ParameterizedTest
  @ValueSource(strings = {"lxc", "pve-guests", "pve-ha-lrm"})
  void containersStartAfterTheSocketDirectoryIsMade(String starter) {
    Path standIn = lab.write(starter + ".service", "[Service]\nExecStart=/bin/true\n");
    for (String unit : new String[] {"clpool-broker.service", "clpool-agent.service"}) {
      // Its status says that `clpool` is not installed.
      String units =
          lab.command("systemd-analyze", "verify", "--man=no", standIn)
              .args(Project.root().resolve("packaging/systemd").resolve(unit))
              .env("SYSTEMD_LOG_LEVEL", "debug")
              .run()
              .out();
      assertThat(units).contains("After: " + unit).containsPattern("Type: (exec|notify)");
    }
  }
}
