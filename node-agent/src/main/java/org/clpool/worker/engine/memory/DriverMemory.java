package org.clpool.worker.engine.memory;

import org.clpool.worker.driver.NativeSvm;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.Pointers;

/** The driver's own shared virtual memory, at an address that the program then takes too. */
final class DriverMemory implements FixedMemory {
  private final Device device;
  private final long size;
  private final int alignment;
  private long address;

  DriverMemory(Device device, long size, int alignment) {
    ProtocolViolation.require(device.hasSvm(), "the device has no shared virtual memory");
    this.device = device;
    this.size = size;
    this.alignment = alignment;
  }

  @Override
  public long open() {
    // The program maps whole pages, so the driver's next allocation must start in another.
    address = NativeSvm.allocate(device.context(), size + Pointers.PAGE_BYTES, alignment);
    return address;
  }

  @Override
  public void close() {
    if (address != 0) {
      NativeSvm.free(device.context(), address);
      address = 0;
    }
  }

  @Override
  public boolean isHostMemory() {
    return false;
  }
}
