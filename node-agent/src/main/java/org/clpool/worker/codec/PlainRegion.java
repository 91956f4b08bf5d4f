package org.clpool.worker.codec;

import org.clpool.proto.Region;

/** The fields of a {@link Region}. */
public record PlainRegion(
    long memory,
    long x,
    long y,
    long z,
    long width,
    long height,
    long depth,
    long rowPitch,
    long slicePitch) {
  public static PlainRegion of(Region region) {
    return new PlainRegion(
        region.getMemory(),
        region.getX(),
        region.getY(),
        region.getZ(),
        region.getWidth(),
        region.getHeight(),
        region.getDepth(),
        region.getRowPitch(),
        region.getSlicePitch());
  }
}
