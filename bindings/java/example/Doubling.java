import static org.clpool.microprogram.Microprogram.NONE;

import java.util.Map;
import org.clpool.microprogram.Microprogram;
import org.clpool.microprogram.Microprogram.Comparison;
import org.clpool.microprogram.Microprogram.Operation;
import org.clpool.microprogram.Microprogram.Type;
import org.clpool.microprogram.MicroprogramException;
import org.clpool.microprogram.Run;
import org.jocl.CL;
import org.jocl.Pointer;
import org.jocl.cl_command_queue;
import org.jocl.cl_context;
import org.jocl.cl_device_id;
import org.jocl.cl_mem;
import org.jocl.cl_platform_id;
import org.jocl.cl_program;

/** With JOCL: a kernel doubles a number until it passes 1,000. Then two mistakes are reported. */
public final class Doubling {
  private static final String SOURCE = "kernel void twice(global float *x) { *x *= 2; }";

  @SuppressWarnings("deprecation")
  public static void main(String[] arguments) {
    CL.setExceptionsEnabled(true);
    cl_platform_id[] platform = new cl_platform_id[1];
    cl_device_id[] device = new cl_device_id[1];
    CL.clGetPlatformIDs(1, platform, null);
    CL.clGetDeviceIDs(platform[0], CL.CL_DEVICE_TYPE_ALL, 1, device, null);
    cl_context context = CL.clCreateContext(null, 1, device, null, null, null);
    cl_command_queue queue = CL.clCreateCommandQueue(context, device[0], 0, null);
    cl_program code = CL.clCreateProgramWithSource(context, 1, new String[] {SOURCE}, null, null);
    CL.clBuildProgram(code, 0, null, null, null, null);
    long twice = CL.clCreateKernel(code, "twice", null).getNativePointer();
    cl_mem memory = CL.clCreateBuffer(context, CL.CL_MEM_READ_WRITE, Float.BYTES, null, null);

    try (Microprogram m = new Microprogram(context.getNativePointer())) {
      int buffer = m.newBuffer(memory.getNativePointer());
      int value = m.newRegister(Type.FLOAT, 0);
      int again = m.newLabel();
      m.store(value, buffer, NONE);
      m.place(again);
      m.launch(twice, new int[] {buffer}, null, new int[] {m.newRegister(Type.INT, 1)}, null);
      m.load(value, buffer, NONE);
      m.send(0, value, NONE, NONE);
      m.branch(again, Comparison.LT, value, m.newRegister(Type.FLOAT, 1000));
      m.finish();
      try (Run run =
          m.enqueue(
              queue.getNativePointer(),
              Map.of(value, 3),
              100,
              message -> System.out.println("reached " + message.data().getFloat()))) {
        run.await();
      }
    }
    float[] result = new float[1];
    CL.clEnqueueReadBuffer(queue, memory, true, 0, Float.BYTES, Pointer.to(result), 0, null, null);
    System.out.println("ended at " + result[0]);

    try (Microprogram m = new Microprogram(context.getNativePointer())) {
      m.branch(m.newLabel(), Comparison.ALWAYS, NONE, NONE);
      m.finish();
    } catch (MicroprogramException refusal) {
      System.out.println(refusal.getMessage());
    }
    try (Microprogram m = new Microprogram(context.getNativePointer())) {
      int zero = m.newRegister(Type.INT, 0);
      m.compute(zero, Operation.DIV, zero, zero);
      m.finish();
      try (Run run = m.enqueue(queue.getNativePointer(), Map.of(), 1, message -> {})) {
        run.await();
      }
    } catch (MicroprogramException fault) {
      System.out.println(fault.getMessage());
    }
  }
}
