package org.clpool.system.guest;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.clpool.system.api.Programs;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The shim in programs that close its descriptors, detach, start early, fault, or are cut off. */
final class LodgerTest {
  private static final String POCL = "name: Portable Computing Language\n";

  @RegisterExtension static final Lab lab = new Lab();
  private static Path lodger;
  private static Path sockets;
  private static Pool pool;
  private Path directory;

  @BeforeAll
  static void startPool() {
    lodger = Programs.get(lab, "lodger");
    sockets = lab.directory().resolve("sockets");
    pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    pool.agent("node1").args("--socket-dir", sockets, "--grace", "10m").start();
  }

  @BeforeEach
  void makeDirectory() {
    directory = lab.newDirectory("lodger");
  }

  @Test
  void theNameIsRightAtTheFirstQueryAndCanBeSet() {
    assertThat(guest("name").run().out()).startsWith(POCL);
    assertThat(guest("name").env("CLPOOL_PLATFORM_NAME", "mine").run().out()).contains(": mine\n");
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp", "tls"})
  void descriptorsMayBeClosedOrCoveredAndPagesProtected(String link) throws IOException {
    Path trace = directory.resolve("trace.json");
    guest("list close_from_3 use close_from_3 use cover use cover use faults close_from_3 use")
        .env("CLPOOL_TRANSPORT", link.equals("shm") ? "shm" : "tcp")
        .env("CLPOOL_TLS", link.equals("tls") ? "always" : "auto")
        .env("CLPOOL_TRACE", trace)
        .run()
        .succeeded();

    assertThat(JsonParser.parseString(Files.readString(trace)).getAsJsonArray()).isNotEmpty();
  }

  @Test
  void theStandardStreamsStayTheProgramsOwn() {
    guest("close_streams list use streams_are_closed close_from_0 use").run().succeeded();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aDaemonKeepsItsExclusiveJob(boolean underRun) {
    awaitNoJob();
    String steps = underRun ? "list close_from_3 detach" : "list detach close_from_3";
    Child parent = start(steps + " pause_here use", underRun);
    parent.await().succeeded();

    assertThat(guest("none").run().succeeded().err()).contains("1 held exclusively");
    finish(parent, 1);
    awaitNoJob();
  }

  @Test
  void aDaemonWhoseJobIsGoneGetsItsDevicesAgain() {
    awaitNoJob();
    Child parent =
        pool.client("run", "--broker", "unix:" + sockets.resolve("broker.sock"), "sh", "-c")
            .args(lodger + " list detach close_from_3 pause_here use; read line")
            .in(directory)
            .start()
            .awaitOutput("waiting 1");
    parent.send("\n").await().succeeded();
    awaitNoJob();

    finish(parent, 1);
  }

  @Test
  void aKilledProgramsDevicesAreFreeWithoutTheGracePeriod() {
    awaitNoJob();
    Child killed =
        guest("list use pause_here")
            .env("CLPOOL_EXCLUSIVE", 1)
            .env("CLPOOL_TRANSPORT", "tcp")
            .start();
    killed.awaitOutput("waiting 1").signal("KILL").await();

    guest("list").env("CLPOOL_WAIT", "20s").run().succeeded();
  }

  @Test
  void programsMayStartBeforeThePoolAndOutliveItsProxies() throws IOException {
    Pool late = new Pool(lab, lab.broker());
    Command run = late.client("run", "--wait", "5m", lodger, "name");
    Child waits = late.guest(lodger, "name").env("CLPOOL_WAIT", "5m").start();
    Child runs = run.start();
    Child retries =
        late.guest(lodger, "name", "none", "pause_here", "retry", "name").in(directory).start();
    assertThat(retries.awaitOutput("waiting 1").out()).startsWith("name: clpool\n");
    go(1);
    try (Relay toBroker = new Relay();
        Relay toAgent = new Relay()) {
      late.broker().start();
      Server node = late.agent("late").args("--advertise", toAgent.address(), "--grace", "10m");
      node.start();
      toAgent.start(node.port());
      toBroker.start(late.broker().port());
      assertThat(waits.await().succeeded().out()).contains(POCL);
      assertThat(runs.await().succeeded().out()).contains(POCL);
      assertThat(retries.await().succeeded().out()).contains(POCL);

      Child cut =
          late.guest(lodger, "list", "use", "pause_here", "pause_here", "use")
              .env("CLPOOL_BROKER", toBroker.address())
              .in(directory)
              .start()
              .awaitOutput("waiting 2");
      toBroker.close();
      toAgent.close();
      // Longer than the shim waits at a closed port before it asks the broker why.
      assertThat(Await.within(Duration.ofSeconds(7), () -> !cut.err().isEmpty())).isFalse();
      toAgent.start(node.port());
      toBroker.start(late.broker().port());
      finish(cut, 2);
    }
  }

  private Command guest(String steps) {
    return pool.guest(lodger).args((Object[]) steps.split(" ", -1)).in(directory);
  }

  private Child start(String steps, boolean underRun) {
    Command command =
        underRun ? pool.client("run", lodger).args((Object[]) steps.split(" ", -1)) : guest(steps);
    Child parent = command.env("CLPOOL_EXCLUSIVE", 1).in(directory).start();
    Await.until("the daemon waits", () -> parent.out().contains("waiting 1"));
    return parent;
  }

  private void go(int pause) {
    lab.command("touch", directory.resolve("go-" + pause)).run().succeeded();
  }

  /** Its output goes on where a daemon has outlived it. */
  private void finish(Child program, int pause) {
    go(pause);
    Await.until("it ends", () -> program.out().contains("finished") || !program.err().isEmpty());
    assertThat(program.err()).isEmpty();
  }

  private static void awaitNoJob() {
    Await.until("no job is left", () -> pool.status().getAsJsonArray("jobs").isEmpty());
  }
}
