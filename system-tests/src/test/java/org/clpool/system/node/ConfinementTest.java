package org.clpool.system.node;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.clpool.system.api.Programs;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Real agents on hosts that the test makes up: without Landlock, and with several cards. */
final class ConfinementTest {
  @RegisterExtension final Lab lab = new Lab();

  @Test
  void anAgentThatCannotConfineWorkersRefusesButAPrivatePoolRuns() {
    Object[] bareHost = {
      lab.compile("node-agent/src/test/c/without.c", "-lseccomp"), "landlock", "namespaces", "--"
    };
    Pool pool = new Pool(lab, lab.broker().start());

    Result refusal =
        pool.agent("node1").configure(line -> line.under(bareHost)).launch().process().await();

    assertThat(refusal.status()).isNotZero();
    assertThat(refusal.err())
        .contains("cannot confine workers", "lsm=", "namespaces", "--sandbox=off");
    assertThat(lab.runLocal(1, "clinfo", "-l").under(bareHost).run().succeeded().out())
        .contains("Device #0");
  }

  @Test
  void withoutLandlockAWorkerOpensOnlyTheExportedCardsOfItsTenant() throws IOException {
    Path without = lab.compile("node-agent/src/test/c/without.c", "-lseccomp");
    // The strict card numbered N reports the bus N + 1 in this domain.
    for (int card = 0; card < 2; card++) {
      lab.write(
          "bus/pci/devices/ca8d:0%d:00.0/drm/renderD%d/dev".formatted(card + 1, 129 - card), "");
      lab.write("dri/renderD" + (129 - card), "");
    }
    List<Object> host = new ArrayList<>(List.of("bwrap", "--dev-bind", "/", "/", "--dev", "/dev"));
    host.addAll(List.of("--bind", lab.directory().resolve("dri"), "/dev/dri"));
    host.addAll(List.of("--bind", lab.directory().resolve("bus"), "/sys/bus"));
    host.addAll(List.of(without, "landlock", "--"));
    assumeTrue(lab.command("true").under(host.toArray()).run().status() == 0, "needs namespaces");
    Path snoop = lab.compile("system-tests/src/test/c/drivers/snoop.c", "-shared", "-fPIC");
    Path vendors = requireNonNull(lab.write("vendors/snoop.icd", snoop + "\n").getParent());
    Path strictCard = Programs.get(lab, "libstrict_card.so");
    lab.write("vendors/card.icd", strictCard + "\n");
    Files.copy(Path.of("/etc/OpenCL/vendors/rusticl.icd"), vendors.resolve("rusticl.icd"));
    Pool pool = new Pool(lab, lab.broker().start());
    Server agent = pool.agent("node1").ownCache();
    Path notes = lab.write(agent.stateDirectory() + "/notes", "open to every user");
    agent
        .configure(line -> line.under(host.toArray()))
        .args("--export", "llvmpipe," + firstCard(vendors))
        .spares(1)
        .env("OCL_ICD_VENDORS", vendors)
        .env("POCL_STRICT_CARDS", "0 1")
        .env("RUSTICL_ENABLE", "llvmpipe")
        .env("CLPOOL_WORKER_TEST_FILES", "/dev/dri/renderD128:/dev/dri/renderD129:" + notes)
        .start();

    assertThat(openedByASession(pool, agent))
        .contains("/dev/dri/renderD129")
        .doesNotContain("/dev/dri/renderD128", notes.toString());

    pool.admin("tenant", "set", "default", "--device-name", "llvmpipe").run().succeeded();
    assertThat(openedByASession(pool, agent)).noneMatch(file -> file.startsWith("/dev/dri"));
  }

  private String firstCard(Path vendors) {
    return lab.clpool("topology")
        .env("OCL_ICD_VENDORS", vendors)
        .env("POCL_STRICT_CARDS", "0 1")
        .env("RUSTICL_ENABLE", "llvmpipe")
        .run()
        .succeeded()
        .out()
        .lines()
        .filter(line -> line.contains("ca8d:01:00.0"))
        .map(line -> line.strip().split(" ", -1)[0])
        .findFirst()
        .orElseThrow();
  }

  /** Runs a program, and gives the files that its worker could open. */
  private List<String> openedByASession(Pool pool, Server agent) {
    int before = agent.process().err().length();
    new Puppet(pool.guest(Puppet.program(lab))).does("step 0").exits();
    agent
        .process()
        .awaitThat("its end", () -> agent.process().err().indexOf(") ended", before) > 0);
    String log = agent.process().err();
    String worker = log.replaceFirst("(?s).*\\((worker \\d+)\\) ended.*", "$1") + ": snoop ";
    List<String> opened =
        log.lines()
            .filter(line -> line.contains(worker) && line.endsWith(": opened"))
            .map(line -> line.replaceFirst(".*: snoop (.*): opened", "$1"))
            .toList();
    assertThat(opened).as("its own cache").anyMatch(file -> file.endsWith("/own"));
    return opened;
  }
}
