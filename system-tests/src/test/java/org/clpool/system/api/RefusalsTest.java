package org.clpool.system.api;

import static org.assertj.core.api.Assertions.assertThat;

import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Runs src/test/c/refusals on three small devices, two of which share a worker. */
class RefusalsTest {
  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;

  @BeforeAll
  static void startPool() {
    pool = new Pool(lab, lab.broker().start());
    pool.agent("two").env("POCL_DEVICES", "pthread pthread").launch();
    pool.agent("one").launch();
    pool.admin("tenant", "set", "default", "--memory", "8MiB").run().succeeded();
    pool.agents().forEach(Server::awaitReady);
  }

  @Test
  void whatNeverStartedDamagesNothing() {
    assertThat(refusals().run().succeeded().err()).contains("6 cases ran, 0 failed");
  }

  @Test
  void norDoesARefusedPartOfAFusedLaunch() {
    String log = refusals().args("*random*").splitting().run().succeeded().err();

    assertThat(log).contains("add runs whole: a part of it failed", "1 cases ran, 0 failed");
  }

  private static Command refusals() {
    return pool.guest(Programs.get(lab, "refusals")).sanitized();
  }
}
