package org.clpool.worker;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.clpool.worker.TestShim.launching;
import static org.clpool.worker.TestShim.range;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.clpool.proto.Command;
import org.clpool.proto.Done;
import org.clpool.proto.Fill;
import org.clpool.proto.Turn;
import org.clpool.proto.TurnRequest;
import org.clpool.worker.engine.device.PayloadPath;
import org.clpool.worker.engine.turn.Tempo;
import org.clpool.worker.os.Threads;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The gate on a real driver, with the test in the scheduler's place. */
class TurnTest {
  private static final int ITEMS = 1 << 14;
  private static final String COUNT =
      "kernel void count(volatile global uint *a, uint n) {"
          + " size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);"
          + " for (uint k = 0; k < n; k++) a[i] += get_num_groups(0); }";
  private static final String TALLY =
      "kernel void tally(volatile global uint *a, uint n) { while (n--) a[1]++; a[0]++; }";

  private TestNode node = new TestNode(PayloadPath.AUTO);
  private TestShim shim = new TestShim(node);
  private final AtomicInteger turns = new AtomicInteger();

  TurnTest() throws IOException {}

  @AfterEach
  void end() {
    node.close();
  }

  @Test
  void aStandingGrantCostsNoMessageAndARecallEndsIt() throws Exception {
    long program = shim.program(TestShim.ADD);
    long buffer = shim.createBuffer(4);
    for (int i = 0; i < 20; i++) {
      shim.succeed(launching(program, buffer, 1));
    }
    assertThat(node.turnRequests).isEmpty();
    assertThat(node.session.usage().getWork(0).getStandingNs()).isPositive();

    tell(Turn.newBuilder().setRecall(true));
    assertThat(nextRequest().getWants()).isFalse();
    long held = shim.submit(launching(program, buffer, 100).setQueue(shim.createQueue()));
    assertThat(nextRequest().getWants()).isTrue();
    assertThat(shim.firstWord(buffer)).as("a read needs no turn").isEqualTo(20);

    tell(Turn.newBuilder().setNanos(SECONDS.toNanos(100)));
    TestShim.assertWell(shim.await(held));
    assertThat(shim.firstWord(buffer)).isEqualTo(120);
    assertThat(nextRequest().getWants()).as("an unused turn goes back").isFalse();
  }

  @Test
  void aRecallFindsLittleOfALongStreamInTheDriver() throws Exception {
    int each = stepsThatTake(MILLISECONDS.toNanos(2));
    long program = shim.program(TALLY);
    long buffer = shim.createBuffer(8);
    long other = shim.createQueue();
    long first = shim.submit(launching(program, buffer, each).setReport(true));
    for (int i = 1; i < 800; i++) {
      shim.submit(launching(program, buffer, each));
    }
    shim.await(first);
    tell(Turn.newBuilder().setRecall(true));
    nextRequest();
    long read = shim.submit(TestShim.reading(range(buffer, 0, 4)).setQueue(other));
    int ended = ByteBuffer.wrap(shim.bytesOf(read)).order(ByteOrder.LITTLE_ENDIAN).getInt();
    assertThat(ended).isLessThan(400);
  }

  @Test
  void aLongLaunchTakesManyTurnsAndIsOneCommand() throws Exception {
    long program = shim.program(COUNT);
    long buffer = shim.createBuffer(4 * ITEMS);
    grantOnePieceAtATime();
    int each = 20_000;
    int steps = 0;
    // It runs whole until its sliced form is built, and for as long as it is too short to slice.
    for (int launches = 0; turns.getAndSet(0) < 4; launches++) {
      assertThat(launches).isLessThan(100);
      long before = System.nanoTime();
      Done done = shim.run(wide(program, buffer, each).setProfile(true));
      TestShim.assertWell(done);
      assertThat(new long[] {before, done.getStartNs(), done.getEndNs(), System.nanoTime()})
          .isSorted();
      steps += each;
      if (done.getEndNs() - done.getStartNs() < 2 * Tempo.PROCESSOR.turnNanos()) {
        each *= 2;
      }
    }
    IntBuffer words =
        ByteBuffer.wrap(shim.read(range(buffer, 0, 4 * ITEMS)))
            .order(ByteOrder.LITTLE_ENDIAN)
            .asIntBuffer();
    while (words.hasRemaining()) {
      assertThat(words.get()).isEqualTo(steps * (ITEMS / 2));
    }
  }

