package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.DeviceStatus;
import org.clpool.proto.Lease;
import org.clpool.proto.MoveText;
import org.clpool.proto.NodeStatus;
import org.clpool.proto.SetTenant;
import org.clpool.proto.Tenant;
import org.clpool.system.api.Programs;
import org.clpool.system.api.StrictCard;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Mover;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Who may move where, and what operators see of it. Each step of a puppet checks its bytes. */
final class MovingTest {
  @RegisterExtension final Lab lab = new Lab();
  private Pool pool;
  private Mover mover;

  @BeforeEach
  void startBroker() {
    pool = new Pool(lab, lab.broker().start());
    mover = new Mover(pool.broker());
  }

  @Test
  void aJobMovesWithinItsTenantsLimitsAndElseStays() {
    start(pool.agent("a"), pool.agent("b"));
    limit(Tenant.newBuilder().setSessionLimit(1));
    Puppet program = new Puppet(puppetOn("a").env("CLPOOL_EXCLUSIVE", 1)).does("step 0");
    String job = mover.jobs().get(0);

    assertThat(pool.client("move", job).run().succeeded().out())
        .startsWith("Job " + job + " moved from a/0 to b/0 in ");
    assertThat(mover.status().getDevicesList())
        .map(DeviceStatus::getState)
        .containsExactly("free", "exclusive");
    assertThat(sessions()).containsExactly(0, 1);
    program.does("step 0");

    limit(Tenant.newBuilder().setNode("b"));
    assertThat(move(job)).endsWith("1 is not allowed for tenant default");
    limit(Tenant.newBuilder().setMemoryLimitBytes(1 << 20));
    Result full = pool.client("move", job, "--to", "a").run();
    assertThat(full.status()).isEqualTo(1);
    assertThat(full.err()).contains("cannot move from b/0 to a/0", "node a has no room");
    program.does("step 0");
    assertThat(sessions()).containsExactly(0, 1);

    limit(Tenant.newBuilder());
    Puppet neighbour = new Puppet(puppetOn("a"));
    assertThat(move(job)).endsWith("1 is busy with shared jobs");
    neighbour.exits();
    JsonObject failed = pool.status().getAsJsonArray("moves").get(2).getAsJsonObject();
    assertThat(failed.get("state").getAsString()).isEqualTo("failed");
    assertThat(failed.get("reason").getAsString()).contains("no room");
    assertThat(pool.broker().process().err()).contains("job " + job + " moved from a/0 to b/0");
    program.does("step 0").exits();
  }

  /** At its end the program checks that each work-item ran once for each launch. */
  @Test
  void aMoveTakesHoldBetweenTwoSlices() {
    start(
        pool.agent("a")
            .env("POCL_DEVICES", "pthread pthread")
            .env("CLPOOL_SLICING", "always")
            .env("CLPOOL_SWAPPING", "always"));
    Command sharer = pool.guest(Programs.get(lab, "sharer"), "stream", 5000);
    Child program =
        sharer.env("CLPOOL_DEVICES", 1).env("CLPOOL_LOG", "info").start().awaitOutput("ready");

    program.awaitThat(
        "a move comes during a launch",
        () -> {
          assertThat(mover.move(mover.jobs().get(0), "").getReason()).isEmpty();
          return program.err().contains("a launch has paused for a move");
        });

    assertThat(program.closeInput().await().succeeded().err()).contains("moved a device");
  }

