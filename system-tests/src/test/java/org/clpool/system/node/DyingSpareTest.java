package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A program that is given a spare which then dies before it has answered gets another worker. */
class DyingSpareTest {
  @RegisterExtension final Lab lab = new Lab();

  @ParameterizedTest(name = "over {0} with TLS {1}")
  @CsvSource({"shm, auto", "tcp, always"})
  void theProgramDoesNotNotice(String transport, String tls) {
    Pool pool = new Pool(lab, lab.broker().start());
    Child agent =
        pool.agent("node")
            .args("--socket-dir", lab.newDirectory("sockets"))
            .env("CLPOOL_LOG", "debug")
            .spares(1)
            .start()
            .process();
    long spare = Processes.warmSpare(agent);
    Child.signal("STOP", spare);

    Child program =
        pool.guest(Project.example("scan"))
            .env("CLPOOL_TRANSPORT", transport)
            .env("CLPOOL_TLS", tls)
            .start();
    agent.awaitOutput("warm worker");
    Child.signal("KILL", spare);

    assertThat(program.await().succeeded().err()).isEmpty();
    assertThat(agent.err()).contains("(worker " + spare + ") ended");
  }
}
