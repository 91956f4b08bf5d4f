package org.clpool.worker.engine.program;

import com.google.protobuf.ByteString;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Arrays;
import org.clpool.proto.KernelInfo;
import org.clpool.proto.Launch;
import org.clpool.proto.Parameter;
import org.clpool.proto.Property;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeKernel;
import org.clpool.worker.driver.NativeProgram;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.driver.NativeSvm;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.memory.Memory;
import org.clpool.worker.engine.memory.Reached;
import org.clpool.worker.engine.memory.Sampler;
import org.jspecify.annotations.Nullable;

/**
 * One kernel of a program. Any thread may call: each borrows a driver's kernel of its own, so that
 * a launch which blocks holds up no other queue.
 */
public final class Kernel {
  /** The argument that stands for a null buffer. */
  public static final Object NULL_BUFFER = new Object();

  // Keeps a sum of local sizes from overflowing, and is still more than any device has.
  private static final long MAX_LOCAL_BYTES = 1L << 40;

  /** A driver's kernel, and the arguments that it has been given. */
  private static final class Instance {
    final NativeKernel handle;
    final @Nullable Object[] arguments;
    boolean reachesAny;

    Instance(NativeKernel handle, int count) {
      this.handle = handle;
      arguments = new Object[count];
    }
  }

  private final NativeProgram program;
  private final String name;
  private final Parameter.Kind[] kinds;
  private final ShapeRules rules;
  private final boolean nonUniform;
  private final long groupSize;
  private final long[] requiredGroup;
  private final long localMemoryBytes;
  private final ArrayDeque<Instance> idle = new ArrayDeque<>(1);

  Kernel(NativeProgram program, KernelInfo info, ShapeRules rules, boolean nonUniform) {
    this.program = program;
    this.rules = rules;
    this.nonUniform = nonUniform;
    name = info.getName().toString(StandardCharsets.ISO_8859_1);
    kinds =
        info.getParametersList().stream().map(Parameter::getKind).toArray(Parameter.Kind[]::new);
    groupSize = workGroup(info, Cl.KERNEL_WORK_GROUP_SIZE)[0];
    requiredGroup = workGroup(info, Cl.KERNEL_COMPILE_WORK_GROUP_SIZE);
    localMemoryBytes = workGroup(info, Cl.KERNEL_LOCAL_MEM_SIZE)[0];
  }

  /** The same kernel in its program's sliced form, where it has two more parameters. */
  Kernel(Kernel original, NativeProgram form) {
    program = form;
    rules = original.rules;
    nonUniform = original.nonUniform;
    name = original.name;
    requiredGroup = original.requiredGroup;
    localMemoryBytes = original.localMemoryBytes;
    kinds = Arrays.copyOf(original.kinds, original.kinds.length + 2);
    kinds[kinds.length - 2] = Parameter.Kind.KIND_VALUE;
    kinds[kinds.length - 1] = Parameter.Kind.KIND_BUFFER;
    try (NativeKernel handle = form.createKernel(name)) {
      groupSize = handle.workGroupInfo(Cl.KERNEL_WORK_GROUP_SIZE).number();
      if (handle.info(Cl.KERNEL_NUM_ARGS).number() != kinds.length) {
        throw new ClException(Cl.INVALID_KERNEL_ARGS, name + " has other parameters when sliced");
      }
    }
  }

  long computeUnits() {
    return rules.computeUnits;
  }

  /** A driver's kernel with no arguments set, which the caller closes. */
  NativeKernel create() {
    return program.createKernel(name);
  }

  public String name() {
    return name;
  }

  public Parameter.Kind kind(int index) {
    ProtocolViolation.require(index >= 0 && index < kinds.length, "a kernel has no such parameter");
    return kinds[index];
  }

  /** Checks that the launch has every argument, and returns the local memory that it needs. */
  public long localBytes(Launch launch) {
    ProtocolViolation.require(
        launch.getArgumentsCount() == kinds.length, "a launch has the wrong number of arguments");
    long bytes = localMemoryBytes;
    for (int i = 0; i < kinds.length; i++) {
      if (kinds[i] == Parameter.Kind.KIND_LOCAL) {
        long size = launch.getArguments(i).getLocalSize();
        bytes += size < 0 ? MAX_LOCAL_BYTES : Math.min(size, MAX_LOCAL_BYTES);
      }
    }
    return bytes;
  }

