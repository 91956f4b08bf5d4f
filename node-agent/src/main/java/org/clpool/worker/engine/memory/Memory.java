package org.clpool.worker.engine.memory;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.clpool.proto.Region;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Gathering.Manner;
import org.clpool.worker.os.Native;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;

/**
 * A buffer, sub-buffer or image. The first command that uses it allocates it, on that command's
 * thread. Nothing can read it before it has been zeroed or wholly written.
 *
 * <p>One with storage of its own is a root, and the others are views of one. On a card that swaps,
 * the driver's objects last only while a {@link Hold} keeps them. Transfers need none: each chunk
 * goes to wherever the bytes lie at that moment.
 */
public abstract class Memory extends Resource {
  private static final int MAX_ELEMENT_BYTES = 16;

  final Storage storage;
  final long access;
  final Seat seat = new Seat();
  private final @Nullable Residence residence;

  /** The driver's object, while it has the contents. */
  private volatile @Nullable NativeMemory ready;

  /** Whether the storage has lost what was there before. */
  private volatile boolean valid;

  private boolean charged;

  // Guarded by this. A root that has been allocated has one of the first two.
  private @Nullable NativeMemory stored;
  private @Nullable SwapCopy swapped;
  private boolean claimed;
  private @Nullable List<NativeEvent> chunksInFlight;
  private @Nullable Set<Memory> views;

  Memory(Device device, Storage storage, long access) {
    super(device);
    ProtocolViolation.require(
        access == Cl.MEM_READ_WRITE || access == Cl.MEM_WRITE_ONLY || access == Cl.MEM_READ_ONLY,
        "an object's access is not one of the three kernel access flags");
    this.storage = storage;
    this.access = access;
    residence = storage.residence(device);
  }

  public abstract long bytes();

  int elementBytes() {
    return 1;
  }

  /** The box that the region names, or a protocol violation. */
  abstract Box check(Region region);

  Box whole() {
    return Box.range(0, bytes());
  }

  abstract NativeMemory allocate();

  /** Whether what {@link #allocate} gives may hold an earlier owner's bytes. */
  abstract boolean needsZeroing();

  /** Blocks until the memory is all zeros. */
  abstract void zero(NativeMemory handle);

  /** Frees what {@link #allocate} made beside the driver's object. */
  void deallocated() {}

  /** The object whose storage it lies in, which may be itself. */
  public Memory root() {
    return this;
  }

  public long offsetInRoot() {
    return 0;
  }

  /** Whether the program has pointers into it, so that it is never swapped. */
  public boolean isFixed() {
    return false;
  }

  /** Whether {@link #handle} returns at once. */
  public final boolean isReady() {
    return ready != null;
  }

  /** Whether a command has used it, so that a failed write may have spoiled something. */
  public final boolean hasContents() {
    return root().valid;
  }

  /**
   * The driver's object, for the life of the caller's hold. The first call blocks, and may fail.
   */
  public final NativeMemory handle() {
    NativeMemory handle = ready;
    if (handle != null) {
      return handle;
    }
    if (isFixed()) {
      takeFirstRoom(Manner.WAITING);
    }
    return prepare();
  }

  /**
   * Precedes a root's chunks. Returns whether it has been left without its zeros, for a caller that
   * {@code overwrites} all. Other users then wait for {@link #settleBlank}.
   */
  final boolean openForChunks(boolean overwrites) {
    takeFirstRoom(overwrites ? Manner.UNZEROED : Manner.WAITING);
    synchronized (this) {
      awaitAllocated();
      claimed = overwrites && !valid;
      if (!claimed) {
        validate();
      }
      return claimed;
    }
  }

  final synchronized void settleBlank(boolean written) {
    claimed = false;
    valid = written;
    ready = written ? stored : null;
    notifyAll();
  }

  /** Starts a chunk as {@link Area#move} does. Its event, if any, must go to {@link #endChunk}. */
  final synchronized @Nullable NativeEvent startChunk(
      NativeQueue queue, Area area, boolean write, long offset, long size, long host) {
    NativeMemory handle = stored;
    if (handle == null) {
      swapped().move(area, write, offset, size, host);
      return null;
    }
    NativeEvent event = new NativeEvent();
    try {
      area.move(queue, handle, write, offset, size, host, event);
      queue.flush();
    } catch (RuntimeException e) {
      queue.drain();
      event.release();
      throw e;
    }
    chunksInFlight = chunksInFlight != null ? chunksInFlight : new ArrayList<>();
    chunksInFlight.add(event);
    return event;
  }

  /** Releases the event of a chunk that has ended. */
  final synchronized void endChunk(NativeEvent event) {
    if (chunksInFlight != null) {
      chunksInFlight.remove(event);
    }
    event.release();
  }

