package org.clpool.system.node;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.clpool.system.api.Programs;
import org.clpool.system.api.StrictCard;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A job runs on the cards that it leased, and its workers open no others. */
class LeasedDevicesTest {
  private static final Pattern CONTEXT = Pattern.compile("strict card (\\d+): context (\\w+)");

  @RegisterExtension final Lab lab = new Lab();

  @Test
  void aCardThatGoesUnderARunningAgentIsMissedAndTheNextStillWorks() {
    Pool pool = new Pool(lab, lab.broker().start());
    Server agent = agent(pool, "1 2").start();
    install("2 3");

    Result result = job(pool).closeInput().await().succeeded();

    assertThat(result.out()).contains("card 1: error -2", "card 2 works");
    assertThat(result.err())
        .containsOnlyOnce("cannot find the leased device Strict card")
        .contains("PCI ca8d:02:00.0", "restart its agent");
    awaitContexts(agent, "1 opened", "1 closed", "2 opened", "2 closed", "2 opened");
  }

  @Test
  void aLeaseFollowsItsCardWhenTheAgentComesBackWithOthers() {
    Pool pool = new Pool(lab, lab.broker().start());
    Server agent = agent(pool, "1").start();
    Child moved = job(pool);
    Child replaced = job(pool);

    restart(pool, agent, "4 1");
    assertThat(moved.closeInput().await().succeeded().out()).contains("card 1 works");
    awaitContexts(agent, "4 opened", "4 closed", "1 opened", "1 closed", "1 opened");

    restart(pool, agent, "5");
    // Otherwise the broker would give the job the new card in place of its own.
    pool.admin("node", "drain", agent.name()).run().succeeded();
    Result result = replaced.closeInput().await().succeeded();
    assertThat(result.out()).contains("card 1: error -2");
    assertThat(result.err()).contains("no longer exports device Strict card");
  }

  @Test
  void onlyASessionHoldsAContextAndOnlyOnTheCardThatItUses() {
    Pool pool = new Pool(lab, lab.broker().start());
    Server agent =
        agent(pool, "1 2 3 4!")
            .args("--export", "1,2,3")
            .env("CLPOOL_LOG", "debug")
            .spares(1)
            .start();
    agent.process().awaitOutput("is warm");
    assertThat(pool.devices()).hasSize(2);

    Result result = pool.guest(Programs.get(lab, "card"), "free_memory").run().succeeded();

    assertThat(result.out()).contains("KiB are free");
    awaitContexts(agent, "2 opened", "2 closed", "3 opened", "3 closed", "4 refused", "3 opened");
    assertThat(agent.process().err()).doesNotContain("warm-up failed");
  }

  /** The list lies beside the driver's .icd file, where workers may read. */
  private Path install(String cards) {
    return lab.write("vendors/cards", cards);
  }

  private Server agent(Pool pool, String cards) {
    Path entry = lab.write("vendors/card.icd", StrictCard.library(lab) + "\n");
    return pool.agent("node")
        .env("OCL_ICD_VENDORS", requireNonNull(entry.getParent()))
        .env("POCL_STRICT_CARDS", install(cards))
        .env("POCL_STRICT_LOG", 1);
  }

  private void restart(Pool pool, Server agent, String cards) {
    agent.stop();
    install(cards);
    agent.launch();
    Await.until(
        "the node is back",
        () ->
            pool.status()
                .getAsJsonArray("nodes")
                .get(0)
                .getAsJsonObject()
                .get("state")
                .getAsString()
                .equals("up"));
  }

  private Child job(Pool pool) {
    return pool.guest(Programs.get(lab, "each_device")).start().awaitOutput("checkpoint listed");
  }

  private static void awaitContexts(Server agent, String... expected) {
    agent
        .process()
        .awaitThat("the contexts are logged", () -> contexts(agent).size() >= expected.length);
    assertThat(contexts(agent)).containsExactly(expected);
  }

  private static List<String> contexts(Server agent) {
    return CONTEXT
        .matcher(agent.process().err())
        .results()
        .map(m -> m.group(1) + " " + m.group(2))
        .toList();
  }
}