  /** Throws unless the driver's limits allow the launch. Returns the work-group size to use. */
  public long @Nullable [] checkShape(Shape shape, long localBytes) {
    long[] local = shape.local;
    boolean required = requiredGroup[0] != 0;
    if (required) {
      local = local != null ? local : Arrays.copyOf(requiredGroup, shape.global.length);
      for (int i = 0; i < requiredGroup.length; i++) {
        if (requiredGroup[i] != (i < local.length ? local[i] : 1)) {
          throw ShapeRules.refuse(
              Cl.INVALID_WORK_GROUP_SIZE,
              local,
              "is not the " + Arrays.toString(requiredGroup) + " that " + name + " requires");
        }
      }
    }
    if (local != null) {
      rules.checkGroup(shape.global, local, groupSize, nonUniform);
    }
    rules.checkLocalMemory(localBytes);
    return local;
  }

  /** Throws unless the driver takes a value of this size. */
  public void checkArgument(int index, long size) {
    if (size <= 0 || size > Limits.ARGUMENT_BYTES || kinds[index] != Parameter.Kind.KIND_VALUE) {
      throw new ClException(
          Cl.INVALID_ARG_SIZE, "no argument of " + name + " has " + size + " bytes");
    }
    Instance instance = borrow();
    try {
      instance.arguments[index] = null;
      instance.handle.setValue(index, new byte[(int) size]);
    } finally {
      giveBack(instance);
    }
  }

  /**
   * Enqueues the kernel. Each argument is a {@link Memory}, a {@link Pointer}, {@link
   * #NULL_BUFFER}, a {@link Sampler}, a value's {@link ByteString}, a local size as a {@link Long},
   * or null if unsupported.
   */
  void launch(
      NativeQueue queue,
      @Nullable Object[] arguments,
      Reached reached,
      Shape shape,
      long localBytes,
      @Nullable NativeEvent event) {
    long[] local = checkShape(shape, localBytes);
    long[] addresses = reached.prepare();
    Instance instance = borrow();
    while (instance.reachesAny && addresses.length == 0) {
      // No call empties its list, which may name freed memory.
      instance.handle.close();
      instance = borrow();
    }
    try {
      if (addresses.length > 0) {
        instance.reachesAny = true;
        NativeSvm.setReached(instance.handle, addresses);
      }
      for (int i = 0; i < arguments.length; i++) {
        Object argument = arguments[i];
        // Memory that was swapped has another handle.
        Object given = argument instanceof Memory memory ? memory.handle() : argument;
        if (given == null || !given.equals(instance.arguments[i])) {
          instance.arguments[i] = null;
          set(instance.handle, i, argument);
          instance.arguments[i] = given;
        }
      }
      queue.launch(instance.handle, shape.offset, shape.global, local, event);
    } finally {
      giveBack(instance);
    }
  }

  void set(NativeKernel kernel, int index, @Nullable Object argument) {
    if (argument instanceof ByteString value) {
      kernel.setValue(index, value.toByteArray());
    } else if (argument instanceof Memory memory) {
      kernel.setMemory(index, memory.handle());
    } else if (argument instanceof Pointer pointer) {
      NativeSvm.setPointer(kernel, index, pointer.address);
    } else if (argument instanceof Long size) {
      kernel.setLocal(index, size);
    } else if (argument instanceof Sampler sampler) {
      kernel.setSampler(index, sampler.handle());
    } else if (argument != null) {
      kernel.setMemory(index, null);
    } else {
      throw new ClException(
          Cl.INVALID_KERNEL_ARGS, name + " takes a pipe or a queue, which the pool does not carry");
    }
  }

  private Instance borrow() {
    synchronized (idle) {
      if (!idle.isEmpty()) {
        return idle.pop();
      }
    }
    return new Instance(create(), kinds.length);
  }

  private void giveBack(Instance instance) {
    synchronized (idle) {
      idle.push(instance);
    }
  }

  void dispose() {
    synchronized (idle) {
      idle.forEach(instance -> instance.handle.close());
    }
  }

  private static long[] workGroup(KernelInfo info, int name) {
    for (Property property : info.getWorkGroupList()) {
      if (property.getName() == name) {
        return ShapeRules.sizes(property.getValue().toByteArray());
      }
    }
    return new long[3];
  }
}
