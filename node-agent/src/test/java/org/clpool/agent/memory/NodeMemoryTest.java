package org.clpool.agent.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.clpool.agent.memory.Simulation.CARD;
import static org.clpool.agent.memory.Simulation.MIB;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.clpool.agent.memory.Simulation.Program;
import org.clpool.proto.DeviceMemory;
import org.clpool.proto.DeviceSwap;
import org.clpool.proto.Priority;
import org.clpool.proto.RoomOrder;
import org.clpool.proto.RoomReport;
import org.clpool.proto.RoomRequest;
import org.clpool.proto.Usage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Whose memory is on a card of 512 MiB. The simulation checks the bounds of card and RAM itself.
 */
class NodeMemoryTest {
  private static final long AMPLE = 64 * CARD;
  private static final long MINUTE = 60_000;

  private final Simulation card = new Simulation(1, AMPLE);

  static LongStream seeds() {
    return LongStream.range(0, Long.getLong("clpool.seeds", 25));
  }

  @Test
  void programsThatFitNeverSwapAndSeldomAsk() {
    Program large = card.start("a", 7, 64);
    Program small = card.start("b", LongStream.range(0, 500).map(i -> 4096).toArray());

    card.run(10_000);

    assertThat(List.of(large.state.getOutBytes(), small.state.getOutBytes())).containsOnly(0L);
    assertThat(large.requests).isEqualTo(7);
    assertThat(small.requests).isEqualTo(1);
  }

  @Test
  void spareRoomGoesBeforeAnythingIsSwappedOrRefused() {
    Simulation unswapped = new Simulation(1, 0);
    unswapped.start("a", 1, 1);
    unswapped.run(100);
    Program filler = unswapped.start("b", 7, 73);

    unswapped.run(5000);

    assertThat(filler.refusals).isEmpty();
    assertThat(filler.onCard()).isEqualTo(511 * MIB);
  }

  @ParameterizedTest
  @ValueSource(longs = {MIB / 2, 2 * MIB, 8 * MIB})
  void swappingCostsLittleHoweverSlowItIs(long bytesPerMilli) {
    card.copyBytesPerMilli = bytesPerMilli;
    List<Program> all = Stream.of("a", "b", "c").map(name -> card.start(name, 5, 64)).toList();

    card.run(3 * MINUTE);

    assertThat(all).allSatisfy(p -> assertThat(p.done * 10).isBetween(48_000L, 70_000L));
  }

  @Test
  void tenantsGetTheCardByWeightHoweverManyProgramsTheyHave() {
    card.copyBytesPerMilli = 8 * MIB;
    card.share("heavy", 3, Priority.PRIORITY_NORMAL);
    Program heavy = card.start("heavy", 5, 64);
    List<Program> many = Stream.generate(() -> card.start("many", 5, 64)).limit(4).toList();

    card.run(3 * MINUTE);

    double others = many.stream().mapToLong(p -> p.done).sum();
    assertThat(heavy.done / (heavy.done + others)).isBetween(0.70, 0.80);
    assertThat(many).allSatisfy(p -> assertThat(p.done / others).isBetween(0.2, 0.3));
  }

  @Test
  void aLowPriorityGetsLittleButIsNotStarved() {
    card.copyBytesPerMilli = 8 * MIB;
    card.share("low", 1, Priority.PRIORITY_LOW);
    Program low = card.start("low", 5, 64);
    Program normal = card.start("normal", 5, 64);

    card.run(2 * MINUTE);

    assertThat(low.done / (double) normal.done).isBetween(0.05, 0.2);
  }

  @Test
  void theIdleGoBeforeTheBusy() {
    Program busy = card.start("a", 4, 64);
    Program idle = card.start("b", 3, 64);
    idle.commandsLeft = 3;
    card.run(1000);
    Program newcomer = card.start("c", 3, 64);

    card.run(5000);

    assertThat(busy.state.getOutBytes()).isZero();
    assertThat(idle.state.getOutBytes()).isEqualTo(128 * MIB);
    assertThat(newcomer.longestWaitMillis).isLessThan(200);
  }

  @Test
  void aSmallProgramDoesNotWaitForTheLargeOnesTurns() {
    card.start("a", 5, 64);
    card.start("b", 5, 64);
    card.run(20_000);
    Program small = card.start("c", 4, 8);
    small.pauseMillis = 20;

    card.run(MINUTE);

    assertThat(small.longestWaitMillis).isLessThan(1000);
  }

  @Test
  void aHighPrioritysMemoryStaysAndOthersLiveInTheRest() {
    card.share("high", 1, Priority.PRIORITY_HIGH);
    Program high = card.start("high", 5, 64);
    high.commandsLeft = 5;
    card.run(1000);
    Program beside = card.start("a", 5, 64);
    beside.commandsLeft = 50;
    Program tooLarge = card.start("b", 1, 256);
    tooLarge.commandsLeft = 1;

    card.runUntil(beside::isDone, MINUTE);

    assertThat(high.state.getOutBytes()).isZero();
    assertThat(beside.refusals).isEmpty();
    assertThat(card.node.obtainable().get(0).getBytes()).isEqualTo(192 * MIB);
    card.runUntil(tooLarge::isDone, 3 * MINUTE);
    assertThat(tooLarge.refusals).singleElement().asString().contains("high priority");
  }

