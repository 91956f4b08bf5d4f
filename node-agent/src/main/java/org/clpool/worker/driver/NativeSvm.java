package org.clpool.worker.driver;

import org.jocl.CL;

/** The driver's coarse-grained shared virtual memory. Call only for a device that reports it. */
public final class NativeSvm {
  private static final DriverFunction ALLOCATE = DriverFunction.ofLoader("clSVMAlloc");
  private static final DriverFunction FREE = DriverFunction.ofLoader("clSVMFree");
  private static final DriverFunction COPY = DriverFunction.ofLoader("clEnqueueSVMMemcpy");
  private static final DriverFunction SET_POINTER =
      DriverFunction.ofLoader("clSetKernelArgSVMPointer");
  private static final DriverFunction SET_INFO = DriverFunction.ofLoader("clSetKernelExecInfo");

  private NativeSvm() {}

  /** Uninitialized memory. */
  public static long allocate(NativeContext context, long size, int alignment) {
    long address =
        ALLOCATE.call(context.handle.getNativePointer(), Cl.MEM_READ_WRITE, size, alignment);
    if (address == 0) {
      throw new ClException(
          Cl.MEM_OBJECT_ALLOCATION_FAILURE,
          "the driver refuses " + size + " bytes of shared virtual memory");
    }
    return address;
  }

  public static void free(NativeContext context, long address) {
    FREE.call(context.handle.getNativePointer(), address);
  }

  /** Blocks until the bytes are copied. Either side may be host memory. */
  public static void copy(NativeQueue queue, long from, long to, long size) {
    COPY.check(queue.handle.getNativePointer(), 1, to, from, size, 0, 0, 0);
  }

  public static void setPointer(NativeKernel kernel, int index, long address) {
    SET_POINTER.check(kernel.handle.getNativePointer(), index, address);
  }

  /**
   * Names the allocations that a kernel reaches beside its arguments. Drivers want at least one.
   */
  public static void setReached(NativeKernel kernel, long[] addresses) {
    try (Scratch list = Scratch.ofLongs(addresses)) {
      SET_INFO.check(
          kernel.handle.getNativePointer(),
          CL.CL_KERNEL_EXEC_INFO_SVM_PTRS,
          (long) addresses.length * Long.BYTES,
          list.address());
    }
  }
}
