package org.clpool.worker.engine.memory;

import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.os.Native;

/** A buffer's or an image's packed bytes in the node's RAM. Its owner's lock guards it. */
final class SwapCopy {
  // Drivers pin the pages of a copy for its duration.
  private static final long STEP_BYTES = 64 << 20;

  private final Memory owner;
  private final long address;

  private SwapCopy(Memory owner) {
    this.owner = owner;
    long bytes = owner.bytes();
    address = ClException.allocated(isMapped() ? Native.map(-1, bytes) : Native.allocate(bytes));
  }

  /** Reads all of the driver's object. */
  static SwapCopy of(Memory owner, NativeMemory handle) {
    SwapCopy copy = new SwapCopy(owner);
    try {
      copy.moveAll(handle, false);
    } catch (RuntimeException e) {
      copy.free();
      throw e;
    }
    return copy;
  }

  void restore(NativeMemory handle) {
    moveAll(handle, true);
  }

  /** As {@link Area#move}, and done when it returns. */
  void move(Area area, boolean write, long offset, long size, long host) {
    int elementBytes = owner.elementBytes();
    Box whole = owner.whole();
    long other = host;
    for (Box piece : area.packed().pieces(offset / elementBytes, size / elementBytes)) {
      long rowPitch = area.isImage() ? whole.width() : piece.rowPitch();
      long slicePitch = area.isImage() ? whole.width() * whole.height() : piece.slicePitch();
      long rowBytes = piece.width() * elementBytes;
      for (long z = piece.z(); z < piece.z() + piece.depth(); z++) {
        for (long y = piece.y(); y < piece.y() + piece.height(); y++) {
          long own = address + (piece.x() + y * rowPitch + z * slicePitch) * elementBytes;
          Native.copy(write ? other : own, write ? own : other, rowBytes);
          other += rowBytes;
        }
      }
    }
  }

  void zero() {
    for (long done = 0; done < owner.bytes(); done += Zeros.BYTES) {
      Native.copy(Zeros.ADDRESS, address + done, Math.min(Zeros.BYTES, owner.bytes() - done));
    }
  }

  void free() {
    if (isMapped()) {
      Native.unmap(address, owner.bytes());
    } else {
      Native.free(address);
    }
  }

  private boolean isMapped() {
    return owner.bytes() >= Buffer.HOST_BACKED_BYTES;
  }

  private void moveAll(NativeMemory handle, boolean write) {
    Area all = new Area(owner, owner.whole());
    long step = STEP_BYTES - STEP_BYTES % owner.elementBytes();
    Device device = owner.device();
    device.perform(
        queue -> {
          for (long done = 0; done < owner.bytes(); done += step) {
            long size = Math.min(step, owner.bytes() - done);
            all.move(queue, handle, write, done, size, address + done, null);
          }
        });
  }
}
