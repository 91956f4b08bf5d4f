package org.clpool.system.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.RefusedException;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Mover;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The random model and the behaviour suite pass while their job is moved again and again. */
class MovedTest {
  private static final int MODEL_SECONDS = Integer.getInteger("clpool.moved.seconds", 15);
  private static final boolean EVERY_ROUTE = Boolean.getBoolean("clpool.moved.everyRoute");

  /** The .icd file of another driver than Debian's PoCL, which takes no SPIR-V. */
  private static final String DRIVER = System.getProperty("clpool.moved.driver", "");

  private static final String LONG = "scripts/test-long moves runs it";

  /** From the end of one move to the order for the next. */
  private static final Duration REST = Duration.ofMillis(200);

  private static final Duration LIMIT = Duration.ofMinutes(15);

  enum Route {
    TCP("tcp", "auto", "cpu"),
    TLS("tcp", "always", "cpu"),
    SHARED_MEMORY("shm", "auto", "cpu"),
    STRICT_CARD("tcp", "auto", "card");

    private final String transport;
    private final String tls;
    private final String nodes;

    Route(String transport, String tls, String nodes) {
      this.transport = transport;
      this.tls = tls;
      this.nodes = nodes;
    }
  }

  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;

  @BeforeAll
  static void startTwoNodesOfEachKind() {
    Path sockets = lab.newDirectory("sockets");
    pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    for (int i = 1; i <= 2; i++) {
      Server cpu = pool.agent("cpu" + i).env("POCL_DEVICES", "pthread pthread");
      if (!DRIVER.isEmpty()) {
        cpu.env("OCL_ICD_VENDORS", DRIVER);
      }
      StrictCard.in(lab, pool.agent("card" + i)).env("POCL_STRICT_CARDS", i + " " + (i + 2));
    }
    pool.agents().forEach(a -> a.args("--socket-dir", sockets).launch());
    pool.agents().forEach(Server::awaitReady);
  }

  /** Each move starts a worker, which takes longer than the rest after it. */
  @ParameterizedTest
  @EnumSource
  void theRandomModelMovesBetweenNodes(Route route) throws InterruptedException {
    assumeTrue(EVERY_ROUTE || route == Route.TLS, LONG);
    everyByteMatches(betweenNodes(route, "random-model").env("CLPOOL_DEVICES", 2), route);
  }

  /** The job's two devices trade places in one worker, so a move takes next to no time. */
  @ParameterizedTest
  @EnumSource
  void theRandomModelMovesWithinANode(Route route) throws InterruptedException {
    assumeTrue(EVERY_ROUTE || route == Route.STRICT_CARD, LONG);
    everyByteMatches(withinANode(route, "random-model"), route);
  }

  @ParameterizedTest
  @EnumSource
  void theBehaviourSuiteMovesBetweenNodes(Route route) throws InterruptedException {
    assumeTrue(EVERY_ROUTE, LONG);
    Result result = whileMoved(betweenNodes(route, "behaviour").env("CLPOOL_DEVICES", 1));
    assertThat(result.err()).contains("cases ran, 0 failed");
  }

  @ParameterizedTest
  @EnumSource
  @Tag("long")
  void theBehaviourSuiteMovesWithinANode(Route route) throws InterruptedException {
    assumeTrue(EVERY_ROUTE || route == Route.SHARED_MEMORY, LONG);
    assertThat(whileMoved(withinANode(route, "behaviour")).err()).contains("cases ran, 0 failed");
  }

  @ParameterizedTest
  @EnumSource(names = {"TCP", "STRICT_CARD"})
  void twoNodesShareAnAllocationOrOneIsRefused(Route route) {
    Command command = betweenNodes(route, "behaviour").args("pointers.two_devices*");
    assertThat(command.run().succeeded().err()).contains("1 cases ran, 0 failed");
  }

