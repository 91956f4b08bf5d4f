package org.clpool.worker.engine.memory;

import org.clpool.proto.Region;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;

/**
 * A buffer, sub-buffer or image. The first command that uses it allocates it, on that command's
 * thread. Nothing can read it before it has been zeroed or wholly written.
 */
public abstract class Memory extends Resource {
  final Storage storage;
  final long access;

  private volatile @Nullable NativeMemory ready;

  /** Allocated, but still holding what was there before. Guarded by this. */
  private @Nullable NativeMemory blank;

  Memory(Device device, Storage storage, long access) {
    super(device);
    ProtocolViolation.require(
        access == Cl.MEM_READ_WRITE || access == Cl.MEM_WRITE_ONLY || access == Cl.MEM_READ_ONLY,
        "an object's access is not one of the three kernel access flags");
    this.storage = storage;
    this.access = access;
  }

  public abstract long bytes();

  abstract int elementBytes();

  /** The box that the region names, or a protocol violation. */
  abstract Box check(Region region);

  /** The bytes that count against the tenant's limit. */
  abstract long ownBytes();

  abstract NativeMemory allocate();

  /** Whether what {@link #allocate} gives may hold an earlier owner's bytes. */
  abstract boolean needsZeroing();

  /** Blocks until the memory is all zeros. */
  abstract void zero(NativeMemory handle);

  /** Frees what {@link #allocate} made beside the driver's object. */
  void deallocated() {}

  /** Whether {@link #handle} returns at once. */
  public final boolean isReady() {
    return ready != null;
  }

  /** The driver's object. The first call blocks, and may fail. */
  public final NativeMemory handle() {
    NativeMemory handle = ready;
    return handle != null ? handle : prepare();
  }

  /**
   * For a caller that will overwrite all: the object without its zeros, if this is its first use.
   * Other users then wait for {@link #settleBlank}.
   */
  final synchronized @Nullable NativeMemory claimBlank() {
    if (ready != null || blank != null || !needsZeroing()) {
      return null;
    }
    blank = create();
    return blank;
  }

  final synchronized void settleBlank(boolean written) {
    NativeMemory handle = blank;
    blank = null;
    if (written) {
      ready = handle;
    } else if (handle != null) {
      destroy(handle);
    }
    notifyAll();
  }

  private synchronized NativeMemory prepare() {
    while (blank != null) {
      Threads.await(this);
    }
    NativeMemory handle = ready;
    if (handle == null) {
      handle = create();
      try {
        if (needsZeroing()) {
          zero(handle);
        }
      } catch (RuntimeException e) {
        destroy(handle);
        throw e;
      }
      ready = handle;
    }
    return handle;
  }

  private NativeMemory create() {
    if (ownBytes() == 0) {
      return allocate();
    }
    storage.reserve(device(), ownBytes());
    try {
      return allocate();
    } catch (RuntimeException e) {
      deallocated();
      storage.giveBack(device(), ownBytes());
      throw e;
    }
  }

  private void destroy(NativeMemory handle) {
    handle.release();
    deallocated();
    if (ownBytes() != 0) {
      storage.giveBack(device(), ownBytes());
    }
  }

  @Override
  protected void dispose() {
    NativeMemory handle = ready;
    if (handle != null) {
      destroy(handle);
    }
  }
}
