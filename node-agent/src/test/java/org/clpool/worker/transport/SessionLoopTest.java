package org.clpool.worker.transport;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.clpool.worker.os.Native;
import org.junit.jupiter.api.Test;

class SessionLoopTest {
  private static final int TASKS = 5;

  private final SessionLoop loop = new SessionLoop();
  private final Semaphore started = new Semaphore(0);
  private final CompletableFuture<Throwable> end = new CompletableFuture<>();

  @Test
  void tasksThatBlockWithoutWarningDoNotKeepTheSocketFromBeingRead() throws Exception {
    int[] ends = new int[2];
    assertThat(Native.socketPair(ends)).isZero();
    loop.execute(
        () -> {
          try {
            blockAtEachByte(new Intake(Stream.adopt(ends[0], loop), end::complete));
          } catch (IOException e) {
            end.complete(e);
          }
        });

    try (Connection shim = new Connection(ends[1])) {
      for (int i = 0; i < TASKS; i++) {
        shim.write(ByteBuffer.allocate(1));
        assertThat(started.tryAcquire(30, SECONDS)).as("task %d has started", i).isTrue();
      }
    }

    assertThat(end.get(30, SECONDS)).matches(Stream::isHangUp);
    loop.stop();
  }

  private void blockAtEachByte(Intake intake) {
    ByteBuf one = Unpooled.wrappedBuffer(new byte[1]);
    intake.fill(
        one,
        () -> {
          loop.defer(
              () -> {
                started.release();
                var unused = end.join();
              });
          blockAtEachByte(intake);
        });
  }
}
