package org.clpool.worker.driver;

import static org.clpool.worker.driver.ClException.check;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.clpool.worker.os.Native;
import org.jocl.CL;
import org.jocl.Pointer;
import org.jocl.cl_command_queue;
import org.jocl.cl_event;
import org.jspecify.annotations.Nullable;

/**
 * A driver's in-order queue, used by one thread at a time. Calls only enqueue, unless they say
 * otherwise, though some drivers block in them. Host memory is packed, and must stay until the
 * command has ended.
 */
public final class NativeQueue {
  /** NVIDIA's driver takes a copy of a write of up to this size, and does not wait. */
  private static final long STAGED_WRITE_BYTES = 64 << 10;

  // Each of JOCL's own parks a thread until the command has ended.
  private static final DriverFunction READ = DriverFunction.ofLoader("clEnqueueReadBuffer");
  private static final DriverFunction WRITE = DriverFunction.ofLoader("clEnqueueWriteBuffer");
  private static final DriverFunction READ_BOX = DriverFunction.ofLoader("clEnqueueReadBufferRect");
  private static final DriverFunction WRITE_BOX =
      DriverFunction.ofLoader("clEnqueueWriteBufferRect");
  private static final DriverFunction READ_IMAGE = DriverFunction.ofLoader("clEnqueueReadImage");
  private static final DriverFunction WRITE_IMAGE = DriverFunction.ofLoader("clEnqueueWriteImage");
  private static final DriverFunction UNMAP = DriverFunction.ofLoader("clEnqueueUnmapMemObject");

  final boolean waitsSpin;
  final cl_command_queue handle;
  private final boolean finishNeedsMarker;
  // What those calls point to: an event, and then an origin, an extent and three zeros.
  private final ByteBuffer words =
      ByteBuffer.allocateDirect(10 * Long.BYTES).order(ByteOrder.nativeOrder());
  private final long made = Native.address(words);
  private final long origin = made + Long.BYTES;
  private final long extent = origin + 3 * Long.BYTES;
  private final long zeros = extent + 3 * Long.BYTES;
  private boolean mayRunKernels;

  NativeQueue(cl_command_queue handle, boolean finishNeedsMarker, boolean waitsSpin) {
    this.waitsSpin = waitsSpin;
    this.handle = handle;
    this.finishNeedsMarker = finishNeedsMarker;
  }

  /** Moves a box of a buffer to or from host memory. */
  public void transferBuffer(
      boolean write, NativeMemory buffer, Box box, long host, @Nullable NativeEvent event) {
    if (!write || box.elements() > STAGED_WRITE_BYTES) {
      outwaitKernels();
    }
    if (box.isRow()) {
      enqueue(write ? WRITE : READ, buffer, event, 0, box.x(), box.width(), host);
    } else if (box.hasRegularPitches()) {
      place(box);
      enqueue(
          write ? WRITE_BOX : READ_BOX,
          buffer,
          event,
          0,
          origin,
          zeros,
          extent,
          box.rowPitch(),
          box.slicePitch(),
          0,
          0,
          host);
    } else {
      for (long z = 0; z < box.depth(); z++) {
        long slice = host + z * box.width() * box.height();
        transferBuffer(write, buffer, box.slice(z), slice, z == box.depth() - 1 ? event : null);
      }
    }
  }

  /** Moves a box of an image to or from host memory. */
  public void transferImage(
      boolean write, NativeMemory image, Box box, long host, @Nullable NativeEvent event) {
    outwaitKernels();
    place(box);
    enqueue(write ? WRITE_IMAGE : READ_IMAGE, image, event, 0, origin, extent, 0, 0, host);
  }

  /** Copies between two boxes of one shape. */
  public void copyBuffer(
      NativeMemory source, Box from, NativeMemory target, Box to, @Nullable NativeEvent event) {
    if (from.isRow()) {
      check(
          CL.clEnqueueCopyBuffer(
              handle,
              source.handle,
              target.handle,
              from.x(),
              to.x(),
              to.width(),
              0,
              null,
              of(event)),
          "clEnqueueCopyBuffer");
    } else if (from.hasRegularPitches() && to.hasRegularPitches()) {
      check(
          CL.clEnqueueCopyBufferRect(
              handle,
              source.handle,
              target.handle,
              from.origin(),
              to.origin(),
              to.extent(),
              from.rowPitch(),
              from.slicePitch(),
              to.rowPitch(),
              to.slicePitch(),
              0,
              null,
              of(event)),
          "clEnqueueCopyBufferRect");
    } else {
      for (long z = 0; z < to.depth(); z++) {
        copyBuffer(source, from.slice(z), target, to.slice(z), z == to.depth() - 1 ? event : null);
      }
    }
  }

  public void copyImage(
      NativeMemory source, Box from, NativeMemory target, Box to, @Nullable NativeEvent event) {
    check(
        CL.clEnqueueCopyImage(
            handle,
            source.handle,
            target.handle,
            from.origin(),
            to.origin(),
            to.extent(),
            0,
            null,
            of(event)),
        "clEnqueueCopyImage");
  }