  /** Moves all of an area to or from host memory, if that needs no device. */
  final synchronized boolean moveIfSwapped(Area area, boolean write, long host) {
    if (swapped == null || !valid) {
      return false;
    }
    swapped.move(area, write, 0, area.bytes(), host);
    return true;
  }

  /** Counts a root against the tenant's limit, unless it does already. */
  final void charge() {
    if (!charged) {
      storage.reserve(device(), bytes());
      charged = true;
    }
  }

  final void refund() {
    if (charged) {
      charged = false;
      storage.giveBack(device(), bytes());
    }
  }

  /**
   * Puts a root on the card, with its swapped bytes if it has any. After a failure all is as it
   * was.
   *
   * @param touched whether even a small one must be used at once, as some drivers allocate only
   *     then
   */
  final synchronized void place(boolean zeroed, boolean touched) {
    NativeMemory handle = create();
    try {
      if (swapped != null) {
        swapped.restore(handle);
        swapped.free();
        swapped = null;
      } else if (zeroed && needsZeroing()) {
        zero(handle);
        valid = true;
      } else {
        if (touched || needsZeroing()) {
          touch(handle);
        }
        valid = !needsZeroing();
      }
    } catch (RuntimeException e) {
      destroy(handle);
      throw e;
    }
    stored = handle;
    ready = valid ? handle : null;
  }

  /** Takes a root that nothing holds off the card. After a failure its bytes are still there. */
  final void swapOut() {
    List<Memory> others;
    synchronized (this) {
      others = views == null ? List.of() : List.copyOf(views);
      views = null;
    }
    others.forEach(Memory::dropHandle);
    synchronized (this) {
      if (chunksInFlight != null) {
        chunksInFlight.forEach(NativeEvent::await);
      }
      swapped = SwapCopy.of(this, stored());
      dropHandle();
    }
  }

  @Override
  protected void dispose() {
    dropHandle();
    synchronized (this) {
      if (swapped != null) {
        swapped.free();
        swapped = null;
      }
    }
    if (residence != null && isRoot()) {
      residence.forget(this);
    } else if (residence != null) {
      root().removeView(this);
    }
    refund();
  }

  private boolean isRoot() {
    return equals(root());
  }

  private void takeFirstRoom(Manner manner) {
    if (residence != null && !isAllocated()) {
      List<Memory> alone = List.of(this);
      residence.gather(alone, manner);
      residence.unpin(alone);
    }
  }

  private synchronized boolean isAllocated() {
    return stored != null || swapped != null;
  }

  private synchronized NativeMemory prepare() {
    awaitAllocated();
    validate();
    return stored();
  }

  /** Allocates a view, or a root on a device that does not swap. */
  private void awaitAllocated() {
    while (claimed) {
      Threads.await(this);
    }
    if (stored != null || (residence != null && isRoot())) {
      return;
    }
    if (isRoot()) {
      charge();
    }
    try {
      stored = create();
    } catch (RuntimeException e) {
      refund();
      throw e;
    }
    valid = !needsZeroing();
    if (residence != null) {
      root().addView(this);
    }
  }

  private void validate() {
    if (!valid && swapped != null) {
      swapped.zero();
    } else if (!valid) {
      zero(stored());
    }
    valid = true;
    ready = stored;
  }

  private NativeMemory create() {
    try {
      return allocate();
    } catch (RuntimeException e) {
      deallocated();
      throw e;
    }
  }

  private void touch(NativeMemory handle) {
    long element = ClException.allocated(Native.allocate(MAX_ELEMENT_BYTES));
    Area all = new Area(this, whole());
    try {
      device().perform(queue -> all.move(queue, handle, false, 0, elementBytes(), element, null));
    } finally {
      Native.free(element);
    }
  }

  private synchronized void dropHandle() {
    NativeMemory handle = stored;
    ready = null;
    stored = null;
    if (handle != null) {
      destroy(handle);
    }
  }

  private void destroy(NativeMemory handle) {
    handle.release();
    deallocated();
  }

  private synchronized void addView(Memory view) {
    views = views != null ? views : new HashSet<>();
    views.add(view);
  }

  private synchronized void removeView(Memory view) {
    if (views != null) {
      views.remove(view);
    }
  }

  private NativeMemory stored() {
    if (stored == null) {
      throw new IllegalStateException("a command uses memory that it does not hold");
    }
    return stored;
  }

  private SwapCopy swapped() {
    if (swapped == null) {
      throw new IllegalStateException("a transfer uses memory that it has not opened");
    }
    return swapped;
  }
}
