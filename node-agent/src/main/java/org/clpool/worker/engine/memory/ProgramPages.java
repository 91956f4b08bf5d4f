package org.clpool.worker.engine.memory;

import static org.clpool.worker.engine.device.Pointers.ADDRESS_BYTES;
import static org.clpool.worker.engine.device.Pointers.FIRST_ADDRESS;

import java.util.Map;
import java.util.TreeMap;
import org.clpool.proto.CreateBuffer;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.Pointers;
import org.clpool.worker.os.Native;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;

/** Pages at the address that the program has. Devices of one process must share them. */
final class ProgramPages implements FixedMemory {
  private static final long RELEASE_MILLIS = 10_000;

  /** The shim leaves the rest of the last slot free. Mappings that touch count as one for Linux. */
  private static final long SLOT_BYTES = 1 << 16;

  private static final class Mapping {
    final long allocation;
    final long size;
    int users;

    Mapping(long allocation, long size) {
      this.allocation = allocation;
      this.size = size;
    }
  }

  /** By address. Its monitor guards all. */
  private static final TreeMap<Long, Mapping> MAPPED = new TreeMap<>();

  private final Device device;
  private final ObjectTable objects;
  private final long address;
  private final long size;
  private final long allocation;
  private @Nullable Mapping mapping;

  ProgramPages(Device device, ObjectTable objects, CreateBuffer request) {
    this.device = device;
    this.objects = objects;
    address = request.getAddress();
    size = (request.getSize() / SLOT_BYTES + 1) * SLOT_BYTES;
    allocation = request.getAllocation();
    ProtocolViolation.require(
        address % SLOT_BYTES == 0
            && size > 0
            && Regions.fits(address - FIRST_ADDRESS, size, ADDRESS_BYTES),
        "a buffer's address is not one that the shim may pick");
  }

  @Override
  public long open() {
    if (!Pointers.followHost(device)) {
      throw refusal("the device takes no address of the program's");
    }
    if (!tryOpen()) {
      // What lay here before was released, but its last command may not have let go of it yet.
      objects.sweep();
      awaitRoom();
    }
    return address;
  }

  @Override
  public void close() {
    synchronized (MAPPED) {
      if (mapping != null && --mapping.users == 0) {
        MAPPED.remove(address);
        Native.unmap(address, size);
        MAPPED.notifyAll();
      }
      mapping = null;
    }
  }

  @Override
  public boolean isHostMemory() {
    return true;
  }

  private void awaitRoom() {
    long start = System.nanoTime();
    Threads.after(RELEASE_MILLIS, ProgramPages::wake);
    synchronized (MAPPED) {
      while (!tryOpen()) {
        if ((System.nanoTime() - start) / 1_000_000 >= RELEASE_MILLIS) {
          throw refusal("another allocation lies there");
        }
        Threads.await(MAPPED);
      }
    }
  }

  private static void wake() {
    synchronized (MAPPED) {
      MAPPED.notifyAll();
    }
  }

  /** False if another allocation is in the way. */
  private boolean tryOpen() {
    synchronized (MAPPED) {
      Map.Entry<Long, Mapping> last = MAPPED.lowerEntry(address + size);
      Mapping found =
          last != null && last.getKey() + last.getValue().size > address ? last.getValue() : null;
      if (found == null) {
        if (!Native.mapAt(address, size)) {
          throw refusal("the node has no room there");
        }
        found = new Mapping(allocation, size);
        MAPPED.put(address, found);
      } else if (!found.equals(MAPPED.get(address))
          || found.allocation != allocation
          || found.size != size) {
        return false;
      }
      found.users++;
      mapping = found;
      return true;
    }
  }

  private ClException refusal(String why) {
    return new ClException(
        Cl.MEM_OBJECT_ALLOCATION_FAILURE,
        size + " bytes cannot lie at 0x" + Long.toHexString(address) + ": " + why);
  }
}
