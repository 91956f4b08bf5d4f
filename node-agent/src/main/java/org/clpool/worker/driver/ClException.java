package org.clpool.worker.driver;

import org.jocl.CL;

/** A failure that the program gets as an OpenCL error code. The session goes on. */
public class ClException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int status;
  private final String reason;

  public ClException(int status, String reason) {
    super(reason);
    this.status = status;
    this.reason = reason;
  }

  public int status() {
    return status;
  }

  public String reason() {
    return reason;
  }

  /** Whether it may be for want of the device's memory. */
  public boolean isShortage() {
    return status == Cl.MEM_OBJECT_ALLOCATION_FAILURE || status == Cl.OUT_OF_RESOURCES;
  }

  /** Returns the address that an allocation of host memory gave, unless that has failed. */
  public static long allocated(long address) {
    if (address == 0) {
      throw new ClException(Cl.OUT_OF_HOST_MEMORY, "the node is out of memory");
    }
    return address;
  }

  static void check(int status, String call) {
    if (status != Cl.SUCCESS) {
      throw new ClException(
          status, "the node's driver answered " + call + " with " + CL.stringFor_errorCode(status));
    }
  }
}
