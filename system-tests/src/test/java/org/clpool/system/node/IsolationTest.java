package org.clpool.system.node;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What a tenant can get from a real worker, tried on files that the test makes. */
final class IsolationTest {
  @RegisterExtension final Lab lab = new Lab();

  @Test
  void aBuildCannotIncludeTheNodesFiles() {
    Path header = lab.write("node-only/private.h", "#error the-private-text\n");
    Pool pool = lab.pool(1);
    Command guest = pool.guest(Puppet.program(lab));

    Puppet sameHost = new Puppet(guest).cannot("include 0 " + header);
    Puppet otherHost =
        new Puppet(
                guest.under(
                    "bwrap", "--dev-bind", "/", "/", "--tmpfs", requireNonNull(header.getParent())))
            .cannot("include 0 " + header);

    assertThat(sameHost.child().out()).as("the guest's own file").contains("the-private-text");
    assertThat(otherHost.child().out()).contains("not found").doesNotContain("the-private-text");
  }

  @Test
  void aWorkerReadsNeitherTheAgentsStateNorAnotherTenantsCache() throws IOException {
    Pool pool = new Pool(lab, lab.broker().start());
    Server agent = pool.agent("node1").ownCache();
    long workerUid = Processes.status(ProcessHandle.current().pid(), "Uid");
    Path caches =
        agent.stateDirectory().resolve("cache/v1-uid-" + (workerUid == 0 ? 65534 : workerUid));
    // All but the token may be read by every user, so only the sandbox can stand in the way.
    List<Path> files =
        List.of(
            lab.write(agent.stateDirectory() + "/notes", "state"),
            lab.write(caches + "/tenant-other/kernel.so", "cache"),
            pool.broker().tokenFile("agent"));
    Path driver = lab.compile("system-tests/src/test/c/drivers/snoop.c", "-shared", "-fPIC");
    Path vendors = requireNonNull(lab.write("vendors/snoop.icd", driver + "\n").getParent());
    Files.copy(Path.of(Project.POCL), vendors.resolve("pocl.icd"));
    String token = Files.readString(pool.broker().tokenFile("agent")).strip();
    agent
        .env("OCL_ICD_VENDORS", vendors)
        .env("CLPOOL_TOKEN", token)
        .env(
            "CLPOOL_WORKER_TEST_FILES",
            files.stream().map(Path::toString).collect(Collectors.joining(":")))
        .start();

    new Puppet(pool.guest(Puppet.program(lab))).does("step 0");

    agent.process().awaitOutput("snoop " + caches + "/tenant-default/own: opened");
    for (Path file : files) {
      assertThat(agent.process().err()).contains("snoop " + file).doesNotContain(file + ": opened");
    }
    assertThat(Processes.workers(agent.process()))
        .isNotEmpty()
        .allSatisfy(
            worker -> {
              assertThat(Processes.status(worker.pid(), "Uid")).isNotZero();
              assertThat(Processes.read(worker.pid(), "environ"))
                  .contains("HOME")
                  .doesNotContain(token);
            });
    assertThat(Processes.read(agent.process().pid(), "maps"))
        .doesNotContain("libOpenCL", "libpocl");
  }

  @Test
  void aTenantsLimitsHoldOverAllItsSessions() {
    Pool pool = lab.pool(1);
    pool.admin("tenant", "set", "default", "--memory", "100MiB", "--kernel-time", "3s")
        .run()
        .succeeded();
    Puppet first = new Puppet(pool.guest(Puppet.program(lab))).does("hold 0 60");
    Puppet second = new Puppet(pool.guest(Puppet.program(lab))).cannot("hold 0 60");

    first.cannot("spin 0");

    assertThat(first.child().err()).containsIgnoringCase("limit");
    second.does("hold 0 60").does("step 0").exits();
  }
}
