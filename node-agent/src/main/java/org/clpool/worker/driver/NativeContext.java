package org.clpool.worker.driver;

import static org.clpool.worker.driver.ClException.check;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jocl.CL;
import org.jocl.cl_buffer_region;
import org.jocl.cl_command_queue;
import org.jocl.cl_context;
import org.jocl.cl_context_properties;
import org.jocl.cl_device_id;
import org.jocl.cl_image_desc;
import org.jocl.cl_image_format;
import org.jocl.cl_mem;
import org.jocl.cl_sampler;
import org.jspecify.annotations.Nullable;

/**
 * One device's own context. Any thread may call, and any call may block. Failures are {@link
 * ClException}s.
 */
@SuppressWarnings("deprecation") // The 1.2 calls serve every driver, and JOCL cuts property lists.
public final class NativeContext {
  private static final int NVIDIA = 0x10DE;

  final NativeDevice device;
  final cl_context handle;
  final cl_device_id[] devices;

  /**
   * rusticl's clFinish waits only for what was enqueued since the last flush, and waiting for an
   * event flushes its whole queue.
   */
  private final boolean finishNeedsMarker;

  /** NVIDIA's driver holds a core for as long as a call waits for the device. */
  private final boolean waitsSpin;

  public NativeContext(NativeDevice device) {
    this.device = device;
    waitsSpin = device.info(Cl.DEVICE_VENDOR_ID).number() == NVIDIA;
    finishNeedsMarker = device.platformName().equals("rusticl");
    cl_context_properties properties = new cl_context_properties();
    properties.addProperty(CL.CL_CONTEXT_PLATFORM, device.platform);
    int[] status = new int[1];
    devices = new cl_device_id[] {device.handle};
    handle = CL.clCreateContext(properties, 1, devices, null, null, status);
    check(status[0], "clCreateContext");
  }

  public void release() {
    CL.clReleaseContext(handle);
  }

  /** An in-order queue. */
  public NativeQueue createQueue(boolean profiling) {
    return createQueue(device, profiling);
  }

  /** The same on one of the device's sub-devices, which not every driver allows. */
  public NativeQueue createQueue(NativeDevice on, boolean profiling) {
    int[] status = new int[1];
    long properties = profiling ? CL.CL_QUEUE_PROFILING_ENABLE : 0;
    cl_command_queue queue = CL.clCreateCommandQueue(handle, on.handle, properties, status);
    check(status[0], "clCreateCommandQueue");
    return new NativeQueue(queue, finishNeedsMarker, waitsSpin);
  }

  /** A buffer. {@code hostAddress} is zero unless the flags name a host pointer. */
  public NativeMemory createBuffer(long flags, long size, long hostAddress) {
    int[] status = new int[1];
    cl_mem buffer =
        CL.clCreateBuffer(
            handle, flags, size, hostAddress == 0 ? null : Handles.at(hostAddress), status);
    check(status[0], "clCreateBuffer");
    return new NativeMemory(buffer);
  }

  public NativeMemory createSubBuffer(NativeMemory parent, long flags, long offset, long size) {
    int[] status = new int[1];
    cl_mem buffer =
        CL.clCreateSubBuffer(
            parent.handle,
            flags,
            CL.CL_BUFFER_CREATE_TYPE_REGION,
            new cl_buffer_region(offset, size),
            status);
    check(status[0], "clCreateSubBuffer");
    return new NativeMemory(buffer);
  }

  /** The fields of cl_image_format and cl_image_desc that the pool carries. */
  public record ImageShape(
      int type,
      int order,
      int channelType,
      long width,
      long height,
      long depth,
      long layers,
      long rowPitch) {}

  public NativeMemory createImage(long flags, ImageShape shape, @Nullable NativeMemory buffer) {
    cl_image_format format = new cl_image_format();
    format.image_channel_order = shape.order();
    format.image_channel_data_type = shape.channelType();
    cl_image_desc description = new cl_image_desc();
    description.image_type = shape.type();
    description.image_width = shape.width();
    description.image_height = shape.height();
    description.image_depth = shape.depth();
    description.image_array_size = shape.layers();
    description.image_row_pitch = shape.rowPitch();
    description.buffer = buffer == null ? null : buffer.handle;
    int[] status = new int[1];
    cl_mem image = CL.clCreateImage(handle, flags, format, description, null, status);
    check(status[0], "clCreateImage");
    return new NativeMemory(image);
  }

  public NativeSampler createSampler(boolean normalized, int addressingMode, int filterMode) {
    int[] status = new int[1];
    cl_sampler sampler = CL.clCreateSampler(handle, normalized, addressingMode, filterMode, status);
    check(status[0], "clCreateSampler");
    return new NativeSampler(sampler);
  }

  /** An array of cl_image_format, empty if the driver refuses the question. */
  public byte[] imageFormats(long access, int type) {
    int[] count = new int[1];
    if (CL.clGetSupportedImageFormats(handle, access, type, 0, null, count) != Cl.SUCCESS
        || count[0] == 0) {
      return new byte[0];
    }
    cl_image_format[] formats = new cl_image_format[count[0]];
    check(
        CL.clGetSupportedImageFormats(handle, access, type, formats.length, formats, null),
        "clGetSupportedImageFormats");
    ByteBuffer bytes = ByteBuffer.allocate(formats.length * 8).order(ByteOrder.LITTLE_ENDIAN);
    for (cl_image_format format : formats) {
      bytes.putInt(format.image_channel_order).putInt(format.image_channel_data_type);
    }
    return bytes.array();
  }
}