  @Test
  void aHighPriorityDoesNotWaitForATurn() {
    card.share("high", 1, Priority.PRIORITY_HIGH);
    card.start("a", 7, 64);
    card.start("b", 7, 64);
    card.run(20_000);
    Program high = card.start("high", 3, 64);

    card.run(20_000);

    assertThat(high.longestWaitMillis).isLessThan(300);
    assertThat(high.state.getOutBytes()).isZero();
  }

  @Test
  void aStoppedWorkerDelaysOthersForABoundedTimeAndLosesNothing() {
    Program stopped = card.start("a", 7, 64);
    card.run(1000);
    stopped.stopped = true;
    Program cramped = card.start("b", 3, 32);
    cramped.commandsLeft = 30;
    Program tooLarge = card.start("c", 1, 128);
    tooLarge.commandsLeft = 1;

    card.runUntil(() -> cramped.isDone() && tooLarge.isDone(), 20_000);
    card.run(5 * MINUTE);

    assertThat(cramped.refusals).isEmpty();
    assertThat(tooLarge.refusals).singleElement().asString().contains("does not answer");
    assertThat(stopped.unreadOrders()).isLessThan(10);
    stopped.stopped = false;
    stopped.commandsLeft = 100;
    card.runUntil(stopped::isDone, 5000);
    assertThat(stopped.refusals).isEmpty();
  }

  @Test
  void onlyNewMemoryGivesUpWaitingForALongKernel() {
    Program hog = card.start("a", 1, 400);
    hog.commandMillis = 30_000;
    card.run(100);
    Program other = card.start("b", 1, 400);
    other.commandsLeft = 1;

    card.runUntil(other::isDone, 32_000);
    assertThat(other.refusals).isEmpty();

    hog.commandMillis = 4 * MINUTE;
    card.runUntil(() -> hog.onCard() > 0 && other.onCard() == 0, MINUTE);
    card.run(1000);
    other.commandsLeft = 1;
    card.runUntil(other::isDone, 5 * MINUTE);
    assertThat(other.refusals).isEmpty();

    card.runUntil(() -> hog.onCard() > 0 && other.onCard() == 0, MINUTE);
    card.run(1000);
    Program newcomer = card.start("c", 1, 400);
    newcomer.commandsLeft = 1;
    card.runUntil(newcomer::isDone, 3 * MINUTE);
    assertThat(newcomer.refusals).singleElement().asString().contains("do not let go");
  }

  @Test
  void aloneAProgramGetsWhatTheDriverGives() {
    card.outsideBytes = 100 * MIB;
    Program greedy = card.start("a", 9, 64);
    greedy.commandsLeft = 9;

    card.runUntil(greedy::isDone, 5000);

    assertThat(greedy.refusals).hasSize(3);
    assertThat(greedy.state.getOutBytes()).isZero();
  }

  @Test
  void anotherProgramsContextCostsOnlySwapping() {
    Program idle = card.start("a", 1, 64);
    idle.commandsLeft = 1;
    card.run(1000);
    card.outsideBytes = 100 * MIB;
    Program large = card.start("b", 7, 64);
    large.commandsLeft = 14;

    card.runUntil(large::isDone, MINUTE);

    assertThat(large.refusals).isEmpty();
  }