  @Test
  void aDrainAndSigtermMoveWhatTheyCanAndSayWhatStays() {
    Server first = pool.agent("a");
    Server second = pool.agent("b").args("--drain-timeout", "10m");
    start(first, second);
    Puppet pinned = new Puppet(puppetOn("a")).does("count 0");
    String script = "echo $CLPOOL_LEASE_FILE >&2; exec $0";
    Puppet free = new Puppet(pool.client("run", "--", "sh", "-c", script, Puppet.program(lab)));
    free.does("step 0").does("step 1").begin("stream 0 20");
    List<String> jobs = mover.jobs();

    assertThat(pool.admin("node", "drain", "a").run().succeeded().out())
        .containsPattern("Job " + jobs.get(0) + " cannot move from a/0 to b/0: .*global variables")
        .contains("Job " + jobs.get(1) + " moved from a/0 to b/0");
    free.succeeds().does("step 0 1").does("step 1 0");
    pinned.does("count 0");
    assertThat(sessions()).containsExactly(1, 1);
    assertThat(pool.admin("status").run().succeeded().out())
        .contains("node a was drained", "b/0,b/0");
    Path saved = Path.of(free.child().err().lines().findFirst().orElseThrow());
    free.child().awaitThat("its saved lease is renewed", () -> edition(saved) == 1);

    mover.ask(AdminRequest.newBuilder().setUndrainNode("a"));
    second.stop().succeeded();
    free.does("step 0").does("step 1").exits();

    Child stopping = first.process().signal("TERM");
    stopping.awaitThat("it says why", () -> stopping.err().contains("a/0 has nowhere to go"));
    pinned.does("count 0").exits();
    stopping.await().succeeded();
  }

  /** As under Slurm, where nothing but the job's own processes runs on its host. */
  @Test
  @Tag("long")
  void aProcessThatMovesRenewsTheSavedLeaseOfItsJob() {
    start(pool.agent("a"), pool.agent("b"));
    Path saved = lab.newDirectory("job").resolve("lease");
    String script = "cp $CLPOOL_LEASE_FILE $1; CLPOOL_LEASE_FILE=$1 exec $0";
    Puppet first =
        new Puppet(
            pool.client(
                "run", "--devices", 1, "--", "sh", "-c", script, Puppet.program(lab), saved));
    String job = mover.jobs().get(0);

    assertThat(move(job)).startsWith("moved");
    assertThat(edition(saved)).isEqualTo(1);
    pool.broker().kill();
    Command second = pool.guest(Puppet.program(lab)).env("CLPOOL_JOB", job);
    new Puppet(second.env("CLPOOL_LEASE_FILE", saved)).does("step 0").exits();
    first.does("step 0");
  }

  @Test
  void aDestinationThatIsKilledInMidMoveLeavesTheProgramWhereItWas() {
    Server doomed = pool.agent("b").spares(1).env("CLPOOL_LOG", "debug");
    start(pool.agent("a"), doomed);
    Puppet program = new Puppet(puppetOn("a")).does("step 0").does("hold 0 64");
    String job = mover.jobs().get(0);
    // The new session gets this worker, so the move cannot end before the kill.
    long spare = Processes.warmSpare(doomed.process());
    Child.signal("STOP", spare);

    CompletableFuture<String> move = CompletableFuture.supplyAsync(() -> move(job));
    Await.until("the new session has begun", () -> sessions().get(1) == 1);
    doomed.kill();

    assertThat(move.join()).startsWith("cannot move from a/0 to b/0");
    assertThat(mover.status().getJobs(0).getDevicesList()).containsExactly("a/0");
    program.does("step 0").exits();
  }

  /** Otherwise it would hold up the program's other queues for as long as the kernel runs. */
  @Test
  void aMoveThatHasFailedStopsWaitingForALongKernel() {
    Server doomed = pool.agent("b");
    start(pool.agent("a"), doomed);
    Child busy = new Puppet(puppetOn("a").env("CLPOOL_LOG", "info")).begin("spin 0").child();
    String job = mover.jobs().get(0);
    Puppet pinned = new Puppet(pool.guest(Puppet.program(lab)).env("CLPOOL_JOB", job));

    pinned.does("count 0").child().signal("STOP");
    CompletableFuture<String> move = CompletableFuture.supplyAsync(() -> move(job));
    busy.awaitThat("it has reached b", () -> busy.err().contains("session on node b"));
    pinned.child().signal("CONT");
    busy.awaitThat("it stays", () -> busy.err().contains("the move was called off"));
    assertThat(move.join()).contains("global variables");
    pinned.exits();

    move = CompletableFuture.supplyAsync(() -> move(job));
    Await.until("the new session has begun", () -> sessions().get(1) == 1);
    doomed.kill();
    busy.awaitThat("it stays again", () -> busy.err().split("staying on node a").length == 3);
    assertThat(move.join()).startsWith("cannot move from a/0 to b/0");
  }

