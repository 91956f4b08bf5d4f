package org.clpool.worker;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.clpool.worker.TestShim.launching;
import static org.clpool.worker.TestShim.range;
import static org.clpool.worker.TestShim.reading;

import java.io.IOException;
import org.clpool.proto.Command;
import org.clpool.proto.Done;
import org.clpool.proto.Marker;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.engine.device.PayloadPath;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class QueueTest {
  private static final String SPIN =
      "kernel void spin(volatile global uint *a, uint n) { for (uint i = 0; i < n; i++) ++*a; }";

  private final TestNode node = new TestNode(PayloadPath.AUTO);
  private final TestShim shim = new TestShim(node);
  private final long buffer = shim.createBuffer(4);

  QueueTest() throws IOException {}

  @AfterEach
  void end() {
    node.close();
  }

  @Test
  void aStreamOfLaunchesRunsEachOnce() throws IOException {
    long program = shim.program(TestShim.ADD);
    for (int i = 1; i <= 3000; i++) {
      shim.submit(launching(program, buffer, i));
      if (i % 100 == 0) {
        shim.succeed(marker());
      }
    }
    assertThat(shim.firstWord(buffer)).isEqualTo(3000 * 3001 / 2);
    assertThat(node.session.usage().getLaunches()).isEqualTo(3000);
  }

  @Test
  void aStreamThatNobodyAwaitsEndsAllTheSame() throws IOException {
    long program = shim.program(TestShim.ADD);
    long other = shim.createQueue();
    for (int round = 0; round < 20; round++) {
      long last = 0;
      for (int i = 0; i < 100; i++) {
        last = shim.submit(launching(program, buffer, 1));
      }
      if (round % 2 == 0) {
        TestShim.assertWell(shim.await(last));
      } else {
        shim.succeed(launching(program, buffer, 1000).setQueue(other).addNeeds(last));
      }
    }
    assertThat(shim.firstWord(buffer)).isEqualTo(20 * 100 + 10 * 1000);
  }

  @Test
  void commandsWaitAcrossQueues() throws IOException {
    long program = shim.program(SPIN);
    long slow = shim.submit(launching(program, buffer, 20_000_000).setQueue(shim.createQueue()));
    long read = shim.submit(reading(range(buffer, 0, 4)).addNeeds(slow).setReport(true));
    assertThat(shim.bytesOf(read)).containsExactly(0x00, 0x2D, 0x31, 0x01);
  }

  @Test
  void aLongKernelAfterShortOnesHoldsUpNoOtherQueue() throws Exception {
    long program = shim.program(SPIN);
    long other = shim.createQueue();
    for (int i = 0; i < 2000; i++) {
      shim.succeed(launching(program, buffer, 1));
    }
    long slow = shim.submit(launching(program, buffer, 1_000_000_000).setProfile(true));
    Thread.sleep(1); // So that the two come in separate batches.
    Done quick = shim.run(marker().setQueue(other).setProfile(true));
    assertThat(quick.getEndNs()).isLessThan(shim.await(slow).getEndNs());
  }

  @Test
  void aFailureReachesWhatNeedsItButNotWhatOnlyFollows() throws IOException {
    long program = shim.program(TestShim.ADD);
    Command.Builder wrong = launching(program, buffer, 1);
    wrong.getLaunchBuilder().addLocalSize(1 << 20);
    long failed = shim.submit(wrong);
    long other = shim.createQueue();
    long needs = shim.submit(launching(program, buffer, 10).setQueue(other).addNeeds(failed));
    shim.succeed(launching(program, buffer, 100).setQueue(other).addAfter(failed));

    assertThat(shim.await(failed).getStatus()).isEqualTo(Cl.INVALID_WORK_GROUP_SIZE);
    assertThat(shim.await(needs).getStatus())
        .isEqualTo(Cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assertThat(shim.run(marker().addNeeds(failed)).getStatus())
        .isEqualTo(Cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assertThat(shim.firstWord(buffer)).isEqualTo(100);
  }

  @Test
  void objectsOutliveAnEarlyRelease() throws IOException {
    long program = shim.program(SPIN);
    long large = shim.createBuffer(1 << 20);
    shim.submit(launching(program, large, 5_000_000));
    long read = shim.submit(reading(range(large, 0, 4)).setReport(true));
    shim.release(large);
    shim.release(program);
    shim.release(shim.queue);
    assertThat(shim.bytesOf(read)).containsExactly(0x40, 0x4B, 0x4C, 0x00);
  }

  @Test
  void profilingTimesAreInOrderOnTheWorkersClock() throws IOException {
    long program = shim.program(SPIN);
    long before = System.nanoTime();
    long first = shim.submit(launching(program, buffer, 1_000_000).setProfile(true));
    long second = shim.submit(launching(program, buffer, 1_000_000).setProfile(true));
    Done last = shim.run(marker().setProfile(true));
    long[] times = {
      shim.link.welcome.getClockNs(),
      before,
      shim.await(first).getStartNs(),
      shim.await(first).getEndNs() - 1,
      shim.await(second).getStartNs(),
      shim.await(second).getEndNs() - 1,
      last.getStartNs(),
      last.getEndNs(),
      System.nanoTime()
    };
    assertThat(times).isSorted();
  }

  @Test
  void allThatAKernelPrintsPrecedesItsDone() throws IOException {
    long program =
        shim.program(
            "kernel void say(global uint *a, uint n) {"
                + " for (uint i = 0; i < n; i++) printf(\"caf\u00e9 %05u\\n\", i); }");
    for (int launch = 1; launch <= 3; launch++) {
      shim.succeed(launching(program, buffer, 50_000));
      assertThat(shim.output.size()).isEqualTo(launch * 50_000 * 11);
    }
    assertThat(shim.output.toString(ISO_8859_1)).endsWith("caf\u00e9 49999\n");
  }

  @Test
  void aKernelPastTheTimeLimitEndsTheSession() throws IOException {
    try (TestNode limited = new TestNode(PayloadPath.AUTO, a -> a.setKernelTimeLimitMs(20))) {
      TestShim offender = new TestShim(limited);
      offender.submit(launching(offender.program(SPIN), offender.createBuffer(4), 1_000_000_000));
      assertThat(offender.awaitFatal()).contains("limit of 20 ms");
      assertThat(limited.ended.join()).contains("limit of 20 ms");
    }
  }

  @Test
  void releasedMemoryThatACommandStillHoldsMakesRoomUnderTheLimit() throws IOException {
    try (TestNode limited =
        new TestNode(
            PayloadPath.AUTO,
            assignment -> {
              assignment.getDevicesBuilder(0).setMemoryLimitBytes(4);
              return assignment;
            })) {
      TestShim user = new TestShim(limited);
      long spin = user.program(SPIN);
      long old = user.createBuffer(4);
      user.succeed(launching(spin, old, 1));
      user.submit(launching(spin, old, 5_000_000).setQueue(user.createQueue()));
      user.release(old);
      user.succeed(launching(spin, user.createBuffer(4), 1));
      assertThat(limited.reservedBytes).hasValue(4);
    }
  }

  private static Command.Builder marker() {
    return Command.newBuilder().setMarker(Marker.getDefaultInstance());
  }
}
