package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.clpool.proto.MoveStatus;
import org.clpool.system.api.Programs;
import org.clpool.system.api.StrictCard;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Mover;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A tenant floods a node, and the tenant "default" beside it still gets its share. */
final class NeighboursLong {
  private static final int LOOPS = 20;
  private static final int KERNELS_COUNTED = 600;

  /** Half is its share. The rest of the margin is for the kernels that straddle a count. */
  private static final double LEAST_PART = 0.4;

  @RegisterExtension final Lab lab = new Lab();
  private Pool pool;
  private String flooder = "";

  @BeforeEach
  void startBroker() {
    pool = new Pool(lab, lab.broker().start());
    flooder = pool.tokenOf("flooder");
  }

  @Test
  void launchesFromAllTheSessionsThatItCanGet() throws IOException {
    StrictCard.withOneEngine(lab, pool.agent("card")).args("--max-sessions", 9).start();
    List<Sharer> flood = new ArrayList<>();
    Command launches = pool.guestOf(flooder, Programs.get(lab, "sharer"), "stream", 4 * LOOPS);
    while (flood.size() < 8) {
      flood.add(new Sharer(launches.start()));
    }
    assertThat(launches.run().err()).contains("keeps its last ones for others");

    Sharer victim = sharer();
    flood.forEach(Sharer::ask);
    victim.tally();
    flood.forEach(Sharer::answer);
    long own = victim.awaitKernels(KERNELS_COUNTED);
    flood.forEach(Sharer::ask);
    long others = 4 * flood.stream().mapToLong(Sharer::answer).sum();

    double part = (double) own / (own + others);
    System.out.printf("beside 8 programs of one tenant, another did %.2f of the work%n", part);
    assertThat(part).isGreaterThan(LEAST_PART);
    victim.finish();
    flood.forEach(Sharer::finish);
  }

  @Test
  void memoryOnACard() {
    StrictCard.in(lab, pool.agent("card"))
        .args("--swap", "256M")
        .env("POCL_STRICT_MEMORY_MIB", 64)
        .env("POCL_STRICT_CONTEXT_MIB", 2)
        .start();
    Command hoard = pool.guestOf(flooder, Programs.get(lab, "sweeper"));
    hoard.args("exhaust", 0, "pause", "full", "check", 0);
    List<Child> flood =
        Stream.generate(() -> hoard.start().awaitOutput("checkpoint full")).limit(4).toList();
    assertThat(flood.get(3).err()).contains("--swap");

    Command half = pool.guest(Programs.get(lab, "sweeper"), "take", 32, "sweep", 3, "check", 0);
    assertThat(half.run().succeeded().out()).contains("32 MiB are right");
    flood.forEach(program -> program.closeInput().await().succeeded());
  }

  @Test
  void memoryOfTheNode() {
    pool.agent("node").args("--tenant-ram", "700M").start();
    Puppet victim = new Puppet(pool.guest(Puppet.program(lab))).does("fill 0 300");

    List<Child> flood = Stream.generate(() -> hog().send("fill 0 300\n")).limit(3).toList();

    Await.until(
        "it loses a worker",
        () -> flood.stream().anyMatch(hog -> hog.err().contains("--tenant-ram")));
    victim.does("step 0").does("fill 0 100").exits();
  }

  @Test
  void processes() {
    int perWorker = 30 + Runtime.getRuntime().availableProcessors();
    Server agent = pool.agent("node").args("--tenant-processes", 2 * perWorker).start();
    Puppet victim = new Puppet(pool.guest(Puppet.program(lab)));

    Stream.generate(this::hog).limit(6).forEach(hog -> hog.send("stream 0 1\n"));

    agent.process().awaitOutput("(--tenant-processes)");
    victim.does("stream 0 3").exits();
    new Puppet(pool.guest(Puppet.program(lab))).does("step 0").exits();
    assertThat(agent.process().err()).doesNotContain("of tenant default");
  }

  /** Each job sees both cards and takes its first, so the third program meets the first. */
  @Test
  void aRivalIsMovedToACardThatFallsIdle() throws IOException {
    StrictCard.withOneEngine(lab, pool.agent("cards")).env("POCL_STRICT_CARDS", "0 1").start();
    Mover mover = new Mover(pool.broker());
    Sharer first = sharer();
    Sharer leaver = sharer();
    Sharer third = sharer();

    leaver.finish();

    Await.until(
        "a job has moved",
        () ->
            mover.status().getMovesList().stream()
                .anyMatch(m -> m.getState() == MoveStatus.State.STATE_DONE));
    assertThat(mover.status().getMovesList())
        .map(MoveStatus::getCause)
        .containsExactly("cards/0 was contended, and cards/1 idle");
    Await.until(
        "each card holds one program",
        () -> mover.status().getDevicesList().stream().allMatch(d -> d.getMemoryUsedBytes() > 0));
    first.finish();
    third.finish();
  }

  private Sharer sharer() {
    return new Sharer(pool.guest(Programs.get(lab, "sharer"), "stream", LOOPS).start());
  }

  private Child hog() {
    return pool.guestOf(flooder, Puppet.program(lab)).start();
  }
}
