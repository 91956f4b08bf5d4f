package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A tenant that takes too much of a node. */
final class BoundsTest {
  @RegisterExtension final Lab lab = new Lab();

  @Test
  void aProgramThatPassesItsTenantsRamIsToldSo() {
    Pool pool = new Pool(lab, lab.broker().start());
    Server agent = pool.agent("node1").args("--tenant-ram", "400M").start();
    assertThat(pool.client("doctor").run().out())
        .contains("node1: a tenant may have 400.0 MiB of RAM and");

    Puppet program = new Puppet(pool.guest(Puppet.program(lab))).does("step 0").begin("fill 0 500");

    String cause = "bound of 400.0 MiB of RAM (--tenant-ram)";
    program.child().awaitThat("it is told", () -> program.child().err().contains(cause));
    assertThat(agent.process().err()).contains(cause);
  }
}