  @Test
  void aCommandBufferOnASubDeviceMoves() {
    movesAtItsCheckpoint("a_recording_on_a_sub_device_moves");
  }

  @Test
  void aSpirvProgramMovesWithItsConstants() {
    assumeTrue(!DRIVER.isEmpty(), "it needs -Dclpool.moved.driver");
    movesAtItsCheckpoint("a_module_moves");
  }

  @Test
  void pointersMoveBetweenProcessorsAndPinAJobToItsCard() {
    movesAtItsCheckpoint("a_list_moves");
    assertThat(moveAtItsCheckpoint(Route.STRICT_CARD, "a_list_moves"))
        .contains("shared virtual memory at addresses that the driver picked");
  }

  private static void movesAtItsCheckpoint(String child) {
    assertThat(moveAtItsCheckpoint(Route.TCP, child)).isEmpty();
  }

  /** Gives why it stayed, or nothing. It must end well either way. */
  private static String moveAtItsCheckpoint(Route route, String child) {
    Mover mover = new Mover(pool.broker());
    List<String> earlier = mover.jobs();
    Command command = betweenNodes(route, "behaviour").args("--child", child);
    Child program = command.env("CLPOOL_DEVICES", 1).start().awaitOutput("checkpoint ready");
    String job = mover.jobs().stream().filter(id -> !earlier.contains(id)).findAny().orElseThrow();
    String reason = mover.move(job, "").getReason();
    String log = program.send("\n").await().succeeded().err();
    assertThat(log).contains(reason.isEmpty() ? "moved a device" : "staying on node");
    return reason;
  }

  private static void everyByteMatches(Command model, Route route) throws InterruptedException {
    model.args("--seed", route.name().length(), "--seconds", MODEL_SECONDS);
    assertThat(whileMoved(model).out()).contains("operations on 2 devices matched the model");
  }

  private static Command betweenNodes(Route route, String program) {
    new Mover(pool.broker()).ask(AdminRequest.newBuilder().setUndrainNode(route.nodes + 2));
    return on(route, program);
  }

  private static Command withinANode(Route route, String program) {
    new Mover(pool.broker()).ask(AdminRequest.newBuilder().setDrainNode(route.nodes + 2));
    return on(route, program);
  }

  private static Command on(Route route, String program) {
    return pool.guest(Programs.get(lab, program))
        .sanitized()
        .env("CLPOOL_TRANSPORT", route.transport)
        .env("CLPOOL_TLS", route.tls)
        .env("CLPOOL_NODE", "%1$s1,%1$s2".formatted(route.nodes))
        .env("CLPOOL_LOG", "info");
  }

  private static Result whileMoved(Command command) throws InterruptedException {
    Mover mover = new Mover(pool.broker());
    List<String> earlier = mover.jobs();
    List<MoveStatus> moves = new ArrayList<>();
    Instant deadline = Instant.now().plus(LIMIT);
    Child program = command.start().closeInput();
    while (program.isAlive() && Instant.now().isBefore(deadline)) {
      Thread.sleep(REST.toMillis());
      for (String job : mover.jobs()) {
        try {
          if (!earlier.contains(job)) {
            moves.add(mover.move(job, ""));
          }
        } catch (RefusedException e) {
          assertThat(mover.jobs()).as(e.getMessage()).doesNotContain(job);
        }
      }
    }
    Result result = program.await().succeeded();
    long devicesMoved = result.err().lines().filter(l -> l.contains("moved a device")).count();
    List<String> failures =
        moves.stream().map(MoveStatus::getReason).filter(reason -> !reason.isEmpty()).toList();
    System.out.printf(
        "%d moves, of %d devices in use; failed: %s%n", moves.size(), devicesMoved, failures);
    assertThat(devicesMoved).as(result.err()).isGreaterThan(1);
    assertThat(failures)
        .allMatch(
            reason ->
                reason.matches(
                    ".*(has ended|global variables|the driver picked|worker crashed).*"));
    return result;
  }
}