  @Test
  void pastTheBoundOnlyNewMemoryIsRefused() {
    Simulation tight = new Simulation(1, 256 * MIB);
    Program first = tight.start("a", 5, 64);
    Program second = tight.start("b", 5, 64);
    tight.run(10_000);
    Program third = tight.start("c", 1, 64);
    third.commandsLeft = 1;

    tight.run(MINUTE);

    assertThat(third.refusals).singleElement().asString().contains("--swap");
    assertThat(List.of(first, second)).allMatch(p -> p.refusals.isEmpty() && p.done > 2000);
    assertThat(tight.node.obtainable().get(0).getBytes()).isZero();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void memoryThatCannotLeaveDisplacesNobodyForGood(int newcomers) {
    Program first = card.start("a", 5, 64);
    first.commands = () -> new int[] {0, 1, 2, 3, 4};
    first.commandsLeft = 1;
    card.start("b", 3, 64).commandsLeft = 3;
    card.run(1000);
    List<Program> late = Stream.generate(() -> card.start("c", 5, 64)).limit(newcomers).toList();
    for (Program program : late) {
      program.fixed = true;
      program.commandsLeft = 5;
    }
    card.runUntil(() -> late.stream().allMatch(Program::isDone), MINUTE);
    first.commandsLeft = 1;

    card.runUntil(first::isDone, MINUTE);

    assertThat(first.refusals).isEmpty();
    assertThat(late.stream().mapToLong(Program::onCard).sum()).isEqualTo(192 * MIB);
    assertThat(late.stream().flatMap(program -> program.refusals.stream()))
        .isNotEmpty()
        .allMatch(why -> why.contains("shared virtual memory"));
  }

  @Test
  void aTenantThatFloodsLeavesRamForAnother() {
    Simulation flooded = new Simulation(1, 2 * CARD);
    List<Program> flood = Stream.generate(() -> flooded.start("a", 5, 64)).limit(10).toList();
    flooded.run(5000);
    Program other = flooded.start("b", 5, 64);

    flooded.run(MINUTE / 2);

    assertThat(flood).anyMatch(p -> !p.refusals.isEmpty());
    assertThat(other.refusals).isEmpty();
    assertThat(other.done * 10).isGreaterThan(10_000);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void allEndRightWhateverComesAndGoes(long seed) {
    Simulation node = new Simulation(seed, AMPLE);
    node.outsideBytes = node.random.nextInt(3) * 50L * MIB;
    node.copyBytesPerMilli = 4 * MIB;
    for (int i = 0; i < 8; i++) {
      long[] sizes = node.random.longs(1 + node.random.nextInt(6), 1, 64 * MIB).toArray();
      Program program = node.start("t" + node.random.nextInt(4), sizes);
      program.useUpTo(sizes.length);
      program.commandsLeft = 1 + node.random.nextInt(200);
      program.commandMillis = node.random.nextInt(60);
      program.pauseMillis = node.random.nextBoolean() ? 0 : node.random.nextInt(100);
      program.exitsWhenDone = true;
      node.share(
          "t" + node.random.nextInt(4), 1 + node.random.nextInt(3), Priority.forNumber(i % 3));
      node.run(node.random.nextInt(500));
    }
    Program killed = node.programs.get(node.random.nextInt(8));
    killed.commandsLeft = 0;
    killed.exit();

    node.runUntil(() -> node.programs.stream().allMatch(Program::isDone), 2 * MINUTE);

    assertThat(node.programs).allSatisfy(p -> assertThat(p.refusals).isEmpty());
    assertThat(node.node.obtainable().get(0).getBytes()).isEqualTo(CARD);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void memoryThatWasGrantedCanAlwaysComeBack(long seed) {
    Simulation node = new Simulation(seed, (128 + seed * 16 % 512) * MIB);
    node.outsideBytes = seed % 2 * 50 * MIB;
    node.copyBytesPerMilli = 4 * MIB;
    for (int i = 0; i < 6; i++) {
      long[] sizes = node.random.longs(2 + node.random.nextInt(6), MIB, 64 * MIB).toArray();
      Program program = node.start("t" + i, sizes);
      program.commandsLeft = sizes.length;
      node.runUntil(program::isDone, MINUTE);
      if (!program.refusals.isEmpty()) {
        program.exit();
        node.programs.remove(program);
      }
      program.useUpTo(sizes.length);
    }
    node.programs.forEach(program -> program.commandsLeft = 200);

    node.runUntil(() -> node.programs.stream().allMatch(Program::isDone), 2 * MINUTE);

    assertThat(node.programs).allSatisfy(p -> assertThat(p.refusals).isEmpty());
  }

  @Test
  void aWorkerThatSaysAnythingGetsNoMoreThanTheCard() {
    List<RoomOrder> orders = new ArrayList<>();
    NodeMemory.Account liar = card.node.open("liar", Map.of(0, 0), orders::add);
    Usage boast = Usage.newBuilder().addMemory(DeviceMemory.newBuilder().setBytes(AMPLE)).build();
    long[] odd = {-1, 0, 1, 64 * MIB, Long.MAX_VALUE, Long.MIN_VALUE};
    for (int i = 0; i < 5000; i++) {
      long[] n = card.random.ints(8, 0, odd.length).mapToLong(k -> odd[k]).toArray();
      liar.hear(
          RoomReport.newBuilder()
              .setDevice(card.random.nextInt(2))
              .setSeen(n[0])
              .setReleasedBytes(n[1])
              .setSwappedBytes(n[2])
              .setLeavingBytes(n[3])
              .setFixedBytes(n[4])
              .setCopyNs(n[5])
              .setRequest(RoomRequest.newBuilder().setBytes(n[6]).setCommandBytes(n[7]))
              .build());
      card.run(5);
      long shown = liar.reconcile(boast).getMemory(0).getBytes();
      long swapped = liar.swap().stream().mapToLong(DeviceSwap::getHeldBytes).sum();
      assertThat(liar.swap().isEmpty() ? 0 : shown - swapped).isBetween(0L, CARD);
      assertThat(card.node.obtainable().get(0).getBytes()).isBetween(0L, CARD);
    }
    liar.close();

    assertThat(orders).allMatch(order -> order.getAnswer().getGrantedBytes() <= CARD);
    assertThat(liar.reconcile(boast).getMemory(0).getBytes()).isZero();
  }
}
