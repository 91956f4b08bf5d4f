package org.clpool.system.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Random commands on three devices of two kinds on two nodes match an in-memory model. */
class RandomModelTest {
  private static final int OPERATIONS = Integer.getInteger("clpool.model.operations", 2000);

  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;

  @BeforeAll
  static void startMixedPool() {
    Path vendors = lab.newDirectory("vendors");
    lab.command("cp", "pocl.icd", "rusticl.icd", vendors)
        .in(Path.of("/etc/OpenCL/vendors"))
        .run()
        .succeeded();
    Path sockets = lab.newDirectory("sockets");
    pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    pool.agent("mixed")
        .args("--socket-dir", sockets)
        .env("OCL_ICD_VENDORS", vendors)
        .env("RUSTICL_ENABLE", "llvmpipe")
        .start();
    pool.agent("plain").args("--socket-dir", sockets).env("CLPOOL_PAYLOAD_PATH", "ring").start();
    StrictCard.in(lab, pool.agent("cards"))
        .args("--socket-dir", sockets)
        .env("POCL_STRICT_CARDS", "0 1")
        .env("POCL_STRICT_SPIN", 1)
        .start();
  }

  @ParameterizedTest(name = "seed {0} over {1} on {2}")
  @CsvSource({"1, tcp, 'mixed,plain'", "2, shm, 'mixed,plain'", "3, tcp, 'cards,plain'"})
  void everyByteMatches(int seed, String transport, String nodes) {
    String out =
        pool.guest(Programs.get(lab, "random-model"), "--seed", seed, "--operations", OPERATIONS)
            .sanitized()
            .env("CLPOOL_TRANSPORT", transport)
            .env("CLPOOL_NODE", nodes)
            .env("CLPOOL_LOG", "info")
            .timeout(Duration.ofSeconds(120 + OPERATIONS / 50))
            .run()
            .succeeded()
            .out();

    assertThat(out).contains(OPERATIONS + " operations on 3 devices matched the model");
  }
}
