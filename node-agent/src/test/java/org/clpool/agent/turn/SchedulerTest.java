package org.clpool.agent.turn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.clpool.agent.turn.Simulation.MS;
import static org.clpool.proto.Priority.PRIORITY_HIGH;
import static org.clpool.proto.Priority.PRIORITY_LOW;
import static org.clpool.proto.Priority.PRIORITY_NORMAL;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.clpool.agent.turn.Simulation.Program;
import org.clpool.proto.DeviceWork;
import org.clpool.proto.TurnRequest;
import org.clpool.worker.engine.turn.Tempo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SchedulerTest {
  private final Simulation card = new Simulation(1, Tempo.CARD, false);

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5, 6, 7, 8})
  void dividesByWeightAndThenEquallyAmongJobs(long seed) {
    Random random = new Random(seed * 7919);
    Simulation device = new Simulation(seed, Tempo.CARD, seed % 2 == 0);
    record Job(List<Program> processes, double claim) {}
    List<Job> jobs = new ArrayList<>();
    double weights = 0;
    for (int tenant = 2 + random.nextInt(2); tenant > 0; tenant--) {
      int weight = 1 + random.nextInt(5);
      int count = 1 + random.nextInt(3);
      weights += weight;
      device.share("t" + tenant, weight, PRIORITY_NORMAL);
      for (int job = 0; job < count; job++) {
        List<Program> processes = new ArrayList<>();
        for (int process = random.nextInt(3); process >= 0; process--) {
          device.run(random.nextInt(200) + 1);
          processes.add(device.start("t" + tenant, tenant + "." + job, 1 + random.nextInt(5)));
        }
        jobs.add(new Job(processes, (double) weight / count));
      }
    }
    device.run(6000);
    for (Job job : jobs) {
      assertThat(job.processes().stream().mapToDouble(process -> process.part).sum())
          .isCloseTo(job.claim() / weights, within(0.03));
    }
  }

  @Test
  void aJobAloneHearsNothingAndIsCountedBusy() {
    Program first = card.start("a", "job", 50);
    Program second = card.start("a", "job", 50);
    card.run(5000);
    assertThat(first.messages + second.messages).isZero();
    assertThat(first.party.busyNanos + second.party.busyNanos).isBetween(4900 * MS, 5000 * MS);
  }

  @Test
  void timeThatNobodyWantedIsNotHeldAgainstItsUser() {
    Program early = card.start("a", "early", 4);
    Program late = card.start("b", "late", 4);
    late.pauseNanos = 5000 * MS;
    card.run(4900);
    assertThat(early.part).isGreaterThan(0.97);
    late.pauseNanos = 0;
    card.run(150);
    card.run(500);
    assertThat(early.part).isCloseTo(0.5, within(0.06));
  }

  @Test
  void aJobIsAloneAgainWhenTheOthersHaveEndedOrLongRested() {
    Program stays = card.start("a", "stays", 4);
    Program ends = card.start("b", "ends", 4);
    Program rests = card.start("c", "rests", 4);
    rests.pauseNanos = 60_000 * MS;
    card.run(100);
    card.kill(ends);
    card.run(5000);
    assertThat(stays.isStanding()).isFalse();
    card.run(7000);
    assertThat(stays.isStanding()).isTrue();
    card.share("c", 1, PRIORITY_HIGH);
    card.run(100);
    assertThat(stays.isStanding()).as("beside a higher priority").isFalse();
    card.kill(rests);
    card.run(100);
    assertThat(stays.isStanding()).isTrue();
  }

  @Test
  void turnsAreCoarseOnlyWhileAllOthersHaveLongWaitedForMemory() {
    Program runs = card.start("a", "runs", 4);
    Program swapped = card.start("b", "swapped", 4);
    swapped.pauseNanos = 2000 * MS;
    card.run(100);
    card.scheduler.lacksRoom(swapped.party, true);
    card.run(90);
    assertThat(runs.isCoarse).as("after a brief wait").isFalse();
    card.run(100);
    assertThat(runs.isCoarse).isTrue();

    card.share("b", 1, PRIORITY_HIGH);
    card.run(150);
    assertThat(runs.isCoarse).as("beside a higher priority").isFalse();
    card.share("b", 1, PRIORITY_NORMAL);
    Program detector = card.start("c", "detector", 1);
    detector.pauseNanos = 1000 * MS;
    card.run(300);
    assertThat(runs.isCoarse).as("beside one that does not wait").isFalse();
    card.kill(detector);
    card.run(150);
    assertThat(runs.isCoarse).isTrue();

    card.run(1500);
    assertThat(runs.isCoarse).as("once another of its queues has worked").isFalse();
  }

  /** The newcomer's load fits beside the holder's, so nothing else would recall the turn. */
  @Test
  void aCoarseTurnEndsAsSoonAsAnotherJobWantsTheDevice() {
    Program runs = startCoarse(50);
    card.share("c", 1, PRIORITY_HIGH);
    card.start("c", "detector", 1).loadPercent = 10;
    card.run(1);
    assertThat(runs.isCoarse).isFalse();
  }

  @Test
  void aCoarseTurnEndsWhenAWaitingJobGetsAHigherPriority() {
    Program runs = startCoarse(100);
    card.share("b", 1, PRIORITY_HIGH);
    assertThat(runs.isCoarse).isFalse();
  }

  /** Returns a program whose coarse turn has just begun. */
  private Program startCoarse(int loadPercent) {
    Program runs = card.start("a", "runs", 4);
    runs.loadPercent = loadPercent;
    Program swapped = card.start("b", "swapped", 4);
    swapped.pauseNanos = 2000 * MS;
    card.run(100);
    card.scheduler.lacksRoom(swapped.party, true);
    for (int millis = 0; millis < 200 && !runs.isCoarse; millis++) {
      card.run(1);
    }
    assertThat(runs.isCoarse).isTrue();
    return runs;
  }

  @Test
  void changesTakeEffectOnRunningJobsAndStarveNobody() {
    Program a = card.start("a", "a", 4);
    Program b = card.start("b", "b", 4);
    Program c = card.start("c", "c", 4);
    card.share("a", 2, PRIORITY_NORMAL);
    card.run(2000);
    assertThat(a.part).isCloseTo(0.5, within(0.03));

    card.share("a", 1000, PRIORITY_NORMAL);
    card.share("b", 1, PRIORITY_HIGH);
    card.share("c", 1, PRIORITY_LOW);
    card.run(8000);
    assertThat(b.part).isGreaterThan(0.9);
    assertThat(a.part).isBetween(0.03, 0.07);
    assertThat(c.part).isBetween(0.001, 0.01);
    assertThat(c.longestWaitNanos).isLessThan(Scheduler.HUNGER_NANOS + 300 * MS);
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4})
  void anArrivalWaitsForOneSliceOnly(long seed) {
    Simulation device = new Simulation(seed, Tempo.CARD, false);
    device.share("guard", 1, seed % 2 == 0 ? PRIORITY_HIGH : PRIORITY_NORMAL);
    Program first = device.start("a", "a", 4);
    Program second = device.start("b", "b", 4);
    Program detector = device.start("guard", "guard", 1);
    detector.pauseNanos = 20 * MS;
    device.run(500);
    device.run(4000);
    assertThat(detector.longestWaitNanos).isLessThan(7 * MS);
    assertThat(first.part + second.part).isGreaterThan(0.9);
    assertThat(first.part).isCloseTo(second.part, within(0.03));
  }

  @Test
  void aProgramThatWaitsForEachLaunchGetsItsHalfOfTheTime() {
    card.start("a", "batch", 4);
    Program waiter = card.start("b", "waiter", 2);
    waiter.pauseNanos = MS / 4;
    card.run(4000);
    assertThat(waiter.part).isGreaterThan(0.42);
  }

  @Test
  void aTenantPaysForTheLaunchesOfProgramsThatHaveEnded() {
    Program steady = card.start("b", "steady", 4);
    double parts = 0;
    int steps = 0;
    for (int job = 0; job < 30; job++) {
      Program once = card.start("a", "once" + job, 400);
      once.pauseNanos = 60_000 * MS;
      for (boolean hasRun = false; !hasRun || once.part > 0; steps++) {
        card.run(10);
        hasRun |= once.part > 0;
        parts += steady.part;
      }
      card.kill(once);
    }
    assertThat(parts / steps).isCloseTo(0.5, within(0.06));
  }

  @Test
  void wholeLaunchesAreChargedAfterwards() {
    Program whole = card.start("a", "whole", 400);
    Program sliced = card.start("b", "sliced", 4);
    card.run(20_000);
    assertThat(whole.part).isCloseTo(0.5, within(0.04));
    assertThat(whole.party.busyNanos).isCloseTo(10_000 * MS, within(800 * MS));
    assertThat(sliced.party.waitingNanos).isCloseTo(10_000 * MS, within(800 * MS));

    card.kill(sliced);
    card.share("a", 3, PRIORITY_NORMAL);
    card.start("c", "also whole", 400);
    card.run(30_000);
    assertThat(whole.part).isCloseTo(0.75, within(0.04));
  }

  @Test
  void shortWorkGoesToADriverThatInterleavesItWithAWholeLaunch() {
    Simulation device = new Simulation(1, Tempo.CARD, true);
    Program whole = device.start("a", "whole", 2000);
    Program sliced = device.start("b", "sliced", 4);
    device.run(20_000);
    assertThat(sliced.longestWaitNanos).isLessThan(60 * MS);
    assertThat(whole.part).isCloseTo(0.5, within(0.04));
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 100})
  void aStoppedWorkerDelaysOthersBriefly(int kernelMillis) {
    card.share("a", 1, PRIORITY_HIGH);
    Program stopped = card.start("a", "stopped", 4);
    Program other = card.start("b", "other", kernelMillis);
    card.run(3000);
    stopped.stopped = true;
    card.run(1100);
    card.run(3000);
    assertThat(other.part).isGreaterThan(0.95);
    long charged = stopped.party.busyNanos;
    card.run(3000);
    assertThat(stopped.party.busyNanos).isEqualTo(charged);

    stopped.stopped = false;
    card.run(3000);
    assertThat(stopped.part).isGreaterThan(0.8);
  }

  @Test
  void programsThatLeaveRoomRunSideBySide() {
    Simulation processor = new Simulation(1, Tempo.PROCESSOR, true);
    Program wide = processor.start("a", "wide", 16);
    Program narrow = processor.start("b", "narrow", 16);
    narrow.loadPercent = 25;
    processor.run(500);
    long waited = wide.party.waitingNanos + narrow.party.waitingNanos;
    processor.run(3000);
    assertThat(wide.party.waitingNanos + narrow.party.waitingNanos).isEqualTo(waited);
  }

  @Test
  void programsThatRunSideBySideDoNotKeepAThirdOut() {
    card.start("a", "a", 3).loadPercent = 30;
    card.start("b", "b", 2).loadPercent = 30;
    Program heavy = card.start("c", "c", 4);
    card.run(4000);
    assertThat(heavy.part).isGreaterThan(0.3);
    assertThat(heavy.longestWaitNanos).isLessThan(100 * MS);
  }

  @Test
  void aWorkerThatTalksNonsenseGainsNoTime() {
    Program liar = card.start("a", "liar", 4);
    Program honest = card.start("b", "honest", 4);
    liar.loadPercent = -1;
    for (int round = 0; round < 20; round++) {
      card.scheduler.take(liar.party, DeviceWork.newBuilder().setStandingNs(-round).build());
      card.scheduler.take(liar.party, DeviceWork.newBuilder().setStandingNs(1L << 60).build());
      card.scheduler.take(liar.party, TurnRequest.newBuilder().setWants(true).build());
      card.run(100);
    }
    card.run(2000);
    assertThat(honest.part).isGreaterThan(0.46);
    assertThat(liar.party.busyNanos).isBetween(0L, 4000 * MS);
  }
}
