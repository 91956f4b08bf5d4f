package org.clpool.worker.engine.memory;

import org.clpool.proto.AllocateShared;
import org.clpool.proto.CreateBuffer;
import org.clpool.proto.Region;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.jspecify.annotations.Nullable;

/** A buffer. A large one on unified memory lies in pages of the worker's, which start as zeros. */
public final class Buffer extends Memory {
  /** Below this, a mapping of its own costs a buffer more than a copy. */
  public static final int HOST_BACKED_BYTES = 256 << 10;

  private static final int FILL_PATTERN_BYTES = 16;
  // Some drivers count a fill's bytes in 32 bits.
  private static final long FILL_BYTES = 1 << 30;

  private final long size;
  private final @Nullable FixedMemory fixed;
  private volatile long address;
  private volatile @Nullable Pages pages;
  private volatile boolean skipsMaps;

  /** What a small buffer is made from. Guarded by this. */
  private long contents = Zeros.ADDRESS;

  public Buffer(Device device, Storage storage, long access, long size) {
    this(device, storage, access, size, null);
  }

  private Buffer(
      Device device, Storage storage, long access, long size, @Nullable FixedMemory fixed) {
    super(device, storage, access);
    ProtocolViolation.require(size > 0, "a buffer is empty or too large");
    this.size = size;
    this.fixed = fixed;
  }

  public static Buffer of(Device device, Storage storage, ObjectTable objects, CreateBuffer asked) {
    FixedMemory fixed = asked.getAddress() == 0 ? null : new ProgramPages(device, objects, asked);
    return new Buffer(device, storage, asked.getAccess(), asked.getSize(), fixed);
  }

  public static Buffer of(Device device, Storage storage, AllocateShared asked) {
    FixedMemory fixed = new DriverMemory(device, asked.getSize(), asked.getAlignment());
    return new Buffer(device, storage, Cl.MEM_READ_WRITE, asked.getSize(), fixed);
  }

  @Override
  public boolean isFixed() {
    return fixed != null;
  }

  /** Allocates a fixed buffer, and returns where kernels find it. */
  public long address() {
    handle();
    return address;
  }

  /** The segment that is this buffer's own storage, or zero. It may block. */
  public long segment() {
    // A driver that keeps a copy could overwrite what the program has put in its mapping.
    Pages own = device().isCoherent() ? pages() : null;
    return own == null ? 0 : own.segment();
  }

  /** Allocates a buffer that lies in host memory, and returns that. */
  @Nullable Pages pages() {
    if (isHostBacked()) {
      handle();
    }
    return pages;
  }

  /** Makes a small buffer from host memory of its size, if this is its first use. It may block. */
  synchronized boolean startFrom(long host) {
    if (isReady() || size >= HOST_BACKED_BYTES || isFixed()) {
      return false;
    }
    contents = host;
    try {
      handle();
    } finally {
      contents = Zeros.ADDRESS;
    }
    return true;
  }

  /** See {@link Area#directAddress}. It never blocks. */
  long directAddress() {
    Pages own = isReady() ? pages : null;
    return own != null && skipsMaps ? own.address : 0;
  }

  @Override
  public long bytes() {
    return size;
  }

  @Override
  Box check(Region region) {
    return Regions.inBuffer(region, size);
  }

  @Override
  NativeMemory allocate() {
    long flags = access;
    if (size > device().maxAllocationBytes()) {
      if (!device().takesUnrestrictedSize()) {
        throw new ClException(
            Cl.INVALID_BUFFER_SIZE, size + " bytes are more than the device allocates at once");
      }
      flags |= Cl.MEM_ALLOW_UNRESTRICTED_SIZE;
    }
    if (fixed != null) {
      address = fixed.open();
      if (fixed.isHostMemory()) {
        skipsMaps = device().skipsMaps();
        pages = new Pages(address, size, 0);
      }
      return device().context().createBuffer(flags | Cl.MEM_USE_HOST_PTR, size, address);
    }
    if (isHostBacked()) {
      skipsMaps = device().skipsMaps();
      Pages own = storage.allocate(size, device().pageOffset());
      pages = own;
      return device().context().createBuffer(flags | Cl.MEM_USE_HOST_PTR, size, own.address);
    }
    return needsZeroing()
        ? device().context().createBuffer(flags, size, 0)
        : device().context().createBuffer(flags | Cl.MEM_COPY_HOST_PTR, size, contents);
  }

  @Override
  boolean needsZeroing() {
    return (size >= HOST_BACKED_BYTES || isFixed()) && !isHostBacked();
  }

  @Override
  void zero(NativeMemory handle) {
    long filled = size - size % FILL_PATTERN_BYTES;
    device()
        .perform(
            queue -> {
              for (long offset = 0; offset < filled; offset += FILL_BYTES) {
                Box part = Box.range(offset, Math.min(FILL_BYTES, filled - offset));
                queue.fillBuffer(handle, part, Zeros.ADDRESS, FILL_PATTERN_BYTES, null);
              }
              if (filled < size) {
                queue.fillBuffer(handle, Box.range(filled, size - filled), Zeros.ADDRESS, 1, null);
              }
            });
  }

  @Override
  void deallocated() {
    Pages own = pages;
    pages = null;
    if (fixed != null) {
      fixed.close();
    } else if (own != null) {
      own.free();
    }
  }

  private boolean isHostBacked() {
    return fixed != null
        ? fixed.isHostMemory()
        : size >= HOST_BACKED_BYTES && device().mapsBuffers();
  }
}
