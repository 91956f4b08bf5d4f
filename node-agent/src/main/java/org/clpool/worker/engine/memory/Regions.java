package org.clpool.worker.engine.memory;

import static org.clpool.worker.engine.contract.ProtocolViolation.require;

import org.clpool.proto.Region;
import org.clpool.worker.driver.Box;
import org.clpool.worker.engine.contract.ProtocolViolation;

/** Checks the shim's regions. Their numbers are unsigned, so here a negative one is too large. */
final class Regions {
  private Regions() {}

  static Box inBuffer(Region region, long size) {
    requireExtent(region);
    require(region.getY() == 0 && region.getZ() == 0, "a buffer's region has a y or a z");
    long width = region.getWidth();
    long height = region.getHeight();
    long depth = region.getDepth();
    long rowPitch = height == 1 ? 0 : region.getRowPitch();
    long slicePitch = depth == 1 ? 0 : region.getSlicePitch();
    long span = span(span(width, height, rowPitch), depth, slicePitch);
    require(fits(region.getX(), span, size), "a region lies outside its buffer");
    // Slices of one row each are rows, and then every box but a plain range has a row pitch.
    return height == 1
        ? new Box(region.getX(), 0, 0, width, depth, 1, slicePitch, 0)
        : new Box(region.getX(), 0, 0, width, height, depth, rowPitch, slicePitch);
  }

  static Box inImage(Region region, Box whole) {
    requireExtent(region);
    require(
        fits(region.getX(), region.getWidth(), whole.width())
            && fits(region.getY(), region.getHeight(), whole.height())
            && fits(region.getZ(), region.getDepth(), whole.depth()),
        "a region lies outside its image");
    return new Box(
        region.getX(),
        region.getY(),
        region.getZ(),
        region.getWidth(),
        region.getHeight(),
        region.getDepth(),
        0,
        0);
  }

  static boolean fits(long offset, long size, long limit) {
    return offset >= 0 && size > 0 && size <= limit && offset <= limit - size;
  }

  /** From the first byte of {@code count} parts to the last. */
  private static long span(long part, long count, long pitch) {
    require(count == 1 || pitch >= part, "a region's rows or slices overlap");
    try {
      return Math.addExact(Math.multiplyExact(count - 1, pitch), part);
    } catch (ArithmeticException e) {
      throw new ProtocolViolation("a region lies outside its buffer");
    }
  }

  private static void requireExtent(Region region) {
    require(
        region.getWidth() > 0 && region.getHeight() > 0 && region.getDepth() > 0,
        "a region is empty or too large");
  }
}
