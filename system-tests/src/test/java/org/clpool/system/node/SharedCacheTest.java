package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.clpool.system.api.Programs;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A program for several devices is built for all at once, and they may share a cache. */
final class SharedCacheTest {
  @RegisterExtension final Lab lab = new Lab();

  @Test
  void aBuildOrLinkThatLosesARaceInTheDriversCacheSucceeds() {
    Path rival =
        lab.compile("system-tests/src/test/c/drivers/rival_compiler.c", "-shared", "-fPIC");
    Path profile = lab.write("rival.profile", "env LD_PRELOAD\nread " + rival + "\n");
    Pool pool = new Pool(lab, lab.broker().start());
    Server agent =
        pool.agent("node")
            .ownCache()
            .args("--sandbox-profile", profile)
            .env("LD_PRELOAD", rival)
            .env("CLPOOL_LOG", "info")
            .start();

    pool.guest(Programs.get(lab, "behaviour"), "libraries.*").run().succeeded();

    assertThat(agent.stop().err()).contains("the rival has taken a program");
  }
}
