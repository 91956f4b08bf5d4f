package org.clpool.worker.engine.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.clpool.proto.Region;
import org.clpool.worker.driver.Box;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.junit.jupiter.api.Test;

class RegionsTest {
  private static final long[] EDGES = {
    0, 1, 2, 3, 64, 1L << 31, 1L << 32, 1L << 62, Long.MAX_VALUE, Long.MIN_VALUE, -64, -1
  };

  private final Random random = new Random(3);

  @Test
  void aRegionIsTakenExactlyIfUnboundedArithmeticSaysThatItFits() {
    long size = 1L << 40;
    int taken = 0;
    for (int i = 0; i < 50_000; i++) {
      Region region = region(edge(), edge(), edge(), edge(), edge(), edge());
      Throwable refusal = catchThrowable(() -> Regions.inBuffer(region, size));
      if (fits(region, size)) {
        assertThat(refusal).as("%s", region).isNull();
        taken++;
      } else {
        assertThat(refusal).as("%s", region).isInstanceOf(ProtocolViolation.class);
      }
    }
    assertThat(taken).isGreaterThan(100);
  }

  @Test
  void piecesOfABufferHoldThePackedBytesInOrder() {
    for (int i = 0; i < 5000; i++) {
      int width = 1 + random.nextInt(6);
      int height = 1 + random.nextInt(4);
      int rowPitch = width + random.nextInt(2);
      int slicePitch = rowPitch * height + random.nextInt(3);
      int depth = 1 + random.nextInt(4);
      Box asked = new Box(random.nextInt(9), 0, 0, width, height, depth, rowPitch, slicePitch);
      Region region = region(asked.x(), width, height, depth, rowPitch, slicePitch);
      checkPieces(Regions.inBuffer(region, 1000).collapsed(), asked, 0, 0);
    }
  }

  @Test
  void piecesOfAnImageHoldThePackedPixelsInOrder() {
    for (int i = 0; i < 5000; i++) {
      int[] n = random.ints(6, 1, 6).toArray();
      Box box = new Box(n[0], n[1], n[2], n[3], n[4], n[5], 0, 0);
      checkPieces(box, box, 100, 10_000);
    }
  }

  private void checkPieces(Box box, Box expected, long imageRow, long imageSlice) {
    int first = random.nextInt((int) box.elements());
    int count = 1 + random.nextInt((int) box.elements() - first);
    List<Box> pieces = box.pieces(first, count);
    assertThat(pieces).hasSizeLessThanOrEqualTo(5);
    assertThat(pieces.stream().flatMap(piece -> places(piece, imageRow, imageSlice).stream()))
        .isEqualTo(places(expected, imageRow, imageSlice).subList(first, first + count));
  }

  private static List<Long> places(Box box, long imageRow, long imageSlice) {
    List<Long> places = new ArrayList<>();
    for (long z = box.z(); z < box.z() + box.depth(); z++) {
      for (long y = box.y(); y < box.y() + box.height(); y++) {
        for (long x = box.x(); x < box.x() + box.width(); x++) {
          places.add(x + y * (box.rowPitch() + imageRow) + z * (box.slicePitch() + imageSlice));
        }
      }
    }
    return places;
  }

  private static boolean fits(Region region, long size) {
    BigInteger span = unsigned(region.getWidth());
    long[][] steps = {
      {region.getHeight(), region.getRowPitch()}, {region.getDepth(), region.getSlicePitch()}
    };
    for (long[] step : steps) {
      if (step[0] == 0 || (step[0] != 1 && unsigned(step[1]).compareTo(span) < 0)) {
        return false;
      }
      span = span.add(unsigned(step[0] - 1).multiply(unsigned(step[1])));
    }
    return region.getWidth() != 0
        && span.add(unsigned(region.getX())).compareTo(unsigned(size)) <= 0;
  }

  private static BigInteger unsigned(long number) {
    return new BigInteger(Long.toUnsignedString(number));
  }

  private long edge() {
    return EDGES[random.nextInt(EDGES.length)];
  }

  private static Region region(long x, long width, long height, long depth, long row, long slice) {
    return Region.newBuilder()
        .setX(x)
        .setWidth(width)
        .setHeight(height)
        .setDepth(depth)
        .setRowPitch(row)
        .setSlicePitch(slice)
        .build();
  }
}