  /** Its other session hears of the move first, so the lease is no news when the dial fails. */
  @Test
  void aProgramFollowsAMoveThatComesWhileItDials() {
    Server silent = pool.agent("b");
    start(pool.agent("a"), silent);
    Child child = pool.guest(Puppet.program(lab), "linger").env("CLPOOL_LOG", "info").start();
    child.awaitOutput("listed");
    String job = mover.jobs().get(0);
    silent.process().signal("STOP");
    child.send("\n").awaitThat("it is on a", () -> child.err().contains("session on node a"));

    Child order = pool.client("move", job, "--to", "a").start();

    new Puppet(child).does("step 0 1").does("step 1 0").exits();
    silent.kill();
    order.await();
  }

  @Test
  void aProgramIsParkedWhileItsOnlyHostIsUpgraded() {
    Server node = pool.agent("a").args("--drain-timeout", "20s");
    start(node);
    Puppet program = new Puppet(puppetOn("a").env("CLPOOL_EXCLUSIVE", 1)).does("step 0");

    assertThat(node.stop().succeeded().err()).contains("to park").doesNotContain("was shut down");
    pool.broker().stop();
    program.begin("step 0");
    node.launch();
    pool.broker().start();

    program.succeeds().does("stream 0 1");
    assertThat(mover.status().getDevices(0).getState()).isEqualTo("exclusive");
    program.exits();
  }

  @Test
  void aParkedProgramGoesOnWithTheCardThatReplacesItsOwn() {
    Server node = StrictCard.in(lab, pool.agent("a")).args("--drain-timeout", "20s");
    start(node.env("POCL_STRICT_CARDS", 1));
    Puppet program = new Puppet(puppetOn("a").env("CLPOOL_PARK_TIMEOUT", "30s")).does("step 0");

    assertThat(node.stop().succeeded().err()).contains("to park");
    node.env("POCL_STRICT_CARDS", 2).start();

    program.does("step 0").exits();
  }

  @Test
  void aProgramWaitsForAStoppingAgentOfWhichNoBrokerKnows() {
    Server node = pool.agent("a").args("--drain-timeout", "30s");
    start(node);
    Puppet pinned = new Puppet(puppetOn("a")).does("count 0");
    Child late = pool.guest(Puppet.program(lab), "linger").env("CLPOOL_LOG", "debug").start();
    late.awaitOutput("listed");
    pool.broker().stop();
    Child stopping = node.process().signal("TERM");
    stopping.awaitThat("it parks", () -> stopping.err().contains("to park"));

    late.send("\n").awaitThat("it is refused", () -> late.err().contains("is shutting down"));
    pinned.exits();
    stopping.await().succeeded();
    node.launch();
    pool.broker().start();

    new Puppet(late).does("step 0").exits();
  }

  private void start(Server... agents) {
    List.of(agents).forEach(Server::launch);
    Await.until("the nodes are up", () -> mover.status().getNodesCount() == agents.length);
  }

  private Command puppetOn(String node) {
    return pool.guest(Puppet.program(lab)).env("CLPOOL_NODE", node);
  }

  private String move(String job) {
    return MoveText.of(mover.move(job, ""));
  }

  private List<Integer> sessions() {
    return mover.status().getNodesList().stream().map(NodeStatus::getSessions).toList();
  }

  private void limit(Tenant.Builder limits) {
    SetTenant.Builder change =
        SetTenant.newBuilder()
            .setTenant(limits.setName("default"))
            .addFields(Tenant.NODE_FIELD_NUMBER)
            .addFields(Tenant.MEMORY_LIMIT_BYTES_FIELD_NUMBER)
            .addFields(Tenant.SESSION_LIMIT_FIELD_NUMBER);
    mover.ask(AdminRequest.newBuilder().setSetTenant(change));
  }

  private static long edition(Path lease) {
    try {
      return Lease.parseFrom(Files.readAllBytes(lease)).getEdition();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