  public void copyImageToBuffer(
      NativeMemory image, Box from, NativeMemory buffer, long offset, @Nullable NativeEvent event) {
    check(
        CL.clEnqueueCopyImageToBuffer(
            handle,
            image.handle,
            buffer.handle,
            from.origin(),
            from.extent(),
            offset,
            0,
            null,
            of(event)),
        "clEnqueueCopyImageToBuffer");
  }

  public void copyBufferToImage(
      NativeMemory buffer, long offset, NativeMemory image, Box to, @Nullable NativeEvent event) {
    check(
        CL.clEnqueueCopyBufferToImage(
            handle,
            buffer.handle,
            image.handle,
            offset,
            to.origin(),
            to.extent(),
            0,
            null,
            of(event)),
        "clEnqueueCopyBufferToImage");
  }

  /** The driver has copied the pattern when this returns. */
  public void fillBuffer(
      NativeMemory buffer, Box row, long pattern, int patternSize, @Nullable NativeEvent event) {
    Pointer bytes = Handles.at(pattern);
    check(
        CL.clEnqueueFillBuffer(
            handle, buffer.handle, bytes, patternSize, row.x(), row.width(), 0, null, of(event)),
        "clEnqueueFillBuffer");
  }

  public void fillImage(NativeMemory image, Box box, long colour, @Nullable NativeEvent event) {
    check(
        CL.clEnqueueFillImage(
            handle,
            image.handle,
            Handles.at(colour),
            box.origin(),
            box.extent(),
            0,
            null,
            of(event)),
        "clEnqueueFillImage");
  }

  public void launch(
      NativeKernel kernel,
      long @Nullable [] offset,
      long[] global,
      long @Nullable [] local,
      @Nullable NativeEvent event) {
    mayRunKernels = true;
    check(
        CL.clEnqueueNDRangeKernel(
            handle, kernel.handle, global.length, offset, global, local, 0, null, of(event)),
        "clEnqueueNDRangeKernel");
  }

  /** Blocks until the range is mapped. JOCL cannot map 2 GiB or more. */
  public ByteBuffer map(NativeMemory buffer, long flags, long offset, int size) {
    outwaitKernels();
    int[] status = new int[1];
    ByteBuffer mapped =
        CL.clEnqueueMapBuffer(
            handle, buffer.handle, true, flags, offset, size, 0, null, null, status);
    check(status[0], "clEnqueueMapBuffer");
    return mapped;
  }

  public void unmap(NativeMemory buffer, ByteBuffer mapped) {
    enqueue(UNMAP, buffer, null, Native.address(mapped));
  }

  /** Gives an event to a command that needed nothing of the driver. */
  public void mark(@Nullable NativeEvent event) {
    if (event != null) {
      check(
          CL.clEnqueueMarkerWithWaitList(handle, 0, null, of(event)),
          "clEnqueueMarkerWithWaitList");
    }
  }

  public void flush() {
    check(CL.clFlush(handle), "clFlush");
  }

  /** Blocks until all commands have ended. */
  public void finish() {
    outwaitKernels();
    if (finishNeedsMarker) {
      check(CL.clEnqueueMarkerWithWaitList(handle, 0, null, null), "clEnqueueMarkerWithWaitList");
    }
    check(CL.clFinish(handle), "clFinish");
  }

  /** Like {@link #finish}, for a caller that has a failure to report already. */
  public void drain() {
    outwaitKernels();
    CL.clEnqueueMarkerWithWaitList(handle, 0, null, null);
    CL.clFinish(handle);
  }

  public void release() {
    CL.clReleaseCommandQueue(handle);
  }

  /** Returns when the command has ended. A failure is left for the driver's own wait to tell. */
  void doze(NativeEvent event) {
    if (CL.clFlush(handle) == Cl.SUCCESS) {
      Doze.until(event);
    }
  }

  /**
   * Precedes each call that may wait in the driver, as a copy does whose host memory is not pinned.
   * What the driver is then left to spin for is a copy or a fill, which are short.
   */
  private void outwaitKernels() {
    if (waitsSpin && mayRunKernels) {
      NativeEvent marker = new NativeEvent();
      if (CL.clEnqueueMarkerWithWaitList(handle, 0, null, marker.handle) == Cl.SUCCESS) {
        doze(marker);
      }
      marker.release();
      mayRunKernels = false;
    }
  }

  private void place(Box box) {
    words.asLongBuffer().put(1, box.origin()).put(4, box.extent());
  }

  /** Calls with the queue, the memory, the other arguments, no wait list and the event. */
  private void enqueue(
      DriverFunction call, NativeMemory memory, @Nullable NativeEvent event, long... others) {
    long[] all = new long[others.length + 5];
    all[0] = handle.getNativePointer();
    all[1] = memory.handle.getNativePointer();
    System.arraycopy(others, 0, all, 2, others.length);
    all[all.length - 1] = event == null ? 0 : made;
    call.check(all);
    if (event != null) {
      event.queue = this;
      Handles.adopt(event.handle, words.getLong(0));
    }
  }

  private @Nullable cl_event of(@Nullable NativeEvent event) {
    if (event == null) {
      return null;
    }
    event.queue = this;
    return event.handle;
  }
}