  @Test
  void theTimeLimitCountsAllSlicesAndNoWaits() throws Exception {
    // Fills the driver's cache, as its compiling would count.
    shim.succeed(launching(shim.program(COUNT), shim.createBuffer(4), 1));
    node.close();
    node = new TestNode(PayloadPath.AUTO, assignment -> assignment.setKernelTimeLimitMs(1000));
    shim = new TestShim(node);
    long program = shim.program(COUNT);
    long buffer = shim.createBuffer(4 * ITEMS);
    tell(Turn.newBuilder().setRecall(true));
    nextRequest();
    long kept = shim.submit(launching(program, buffer, 1).setReport(true));
    nextRequest();
    Thread.sleep(1300);
    tell(Turn.newBuilder().setNanos(1));
    TestShim.assertWell(shim.await(kept));

    grantOnePieceAtATime();
    assertThatIOException()
        .isThrownBy(
            () -> {
              // No fixed amount of work outlasts the limit on every processor.
              for (int each = 100_000; each > 0; each *= 2) {
                turns.set(0);
                shim.succeed(wide(program, buffer, each));
              }
            })
        .withMessageContaining("limit of 1000 ms");
    assertThat(turns).as("slices of the last launch").hasValueGreaterThan(3);
  }

  @Test
  void aKernelThatWaitsForAnotherQueueEndsAfterItsTurn() throws Exception {
    long program =
        shim.program(
            "kernel void await(volatile global uint *a, uint n) { a[1] = 1; while (!a[0]) {} }");
    long buffer = shim.createBuffer(8);
    long other = shim.createQueue();
    grantOnePieceAtATime();
    long waiting = shim.submit(launching(program, buffer, 0).setReport(true));
    while (shim.bytesOf(shim.submit(TestShim.reading(range(buffer, 4, 4)).setQueue(other)))[0]
        == 0) {
      Thread.sleep(10);
    }
    shim.succeed(filling(buffer).setQueue(other));
    TestShim.assertWell(shim.await(waiting));
  }

  /** Of {@link #TALLY}. It times a program of its own, so the gate learns nothing of another. */
  private int stepsThatTake(long nanos) throws IOException {
    int steps = 5_000_000;
    long program = shim.program(TALLY);
    long buffer = shim.createBuffer(8);
    long least = Long.MAX_VALUE;
    for (int i = 0; i < 8; i++) {
      Done done = shim.run(launching(program, buffer, steps).setProfile(true));
      TestShim.assertWell(done);
      least = Math.min(least, done.getEndNs() - done.getStartNs());
    }
    return Math.toIntExact(steps * nanos / least);
  }

  private static Command.Builder wide(long program, long buffer, int number) {
    Command.Builder command = launching(program, buffer, number);
    command.getLaunchBuilder().setGlobalSize(0, ITEMS).addLocalSize(2);
    return command;
  }

  private static Command.Builder filling(long buffer) {
    ByteString ones = ByteString.copyFrom(new byte[] {1});
    return Command.newBuilder()
        .setFill(Fill.newBuilder().setTarget(range(buffer, 0, 4)).setPattern(ones));
  }

  private void grantOnePieceAtATime() {
    tell(Turn.newBuilder().setRecall(true));
    TestNode served = node;
    Threads.run(
        () -> {
          try {
            while (!served.ended.isDone()) {
              TurnRequest request = served.turnRequests.poll(100, MILLISECONDS);
              if (request != null && request.getWants()) {
                turns.incrementAndGet();
                tell(Turn.newBuilder().setNanos(1));
              }
            }
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
          }
        });
  }

  private void tell(Turn.Builder turn) {
    node.session.take(turn.setDevice(node.device).build());
  }

  private TurnRequest nextRequest() throws InterruptedException {
    return Objects.requireNonNull(node.turnRequests.poll(60, SECONDS), "the worker asks nothing");
  }
}
