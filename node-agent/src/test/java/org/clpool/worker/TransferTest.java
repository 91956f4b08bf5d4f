package org.clpool.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.clpool.worker.TestShim.range;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.Arrays;
import java.util.Random;
import org.clpool.proto.Command;
import org.clpool.proto.Copy;
import org.clpool.proto.CreateImage;
import org.clpool.proto.DeviceMemory;
import org.clpool.proto.Fill;
import org.clpool.proto.Region;
import org.clpool.proto.ToWorker;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.engine.device.PayloadPath;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class TransferTest {
  private static final int MIB = 1 << 20;
  private static final int RGBA = 0x10B5;
  private static final int UNSIGNED_INT8 = 0x10DA;

  private final Random random = new Random(7);

  @ParameterizedTest
  @EnumSource
  void rangesComeBackAsWrittenAndTheRestIsZero(PayloadPath path) throws IOException {
    try (TestNode node = new TestNode(path)) {
      TestShim shim = new TestShim(node);
      for (int size : new int[] {1, 4096, 65536, 65537, 200_000, MIB, 11 * MIB + 5}) {
        for (int margin : new int[] {0, 77}) {
          long buffer = shim.createBuffer(size + 2L * margin);
          byte[] expected = new byte[size + 2 * margin];
          byte[] bytes = bytes(size);
          System.arraycopy(bytes, 0, expected, margin, size);
          shim.write(range(buffer, margin, size), bytes);
          assertSame(shim.read(range(buffer, 0, expected.length)), expected);
          shim.release(buffer);
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void offsetsPastFourGibibytesAreExact(PayloadPath path) throws IOException {
    // Only the pages of a mapped buffer that are touched cost memory; the ring path zeroes all.
    long size = path == PayloadPath.RING ? 64 * MIB : (4L << 30) + 8 * MIB;
    try (TestNode node = new TestNode(path)) {
      TestShim shim = new TestShim(node);
      long buffer = shim.createBuffer(size);
      byte[] bytes = bytes(2 * MIB);
      int status = shim.tryWrite(range(buffer, size - 3 * MIB, bytes.length), bytes).getStatus();
      assumeTrue(status != Cl.INVALID_BUFFER_SIZE);
      assertSame(shim.read(range(buffer, size - 3 * MIB, bytes.length)), bytes);
      assertSame(shim.read(range(buffer, 5 * MIB, MIB)), new byte[MIB]);
      shim.release(buffer);
    }
  }

  @ParameterizedTest
  @EnumSource
  void rectanglesMatchAModel(PayloadPath path) throws IOException {
    try (TestNode node = new TestNode(path)) {
      TestShim shim = new TestShim(node);
      byte[] model = new byte[16 * MIB];
      long buffer = shim.createBuffer(model.length);
      for (int round = 0; round < 40; round++) {
        int scale = round % 4 == 0 ? 700 : 20;
        int[] shape = {1 + random.nextInt(2 * scale), 1 + random.nextInt(scale), 1 + round % 5};
        Region.Builder first = rectangle(buffer, 0, shape);
        Region.Builder second = rectangle(buffer, 8 * MIB, shape);
        byte[] bytes = bytes(shape[0] * shape[1] * shape[2]);
        shim.write(first, bytes);
        shim.succeed(copying(first, second));
        scatter(model, first, bytes);
        scatter(model, second, bytes);
        assertSame(shim.read(second), bytes);
      }
      assertSame(shim.read(range(buffer, 0, model.length)), model);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "0x10F4, 999, 1, 1",
    "0x10F5, 2001, 301, 1",
    "0x10F1, 1001, 701, 1",
    "0x10F3, 301, 203, 11",
    "0x10F2, 301, 203, 11"
  })
  void imagesStartAsZerosAndTravelPacked(int type, int width, int height, int depth)
      throws IOException {
    try (TestNode node = new TestNode(PayloadPath.AUTO)) {
      TestShim shim = new TestShim(node);
      CreateImage.Builder image =
          CreateImage.newBuilder()
              .setId(shim.newId())
              .setDevice(node.device)
              .setAccess(Cl.MEM_READ_WRITE)
              .setImageType(type)
              .setChannelOrder(RGBA)
              .setChannelType(UNSIGNED_INT8)
              .setWidth(width);
      switch (type) {
        case Cl.MEM_OBJECT_IMAGE1D_ARRAY -> image.setArraySize(height);
        case Cl.MEM_OBJECT_IMAGE2D -> image.setHeight(height);
        case Cl.MEM_OBJECT_IMAGE2D_ARRAY -> image.setHeight(height).setArraySize(depth);
        case Cl.MEM_OBJECT_IMAGE3D -> image.setHeight(height).setDepth(depth);
        default -> {}
      }
      shim.send(ToWorker.newBuilder().setCreateImage(image));
      Region.Builder all = range(image.getId(), 0, width).setHeight(height).setDepth(depth);
      byte[] bytes = bytes(4 * width * height * depth);
      assertSame(shim.read(all), new byte[bytes.length]);
      shim.write(all, bytes);
      assertSame(shim.read(all), bytes);

      Region.Builder copy = range(shim.createBuffer(bytes.length), 0, bytes.length);
      shim.succeed(copying(all, copy));
      assertSame(shim.read(copy), bytes);
    }
  }

  @Test
  void aFillRepeatsItsPattern() throws IOException {
    try (TestNode node = new TestNode(PayloadPath.AUTO)) {
      TestShim shim = new TestShim(node);
      long buffer = shim.createBuffer(8);
      Fill.Builder fill = Fill.newBuilder().setTarget(range(buffer, 2, 4));
      shim.succeed(
          Command.newBuilder().setFill(fill.setPattern(ByteString.copyFrom(new byte[] {1, 2}))));
      assertThat(shim.read(range(buffer, 0, 8))).containsExactly(0, 0, 1, 2, 1, 2, 0, 0);
    }
  }

  @Test
  void aSmallReadPassesATransferOfAnotherQueue() throws IOException {
    try (TestNode node = new TestNode(PayloadPath.AUTO)) {
      TestShim shim = new TestShim(node);
      long large = shim.createBuffer(256 * MIB);
      long small = shim.createBuffer(4);
      long other = shim.createQueue();
      long stalled = shim.submit(TestShim.writing(range(large, 0, MIB)).setQueue(other));
      long streaming =
          shim.submit(TestShim.reading(range(large, MIB, 255 * MIB)).setQueue(shim.createQueue()));
      assertThat(shim.firstWord(small)).isZero();
      assertThat(shim.done).doesNotContainKeys(stalled, streaming);
    }
  }

  @Test
  void theMemoryLimitRefusesAndReleasingMakesRoom() throws IOException {
    try (TestNode node =
        new TestNode(
            PayloadPath.AUTO,
            assignment -> {
              assignment.getDevicesBuilder(0).setMemoryLimitBytes(3 * MIB);
              return assignment;
            })) {
      TestShim shim = new TestShim(node);
      long first = shim.createBuffer(2 * MIB);
      long second = shim.createBuffer(2 * MIB);
      shim.write(range(first, 0, 1), new byte[1]);
      assertThat(shim.tryWrite(range(second, 0, MIB), new byte[MIB]).getStatus())
          .isEqualTo(Cl.MEM_OBJECT_ALLOCATION_FAILURE);
      shim.release(first);
      shim.write(range(shim.createBuffer(3 * MIB), 0, 1), new byte[1]);
      assertThat(node.reservedBytes).hasValue(3 * MIB);
      assertThat(node.session.usage().getMemoryList())
          .contains(DeviceMemory.newBuilder().setDevice(node.device).setBytes(3L * MIB).build());
    }
  }

  private Region.Builder rectangle(long buffer, int start, int[] shape) {
    int rowPitch = shape[0] + random.nextInt(3) * random.nextInt(50);
    int slicePitch = rowPitch * (shape[1] + random.nextInt(3)) + random.nextInt(2) * 13;
    return range(buffer, start + random.nextInt(5000), shape[0])
        .setHeight(shape[1])
        .setDepth(shape[2])
        .setRowPitch(rowPitch)
        .setSlicePitch(slicePitch);
  }

  private static void scatter(byte[] model, Region.Builder region, byte[] packed) {
    int width = (int) region.getWidth();
    for (int row = 0; row * width < packed.length; row++) {
      long start =
          region.getX()
              + row % region.getHeight() * region.getRowPitch()
              + row / region.getHeight() * region.getSlicePitch();
      System.arraycopy(packed, row * width, model, (int) start, width);
    }
  }

  private static Command.Builder copying(Region.Builder source, Region.Builder target) {
    return Command.newBuilder().setCopy(Copy.newBuilder().setSource(source).setTarget(target));
  }

  private byte[] bytes(int size) {
    byte[] bytes = new byte[size];
    random.nextBytes(bytes);
    return bytes;
  }

  static void assertSame(byte[] actual, byte[] expected) {
    assertThat(Arrays.mismatch(actual, expected)).as("the first wrong byte").isEqualTo(-1);
  }
}
