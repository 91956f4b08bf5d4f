package org.clpool.worker.driver;

import static org.clpool.worker.driver.ClException.check;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.clpool.worker.os.Native;
import org.jocl.CL;
import org.jocl.Pointer;
import org.jocl.cl_kernel;
import org.jspecify.annotations.Nullable;

/** A driver's kernel with its arguments, used by one thread at a time. */
public final class NativeKernel implements AutoCloseable {
  private static final int HANDLE_BYTES = 8;

  final cl_kernel handle;
  private final NativeDevice device;
  private @Nullable ByteBuffer scratch;
  private @Nullable Pointer scratchPointer;

  NativeKernel(cl_kernel handle, NativeDevice device) {
    this.handle = handle;
    this.device = device;
  }

  public Answer info(int name) {
    return Answer.of((n, v, r) -> CL.clGetKernelInfo(handle, name, n, v, r));
  }

  public Answer argumentInfo(int index, int name) {
    return Answer.of((n, v, r) -> CL.clGetKernelArgInfo(handle, index, name, n, v, r));
  }

  public Answer workGroupInfo(int name) {
    return Answer.of(
        (n, v, r) -> CL.clGetKernelWorkGroupInfo(handle, device.handle, name, n, v, r));
  }

  /** Only for a device with sub-groups. The answer has {@code count} sizes. */
  public long[] subGroupInfo(int name, long[] input, int count) {
    try (Scratch given = Scratch.ofLongs(input);
        Scratch answer = new Scratch(count * Long.BYTES)) {
      device
          .promoted("clGetKernelSubGroupInfo")
          .check(
              handle.getNativePointer(),
              device.handle.getNativePointer(),
              name,
              (long) input.length * Long.BYTES,
              input.length == 0 ? 0 : given.address(),
              (long) count * Long.BYTES,
              answer.address(),
              0);
      return answer.longs();
    }
  }

  /** The work-group size that the driver would choose for a launch with the present arguments. */
  public long[] suggestedLocalSize(NativeQueue queue, long @Nullable [] offset, long[] global) {
    try (Scratch offsets = Scratch.ofLongs(offset == null ? new long[global.length] : offset);
        Scratch sizes = Scratch.ofLongs(global);
        Scratch answer = new Scratch(global.length * Long.BYTES)) {
      DriverFunction.ofExtension(device.platform, "clGetKernelSuggestedLocalWorkSizeKHR")
          .check(
              queue.handle.getNativePointer(),
              handle.getNativePointer(),
              global.length,
              offsets.address(),
              sizes.address(),
              answer.address());
      return answer.longs();
    }
  }

  /** Sets a buffer or an image, or a null buffer. */
  public void setMemory(int index, @Nullable NativeMemory memory) {
    if (memory == null) {
      set(index, HANDLE_BYTES, null);
    } else {
      setHandle(index, memory.handle.getNativePointer());
    }
  }

  public void setSampler(int index, NativeSampler sampler) {
    setHandle(index, sampler.handle.getNativePointer());
  }

  public void setLocal(int index, long size) {
    set(index, size, null);
  }

  public void setValue(int index, byte[] value) {
    check(tryValue(index, value), "clSetKernelArg");
  }

  /** Sets a value, and returns the driver's status. */
  public int tryValue(int index, byte[] value) {
    scratch(value.length).put(0, value);
    return CL.clSetKernelArg(handle, index, value.length, scratchPointer);
  }

  /** Whether the driver takes an argument of this size with no value. */
  public boolean takesNull(int index, long size) {
    return CL.clSetKernelArg(handle, index, size, null) == Cl.SUCCESS;
  }

  /** As plain bytes, because JOCL is slow to resolve a pointer to one of its own objects. */
  private void setHandle(int index, long value) {
    scratch(HANDLE_BYTES).putLong(0, value);
    set(index, HANDLE_BYTES, scratchPointer);
  }

  private ByteBuffer scratch(int size) {
    ByteBuffer bytes = scratch;
    if (bytes == null || bytes.capacity() < size) {
      bytes = ByteBuffer.allocateDirect(Math.max(128, size)).order(ByteOrder.nativeOrder());
      scratch = bytes;
      scratchPointer = Handles.at(Native.address(bytes));
    }
    return bytes;
  }

  private void set(int index, long size, @Nullable Pointer value) {
    check(CL.clSetKernelArg(handle, index, size, value), "clSetKernelArg");
  }

  @Override
  public void close() {
    CL.clReleaseKernel(handle);
  }
}
