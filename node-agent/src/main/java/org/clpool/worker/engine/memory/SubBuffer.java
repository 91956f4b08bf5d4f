package org.clpool.worker.engine.memory;

import org.clpool.proto.CreateSubBuffer;
import org.clpool.proto.Region;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.engine.contract.ProtocolViolation;

/** A part of a buffer, for kernels and images. */
public final class SubBuffer extends Memory {
  private final Buffer parent;
  private final long offset;
  private final long size;

  public SubBuffer(Buffer parent, CreateSubBuffer request) {
    super(parent.device(), parent.storage, request.getAccess());
    this.parent = parent;
    offset = request.getOffset();
    size = request.getSize();
    ProtocolViolation.require(
        Regions.fits(offset, size, parent.bytes()), "a sub-buffer lies outside its parent");
    parent.retain();
  }

  @Override
  public long bytes() {
    return size;
  }

  @Override
  Box check(Region region) {
    throw new ProtocolViolation("a region names a sub-buffer");
  }

  @Override
  public Memory root() {
    return parent;
  }

  @Override
  public long offsetInRoot() {
    return offset;
  }

  @Override
  NativeMemory allocate() {
    return device().context().createSubBuffer(parent.handle(), access, offset, size);
  }

  @Override
  boolean needsZeroing() {
    return false;
  }

  @Override
  void zero(NativeMemory handle) {}

  @Override
  protected void dispose() {
    super.dispose();
    parent.release();
  }
}
