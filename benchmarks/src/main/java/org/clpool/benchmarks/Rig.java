package org.clpool.benchmarks;

import static org.jocl.CL.CL_DEVICE_NAME;
import static org.jocl.CL.CL_MEM_READ_WRITE;
import static org.jocl.CL.clBuildProgram;
import static org.jocl.CL.clCreateBuffer;
import static org.jocl.CL.clCreateCommandQueue;
import static org.jocl.CL.clCreateContext;
import static org.jocl.CL.clCreateKernel;
import static org.jocl.CL.clCreateProgramWithSource;
import static org.jocl.CL.clEnqueueNDRangeKernel;
import static org.jocl.CL.clFinish;
import static org.jocl.CL.clGetDeviceIDs;
import static org.jocl.CL.clGetDeviceInfo;
import static org.jocl.CL.clGetPlatformIDs;
import static org.jocl.CL.clSetKernelArg;

import java.nio.charset.StandardCharsets;
import org.jocl.CL;
import org.jocl.CLException;
import org.jocl.Pointer;
import org.jocl.Sizeof;
import org.jocl.cl_command_queue;
import org.jocl.cl_context;
import org.jocl.cl_device_id;
import org.jocl.cl_kernel;
import org.jocl.cl_mem;
import org.jocl.cl_platform_id;
import org.jocl.cl_program;

/**
 * The first platform that has devices, with a queue for each and a kernel that adds one to a
 * buffer's first word. There is one for the life of the JVM, so that all trials share one session.
 */
final class Rig {
  /** JOCL's own constant is -1, which rusticl refuses. */
  private static final long ALL_DEVICES = 0xFFFFFFFFL;

  private static final long[] ONE_ITEM = {1};
  private static final String SOURCE = "kernel void touch(global uint *words) { words[0]++; }";

  static final Rig INSTANCE = new Rig();

  private final cl_device_id[] devices = findDevices();
  private final cl_context context;
  private final cl_command_queue[] queues;
  private final cl_kernel kernel;

  @SuppressWarnings("deprecation") // JOCL's newer call cuts its property list short.
  private Rig() {
    context = clCreateContext(null, devices.length, devices, null, null, null);
    queues = new cl_command_queue[devices.length];
    for (int i = 0; i < devices.length; i++) {
      queues[i] = clCreateCommandQueue(context, devices[i], 0, null);
    }
    cl_program program = clCreateProgramWithSource(context, 1, new String[] {SOURCE}, null, null);
    clBuildProgram(program, 0, null, "", null, null);
    kernel = clCreateKernel(program, "touch", null);
  }

  int deviceCount() {
    return devices.length;
  }

  String deviceName() {
    byte[] name = new byte[1024];
    clGetDeviceInfo(devices[0], CL_DEVICE_NAME, name.length, Pointer.to(name), null);
    return new String(name, StandardCharsets.UTF_8).trim();
  }

  cl_command_queue queue(int device) {
    return queues[device];
  }

  cl_mem newBuffer(long bytes) {
    return clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, null, null);
  }

  /** Chooses the buffer that later launches change. */
  void aim(cl_mem buffer) {
    clSetKernelArg(kernel, 0, Sizeof.cl_mem, Pointer.to(buffer));
  }

  void launch(int device) {
    clEnqueueNDRangeKernel(queues[device], kernel, 1, null, ONE_ITEM, ONE_ITEM, 0, null, null);
  }

  void launchAndWait(int device) {
    launch(device);
    clFinish(queues[device]);
  }

  private static cl_device_id[] findDevices() {
    CL.setExceptionsEnabled(true);
    int[] count = new int[1];
    clGetPlatformIDs(0, null, count);
    cl_platform_id[] platforms = new cl_platform_id[count[0]];
    clGetPlatformIDs(platforms.length, platforms, null);
    for (cl_platform_id platform : platforms) {
      try {
        clGetDeviceIDs(platform, ALL_DEVICES, 0, null, count);
      } catch (CLException e) {
        if (e.getStatus() == CL.CL_DEVICE_NOT_FOUND) {
          continue;
        }
        throw e;
      }
      cl_device_id[] devices = new cl_device_id[count[0]];
      clGetDeviceIDs(platform, ALL_DEVICES, devices.length, devices, null);
      return devices;
    }
    throw new IllegalStateException("no OpenCL platform offers a device");
  }
}
