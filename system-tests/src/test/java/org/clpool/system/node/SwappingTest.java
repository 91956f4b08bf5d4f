package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.clpool.system.api.Programs;
import org.clpool.system.api.StrictCard;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** More memory than a card has. probes/sweeper.c lists the steps that the programs take. */
class SwappingTest {
  private static final long MIB = 1 << 20;
  private static final Duration LIMIT = Duration.ofMinutes(15);

  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;
  private static Path sweeper;
  private final List<Child> sweepers = new ArrayList<>();

  @BeforeAll
  static void startASmallCardAndTwoThatAlwaysSwapAndSlice() throws IOException {
    sweeper = Programs.get(lab, "sweeper");
    Path sockets = lab.newDirectory("sockets");
    pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    StrictCard.withOneEngine(lab, pool.agent("small"))
        .args("--swap", "112M", "--socket-dir", sockets)
        .env("POCL_STRICT_MEMORY_MIB", 64)
        .env("POCL_STRICT_CONTEXT_MIB", 2)
        .launch();
    StrictCard.in(lab, pool.agent("cards"))
        .args("--socket-dir", sockets)
        .env("POCL_STRICT_CARDS", "0 1")
        .env("CLPOOL_SLICING", "always")
        .env("CLPOOL_SWAPPING", "always")
        .launch();
    pool.agents().forEach(Server::awaitReady);
  }

  @AfterEach
  void emptyTheSmallCard() {
    sweepers.forEach(Child::close);
    Await.until("earlier programs are gone", () -> figure("memory_used_bytes") == 0);
  }

  @Test
  void programsThatTogetherExceedTheCardAllEndRight() {
    List<Child> programs =
        Stream.generate(() -> sweep("take 40 pause full sweep 5 check 0")).limit(2).toList();
    programs.forEach(program -> program.awaitOutput("checkpoint full"));

    Await.until("status shows the swapped memory", () -> figure("swapped_bytes") >= 16 * MIB);
    assertThat(figure("memory_used_bytes")).isLessThanOrEqualTo(64 * MIB);
    programs.forEach(Child::closeInput);

    programs.forEach(p -> assertThat(p.await().succeeded().out()).contains("40 MiB are right"));
  }

  @Test
  void pastTheBoundAnAllocationFailsAndNothingIsLost() {
    Child first = sweep("take 48 sweep 1 pause full sweep 2 check 0").awaitOutput("checkpoint");
    Child second = sweep("exhaust 0 sweep 2 check 0");

    // One tenant gets what the card holds beside two contexts, and under half of the 112 MiB.
    assertThat(second.await().succeeded().out())
        .containsPattern("got (36|40|44|48|52) MiB\n\\1 MiB are right");
    assertThat(second.err()).contains("--swap");
    assertThat(first.closeInput().await().succeeded().out()).contains("48 MiB are right");
  }

  @Test
  void theRandomModelPassesWithSwappingForced() {
    Command model =
        pool.guest(
                Programs.get(lab, "random-model"),
                "--seed",
                Integer.getInteger("clpool.model.seed", 4))
            .args("--operations", Integer.getInteger("clpool.model.operations", 600))
            .timeout(LIMIT)
            .env("CLPOOL_NODE", "cards");

    assertThat(model.run().succeeded().out()).contains("on 2 devices matched the model");
    Await.until("status shows it", () -> figure("cards", "swapped_in_bytes") > 0);
  }

  @Test
  void microprogramsPassWithSwappingForced() {
    Command random = pool.guest(Programs.get(lab, "microprograms"), "random", 1, 5);

    assertThat(random.env("CLPOOL_NODE", "cards").run().succeeded().out()).contains("passed");
  }

  /** With slices too, between which memory leaves. */
  @Test
  void theBehaviourSuitePassesWithSwappingForced() {
    String topics = System.getProperty("clpool.swapping.topics", "command_buffers.*");
    Command suite =
        pool.guest(Programs.get(lab, "behaviour")).args((Object[]) topics.split(" ", -1));

    Result result = suite.env("CLPOOL_NODE", "cards").timeout(LIMIT).run();

    assertThat(result.succeeded().err()).contains("ok command_buffers.").doesNotContain("FAILED");
  }

  private Child sweep(String steps) {
    Command program = pool.guest(sweeper).args((Object[]) steps.split(" ", -1));
    Child started = program.env("CLPOOL_NODE", "small").start();
    sweepers.add(started);
    return started;
  }

  private static long figure(String name) {
    return figure("small", name);
  }

  private static long figure(String node, String name) {
    for (var element : pool.status().getAsJsonArray("devices")) {
      JsonObject device = element.getAsJsonObject();
      if (device.get("node").getAsString().equals(node)) {
        return (device.has(name) ? device : device.getAsJsonObject("activity"))
            .get(name)
            .getAsLong();
      }
    }
    throw new AssertionError("node " + node + " has no device");
  }
}
