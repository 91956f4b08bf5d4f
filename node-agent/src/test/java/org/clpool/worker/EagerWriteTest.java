package org.clpool.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.clpool.worker.TestShim.assertWell;
import static org.clpool.worker.TestShim.launching;
import static org.clpool.worker.TestShim.range;
import static org.clpool.worker.TestShim.writing;
import static org.clpool.worker.TransferTest.assertSame;

import java.io.IOException;
import java.util.Random;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.device.PayloadPath;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Large writes that bring their bytes, which the reader may put straight into the buffer. */
class EagerWriteTest {
  private static final int SIZE = Limits.PAYLOAD_BYTES;
  private static final String SLOW_CLEAR =
      """
      kernel void clear(volatile global uint *a, uint n) {
        for (uint i = n; i > 0; i--) a[0] = i - 1;
      }
      """;

  private final Random random = new Random(3);

  @ParameterizedTest
  @EnumSource
  void landExactlyWhereverTheLinkIsCut(PayloadPath path) throws IOException {
    try (TestNode node = new TestNode(path)) {
      TestShim shim = new TestShim(node);
      byte[] model = new byte[2 * SIZE];
      long buffer = shim.createBuffer(model.length);
      for (int round = 0; round < 30; round++) {
        byte[] bytes = bytes(1 + random.nextInt(SIZE));
        int offset = random.nextInt(SIZE);
        System.arraycopy(bytes, 0, model, offset, bytes.length);
        shim.link.cutAfter(random.nextInt(2 * bytes.length));
        assertWell(shim.await(shim.submit(writing(range(buffer, offset, bytes.length)), bytes)));
        assertSame(shim.read(range(buffer, 0, model.length)), model);
      }
      assertThat(shim.link.cuts).isEqualTo(30);
    }
  }

  @Test
  void waitForTheirQueueAndForWhatTheyFollow() throws IOException {
    try (TestNode node = new TestNode(PayloadPath.AUTO)) {
      TestShim shim = new TestShim(node);
      long program = shim.program(SLOW_CLEAR);
      long buffer = shim.createBuffer(SIZE);
      shim.succeed(launching(program, buffer, 1));
      for (long queue : new long[] {shim.queue, shim.createQueue()}) {
        byte[] bytes = bytes(SIZE);
        long slow = shim.submit(launching(program, buffer, 200_000_000));
        var write = writing(range(buffer, 0, SIZE)).setQueue(queue);
        assertWell(
            shim.await(shim.submit(queue == shim.queue ? write : write.addAfter(slow), bytes)));
        assertSame(shim.read(range(buffer, 0, SIZE)), bytes);
      }
    }
  }

  @Test
  void leaveAloneWhatAReadHasLentUntilThatIsAcknowledged() throws Exception {
    try (TestNode node = new TestNode(PayloadPath.AUTO)) {
      TestShim shim = new TestShim(node);
      long buffer = shim.createBuffer(SIZE);
      byte[] old = bytes(SIZE);
      shim.write(range(buffer, 0, SIZE), old);
      long read = shim.submit(TestShim.reading(range(buffer, 0, SIZE)).setReport(true));
      // Time for the read to end, and then for a write that is too eager to land.
      Thread.sleep(200);
      byte[] fresh = bytes(4096);
      long write = shim.submit(writing(range(buffer, 0, fresh.length)).setReport(true), fresh);
      Thread.sleep(200);
      shim.link.cutAfter(0);
      assertSame(shim.bytesOf(read), old);
      assertWell(shim.await(write));
      assertSame(shim.read(range(buffer, 0, fresh.length)), fresh);
    }
  }

  private byte[] bytes(int size) {
    byte[] bytes = new byte[size];
    random.nextBytes(bytes);
    return bytes;
  }
}
