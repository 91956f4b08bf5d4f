package org.clpool.agent.turn;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.clpool.proto.DeviceWork;
import org.clpool.proto.Priority;
import org.clpool.proto.Share;
import org.clpool.proto.Turn;
import org.clpool.proto.TurnRequest;
import org.clpool.worker.engine.turn.Tempo;

/** A scheduler, a device and workers on one made-up clock. Kernels vary in length by a seed. */
final class Simulation {
  static final long MS = 1_000_000;
  private static final long TICK = MS / 4;
  private static final long LINGER = 2 * MS;

  final Scheduler scheduler;

  private final Tempo tempo;
  private final boolean interleaves;
  private final Random random;
  private final Map<String, Share> shares = new HashMap<>();
  private final List<Program> programs = new ArrayList<>();

  /** Those with a kernel in the driver, the first come first. */
  private final List<Program> driver = new ArrayList<>();

  private long now;

  /** A device that does not interleave runs each kernel to its end. */
  Simulation(long seed, Tempo tempo, boolean interleaves) {
    this.tempo = tempo;
    this.interleaves = interleaves;
    random = new Random(seed);
    // System.nanoTime may start anywhere.
    now = random.nextLong();
    scheduler = new Scheduler(tempo, () -> now);
  }

  void share(String tenant, int weight, Priority priority) {
    shares.put(tenant, Share.newBuilder().setWeight(weight).setPriority(priority).build());
    scheduler.reshare(this::shareOf);
  }

  /** A program that runs kernels, or slices, of about this length back to back. */
  Program start(String tenant, String job, double kernelMillis) {
    Program program = new Program(tenant, job, (long) (kernelMillis * MS));
    programs.add(program);
    return program;
  }

  void kill(Program program) {
    programs.remove(program);
    driver.remove(program);
    scheduler.leave(program.party);
  }

  /** Starts all figures anew, and runs. */
  void run(long millis) {
    for (Program program : programs) {
      program.workNanos = 0;
      program.longestWaitNanos = 0;
      program.messages = 0;
    }
    for (long ticks = millis * MS / TICK; ticks > 0; ticks--) {
      now += TICK;
      List<Program> running = interleaves || driver.isEmpty() ? driver : driver.subList(0, 1);
      for (Program program : running) {
        program.leftNanos -= TICK / running.size();
        program.workNanos += TICK / running.size();
      }
      programs.forEach(Program::step);
      if (now - scheduler.nextReviewNanos().orElse(now + 1) >= 0) {
        scheduler.review();
      }
    }
    scheduler.review();
    programs.forEach(program -> program.part = (double) program.workNanos / (millis * MS));
  }

  private Share shareOf(String tenant) {
    return shares.getOrDefault(tenant, Share.getDefaultInstance());
  }

  /** A worker with one queue, which keeps to supervision.proto unless it is stopped. */
  final class Program {
    final Party party;
    long pauseNanos;
    int loadPercent = 100;
    boolean stopped;

    /** Of the device's time in the last run. */
    double part;

    long longestWaitNanos;
    int messages;
    boolean isCoarse;

    private final long kernelNanos;
    private long workNanos;
    private long leftNanos;
    private long readyNanos = now;
    private long endedNanos = now;
    private long toldNanos = now;
    private long standingNanos;
    private long inTurnsNanos;
    private long untilNanos;
    private long lastKernelNanos;
    private boolean standing;
    private boolean granted;
    private boolean fresh;
    private boolean asking;

    private Program(String tenant, String job, long kernelNanos) {
      this.kernelNanos = kernelNanos;
      party = scheduler.join(tenant, job, shareOf(tenant), this::take);
      standing = party.state == Party.State.STANDING;
    }

    boolean isStanding() {
      return standing;
    }

    private void take(Turn.Builder turn) {
      messages++;
      isCoarse = turn.getCoarse();
      if (turn.hasRecall()) {
        granted |= standing;
        standing = false;
        untilNanos = now;
      } else {
        asking = false;
        standing = turn.hasStanding();
        granted = !standing;
        fresh = granted;
        untilNanos = now + turn.getNanos();
      }
    }

    private void step() {
      if (driver.contains(this)) {
        standingNanos += standing ? TICK : 0;
        inTurnsNanos += standing ? 0 : TICK;
        if (leftNanos <= 0) {
          driver.remove(this);
          longestWaitNanos = Math.max(longestWaitNanos, now - readyNanos - lastKernelNanos);
          endedNanos = now;
          readyNanos = now + pauseNanos;
        }
      }
      if (stopped) {
        return;
      }
      if (now - toldNanos >= 1000 * MS) {
        toldNanos = now;
        scheduler.take(
            party,
            DeviceWork.newBuilder()
                .setStandingNs(standingNanos)
                .setInTurnsNs(inTurnsNanos)
                .build());
      }
      if (driver.contains(this) || asking) {
        return;
      }
      if (now - readyNanos < 0) {
        if (granted && (pauseNanos > LINGER || now - endedNanos > LINGER)) {
          giveBack(false);
        }
      } else if (standing || fresh || (granted && now - untilNanos < 0)) {
        fresh = false;
        lastKernelNanos = (long) (kernelNanos * (0.75 + random.nextDouble() / 2));
        leftNanos = lastKernelNanos;
        driver.add(this);
      } else {
        giveBack(true);
      }
    }

    private void giveBack(boolean wants) {
      messages++;
      granted = false;
      asking = wants;
      scheduler.take(
          party,
          TurnRequest.newBuilder()
              .setWants(wants)
              .setIsLong(kernelNanos > tempo.shortNanos())
              .setLoadPercent(loadPercent)
              .build());
    }
  }
}
