package org.clpool.worker.memory;

import static org.clpool.worker.ProtocolViolation.require;

import org.clpool.worker.ProtocolViolation;
import org.clpool.worker.codec.PlainRegion;
import org.clpool.worker.driver.Box;

/** Checks the shim's regions. Their numbers are unsigned, so here a negative one is too large. */
final class Regions {
  private Regions() {}

  static Box inBuffer(PlainRegion region, long size) {
    requireExtent(region);
    require(region.y() == 0 && region.z() == 0, "a buffer's region has a y or a z");
    long width = region.width();
    long height = region.height();
    long depth = region.depth();
    long rowPitch = height == 1 ? 0 : region.rowPitch();
    long slicePitch = depth == 1 ? 0 : region.slicePitch();
    long span = span(span(width, height, rowPitch), depth, slicePitch);
    require(fits(region.x(), span, size), "a region lies outside its buffer");
    // Slices of one row each are rows, and then every box but a plain range has a row pitch.
    return height == 1
        ? new Box(region.x(), 0, 0, width, depth, 1, slicePitch, 0)
        : new Box(region.x(), 0, 0, width, height, depth, rowPitch, slicePitch);
  }

  static Box inImage(PlainRegion region, Box whole) {
    requireExtent(region);
    require(
        fits(region.x(), region.width(), whole.width())
            && fits(region.y(), region.height(), whole.height())
            && fits(region.z(), region.depth(), whole.depth()),
        "a region lies outside its image");
    return new Box(
        region.x(), region.y(), region.z(), region.width(), region.height(), region.depth(), 0, 0);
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

  private static void requireExtent(PlainRegion region) {
    require(
        region.width() > 0 && region.height() > 0 && region.depth() > 0,
        "a region is empty or too large");
  }
}
