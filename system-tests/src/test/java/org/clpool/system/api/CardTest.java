package org.clpool.system.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The vendors' habits hold through the pool. probes/card.c has the checks. */
class CardTest {
  private static final Object[] AS_DIRECTLY = {
    "large_groups", "unrestricted_size", "separate_memory", "free_memory", "full_card", "linking"
  };
  private static final Map<String, Integer> SETTINGS =
      Map.of(
          "POCL_STRICT_MEMORY_MIB", 128,
          "POCL_STRICT_SPIN", 1,
          "POCL_STRICT_BARE_LINKS", 1,
          "POCL_STRICT_LOG", 1);
  private static final String SPINS = "a wait spins while a kernel runs";
  private static final Duration LIMIT = Duration.ofMinutes(3);

  @RegisterExtension static final Lab lab = new Lab();
  private static Path program;
  private static Pool pool;
  private static Server card;

  @BeforeAll
  static void startACardAndAProcessor() {
    program = Programs.get(lab, "card");
    Path sockets = lab.newDirectory("sockets");
    pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    card = StrictCard.in(lab, pool.agent("card")).args("--socket-dir", sockets);
    SETTINGS.forEach(card::env);
    card.launch();
    pool.agent("processor").start();
    card.awaitReady();
  }

  @Test
  void theCardItselfPassesAndSpins() {
    Command direct = lab.command(program).env("OCL_ICD_VENDORS", StrictCard.library(lab));
    SETTINGS.forEach(direct::env);

    assertThat(direct.args(AS_DIRECTLY).args("waits").timeout(LIMIT).run().succeeded().err())
        .contains(SPINS);
  }

  @Test
  void thePoolPassesWithNoSpinAndNoUnpinnedZeros() {
    on("card").args(AS_DIRECTLY).args("waits", "new_image").run().succeeded();

    assertThat(card.process().awaitOutput("no room for").err())
        .doesNotContain(SPINS, "an image write blocks");
  }

  @Test
  void aProcessorClaimsNeitherSharedMemoryNorIntelsFlag() {
    on("processor").args("separate_memory", "no_unrestricted_size").run().succeeded();
  }

  @Test
  void freeMemoryAndAllocationsStayWithinTheTenantsLimit() {
    pool.admin("tenant", "set", "default", "--memory", "20M").run().succeeded();
    try {
      assertThat(on("card").args("free_memory").run().succeeded().out())
          .contains((20 * 1024 - 1) + " KiB are free");
      for (String node : List.of("card", "processor")) {
        assertThat(on(node).args("limited_svm").run().succeeded().out().lines())
            .containsExactly("2 allocations fit", "2 allocations fit");
      }
    } finally {
      pool.admin("tenant", "set", "default", "--memory", "none").run().succeeded();
    }
  }

  @Test
  void aCardWhoseBuffersOnlyCopyItsSvmOffersNone() {
    StrictCard.in(lab, pool.agent("copier"))
        .env("POCL_STRICT_CARDS", 5)
        .env("POCL_STRICT_SVM_COPIES", 1)
        .start();

    on("copier").args("no_svm").run().succeeded();
  }

  private static Command on(String node) {
    return pool.guest(program).env("CLPOOL_NODE", node).env("CLPOOL_LOG", "info").timeout(LIMIT);
  }
}
