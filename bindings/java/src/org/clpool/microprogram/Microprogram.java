package org.clpool.microprogram;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * cl_clpool_microprogram for Java, call for call. OpenCL handles are longs, as JOCL's {@code
 * getNativePointer()} and LWJGL give them. Names are ints, and methods that record a step return
 * its number.
 */
public final class Microprogram implements AutoCloseable {
  /** No name. As an offset it is zero, and as a size the rest of the buffer. */
  public static final int NONE = 0;

  /** A register's type, in the header's order. */
  public enum Type {
    INT,
    UINT,
    LONG,
    ULONG,
    FLOAT,
    DOUBLE
  }

  /** What {@link #compute} does. */
  public enum Operation {
    SET(0x10),
    NEG(0x11),
    ABS(0x12),
    SQRT(0x13),
    ADD(0x20),
    SUB(0x21),
    MUL(0x22),
    DIV(0x23),
    MIN(0x24),
    MAX(0x25),
    REM(0x30),
    AND(0x31),
    OR(0x32),
    XOR(0x33),
    SHL(0x34),
    SHR(0x35);

    private final int number;

    Operation(int number) {
      this.number = number;
    }
  }

  /** When {@link #branch} is taken, in the header's order. */
  public enum Comparison {
    ALWAYS,
    EQ,
    NE,
    LT,
    LE,
    GT,
    GE
  }

  private static final int FIRST_COMPARISON = 0x40;
  private static final int INVALID_CONTEXT = -34;

  private final Map<Integer, Type> types = new HashMap<>();
  private long handle;

  public Microprogram(long context) {
    handle = Calls.create(context);
    if (handle == 0) {
      throw new MicroprogramException(INVALID_CONTEXT, "this is not a context of clpool");
    }
  }

  public int newRegister(Type type, Number value) {
    int name = Calls.newRegister(handle, type.ordinal() + 1, bits(type, value));
    types.put(name, type);
    return name;
  }

  /** With zero, every enqueue must give the buffer as a parameter. */
  public int newBuffer(long buffer) {
    return Calls.newBuffer(handle, buffer);
  }

  public int newLabel() {
    return step(Calls.LABEL, "");
  }

  public void place(int label) {
    step(Calls.PLACE, "", label);
  }

  public int compute(int target, Operation operation, int a, int b) {
    return step(Calls.COMPUTE, "", target, operation.number, a, b);
  }

  public int branch(int label, Comparison comparison, int a, int b) {
    return step(Calls.BRANCH, "", label, FIRST_COMPARISON + comparison.ordinal(), a, b);
  }

  public int swap(int a, int b) {
    return step(Calls.SWAP, "", a, b);
  }

  public int load(int value, int buffer, int offset) {
    return step(Calls.LOAD, "", value, buffer, offset);
  }

  public int store(int value, int buffer, int offset) {
    return step(Calls.STORE, "", value, buffer, offset);
  }

  public int fill(int pattern, int buffer, int offset, int size) {
    return step(Calls.FILL, "", pattern, buffer, offset, size);
  }

  public int copy(int source, int target, int sourceOffset, int targetOffset, int size) {
    return step(Calls.COPY, "", source, target, sourceOffset, targetOffset, size);
  }

  /** The offsets and local sizes may be null, and else are as many as the global sizes. */
  public int launch(long kernel, int[] arguments, int[] offset, int[] global, int[] local) {
    int dimensions = global.length;
    int[] names = new int[3 * dimensions + arguments.length];
    int[][] range = {offset, global, local};
    for (int i = 0; i < range.length; i++) {
      if (range[i] != null) {
        if (range[i].length != dimensions) {
          throw new IllegalArgumentException("the range's parts differ in their dimensions");
        }
        System.arraycopy(range[i], 0, names, i * dimensions, dimensions);
      }
    }
    System.arraycopy(arguments, 0, names, 3 * dimensions, arguments.length);
    return Calls.launch(handle, kernel, dimensions, names);
  }

  public int send(int tag, int what, int offset, int size) {
    return step(Calls.SEND, "", tag, what, offset, size);
  }

  public int loadFile(String path, int buffer, int offset, int size) {
    return step(Calls.LOAD_FILE, path, buffer, offset, size);
  }

  public int saveFile(String path, int buffer, int offset, int size) {
    return step(Calls.SAVE_FILE, path, buffer, offset, size);
  }

  /** Finalizes the micro-program, or throws its first mistake. */
  public void finish() {
    int status = Calls.finish(handle);
    if (status != 0) {
      throw new MicroprogramException(status, new String(Calls.reason(handle, 0), UTF_8));
    }
  }

  /** A parameter gives a register its first value, or a buffer name its cl_mem. */
  public Run enqueue(
      long queue,
      Map<Integer, ? extends Number> parameters,
      long stepLimit,
      Consumer<Run.Message> receiver,
      long... waitList) {
    long[] words = new long[2 * parameters.size() + waitList.length];
    int at = 0;
    for (Map.Entry<Integer, ? extends Number> parameter : parameters.entrySet()) {
      words[at++] = parameter.getKey();
      words[at++] = bits(types.getOrDefault(parameter.getKey(), Type.LONG), parameter.getValue());
    }
    System.arraycopy(waitList, 0, words, at, waitList.length);
    Run run = new Run(receiver);
    long event = Calls.enqueue(queue, handle, at / 2, words, stepLimit, run);
    if (event < 0) {
      throw new MicroprogramException((int) event, "the run is refused; CLPOOL_LOG=info says why");
    }
    run.event = event;
    return run;
  }

  /** Runs that were enqueued go on. */
  @Override
  public void close() {
    if (handle != 0) {
      Calls.release(handle);
      handle = 0;
    }
  }

  private int step(int kind, String path, int... operands) {
    if (path.indexOf(0) >= 0) {
      throw new IllegalArgumentException("a path holds a NUL");
    }
    byte[] text = path.getBytes(UTF_8);
    return Calls.record(handle, kind, Arrays.copyOf(text, text.length + 1), operands);
  }

  private static long bits(Type type, Number value) {
    return switch (type) {
      case FLOAT -> Float.floatToRawIntBits(value.floatValue());
      case DOUBLE -> Double.doubleToRawLongBits(value.doubleValue());
      default -> value.longValue();
    };
  }
}
