package org.clpool.worker.driver;

import static org.clpool.worker.driver.ClException.check;

import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.IntSupplier;
import org.jocl.CL;
import org.jocl.Pointer;
import org.jocl.cl_kernel;
import org.jocl.cl_program;
import org.jspecify.annotations.Nullable;

/**
 * A driver's program for one device. Strings hold one character per byte.
 *
 * <p>A link or a step from source that fails without naming an error is tried once more. Before
 * version 6, PoCL fails so if two of them write one program to its cache at once, as the pool's do
 * for several devices.
 */
public final class NativeProgram implements AutoCloseable {
  private static final int GLOBAL_VARIABLE_TOTAL_SIZE = 0x1185;
  private static final int SHORT_LOG_BYTES = 4096;

  private final NativeContext context;
  private final cl_program handle;

  /** PoCL 3.1 aborts if a binary is built twice. */
  private final boolean mayRepeat;

  private NativeProgram(NativeContext context, cl_program handle, boolean mayRepeat) {
    this.context = context;
    this.handle = handle;
    this.mayRepeat = mayRepeat;
  }

  public static NativeProgram ofSource(NativeContext context, String source) {
    int[] status = new int[1];
    String[] texts = {forJocl(source)};
    long[] sizes = {source.length()};
    cl_program program = CL.clCreateProgramWithSource(context.handle, 1, texts, sizes, status);
    check(status[0], "clCreateProgramWithSource");
    return new NativeProgram(context, program, true);
  }

  public static NativeProgram ofBinary(NativeContext context, byte[] binary) {
    int[] status = new int[1];
    long[] sizes = {binary.length};
    cl_program program =
        CL.clCreateProgramWithBinary(
            context.handle, 1, context.devices, sizes, new byte[][] {binary}, new int[1], status);
    check(status[0], "clCreateProgramWithBinary");
    return new NativeProgram(context, program, false);
  }

  public static NativeProgram ofIl(NativeContext context, byte[] module) {
    try (Scratch il = Scratch.of(module)) {
      long program =
          context
              .device
              .promoted("clCreateProgramWithIL")
              .create(context.handle.getNativePointer(), il.address(), module.length);
      return new NativeProgram(context, Handles.adopt(new cl_program(), program), false);
    }
  }

  /** A failed link may still give a program, which holds the log. */
  public record Linked(int status, @Nullable NativeProgram program) {}

  public static Linked link(NativeContext context, List<NativeProgram> inputs, String options) {
    Linked linked = linkOnce(context, inputs, options);
    boolean isUnexplained = linked.status() == Cl.LINK_PROGRAM_FAILURE && linked.program() == null;
    return isUnexplained ? linkOnce(context, inputs, options) : linked;
  }

  private static Linked linkOnce(
      NativeContext context, List<NativeProgram> inputs, String options) {
    int[] status = new int[1];
    cl_program[] handles = inputs.stream().map(input -> input.handle).toArray(cl_program[]::new);
    cl_program program =
        CL.clLinkProgram(
            context.handle,
            1,
            context.devices,
            forJocl(options),
            handles.length,
            handles,
            null,
            null,
            status);
    return new Linked(
        status[0], program == null ? null : new NativeProgram(context, program, false));
  }

  /** Returns the driver's status. */
  public int build(String options) {
    return step(() -> CL.clBuildProgram(handle, 1, context.devices, forJocl(options), null, null));
  }

  /** Returns the driver's status. */
  public int compile(String options) {
    return step(
        () ->
            CL.clCompileProgram(
                handle, 1, context.devices, forJocl(options), 0, null, null, null, null));
  }

  private int step(IntSupplier call) {
    int status = call.getAsInt();
    boolean hasFailed = status == Cl.BUILD_PROGRAM_FAILURE || status == Cl.COMPILE_PROGRAM_FAILURE;
    return hasFailed && mayRepeat && !namesAnError() ? call.getAsInt() : status;
  }

  private boolean namesAnError() {
    return logSize() > SHORT_LOG_BYTES
        || buildInfo(CL.CL_PROGRAM_BUILD_LOG).text().toLowerCase(Locale.ROOT).contains("error");
  }

  public byte[] log() {
    return buildInfo(CL.CL_PROGRAM_BUILD_LOG).string();
  }

  public long logSize() {
    long[] size = new long[1];
    CL.clGetProgramBuildInfo(handle, context.devices[0], CL.CL_PROGRAM_BUILD_LOG, 0, null, size);
    return size[0];
  }

  public long globalVariableSize() {
    return buildInfo(GLOBAL_VARIABLE_TOTAL_SIZE).number();
  }

  /** An executable's kernels, in the driver's order. */
  public List<String> kernelNames() {
    return Arrays.stream(info(CL.CL_PROGRAM_KERNEL_NAMES).text().split(";", -1))
        .map(String::trim)
        .filter(name -> !name.isEmpty())
        .toList();
  }

  public NativeKernel createKernel(String name) {
    int[] status = new int[1];
    cl_kernel kernel = CL.clCreateKernel(handle, forJocl(name), status);
    check(status[0], "clCreateKernel");
    return new NativeKernel(kernel, context.device);
  }

  public long binarySize() {
    return info(CL.CL_PROGRAM_BINARY_SIZES).number();
  }

  /** The driver's binary, whose size {@link #binarySize} gave. */
  public ByteBuffer binary(int size) {
    ByteBuffer binary = ByteBuffer.allocateDirect(size);
    Pointer list = Pointer.to(Pointer.to(binary));
    check(
        CL.clGetProgramInfo(handle, CL.CL_PROGRAM_BINARIES, Long.BYTES, list, null),
        "clGetProgramInfo");
    return binary;
  }

  @Override
  public void close() {
    CL.clReleaseProgram(handle);
  }

  private Answer info(int name) {
    return Answer.of((n, v, r) -> CL.clGetProgramInfo(handle, name, n, v, r));
  }

  private Answer buildInfo(int name) {
    return Answer.of(
        (n, v, r) -> CL.clGetProgramBuildInfo(handle, context.devices[0], name, n, v, r));
  }

  /** The string that JOCL, which encodes with the default charset, turns into these bytes. */
  private static String forJocl(String bytesAsCharacters) {
    Charset charset = Charset.defaultCharset();
    if (charset.equals(StandardCharsets.ISO_8859_1)) {
      return bytesAsCharacters;
    }
    byte[] bytes = bytesAsCharacters.getBytes(StandardCharsets.ISO_8859_1);
    String text = new String(bytes, charset);
    if (!Arrays.equals(text.getBytes(charset), bytes)) {
      throw new ClException(
          Cl.OUT_OF_RESOURCES,
          "the text is not valid " + charset + "; run the worker with -Dfile.encoding=ISO-8859-1");
    }
    return text;
  }
}
