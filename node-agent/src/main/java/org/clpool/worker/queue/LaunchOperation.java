package org.clpool.worker.queue;

import static org.clpool.worker.ProtocolViolation.require;

import com.google.protobuf.ByteString;
import org.clpool.worker.Limits;
import org.clpool.worker.codec.PlainLaunch;
import org.clpool.worker.codec.PlainLaunch.PlainArgument;
import org.clpool.worker.device.Device;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.memory.Image;
import org.clpool.worker.memory.Memory;
import org.clpool.worker.memory.ObjectTable;
import org.clpool.worker.memory.Resource;
import org.clpool.worker.memory.Sampler;
import org.clpool.worker.program.Kernel;
import org.clpool.worker.program.Program;
import org.clpool.worker.program.Shape;
import org.jspecify.annotations.Nullable;

/** Runs a kernel. */
final class LaunchOperation implements Operation {
  private final Program program;
  private final Kernel kernel;
  private final Shape shape;
  private final long localBytes;
  private final @Nullable Object[] arguments;

  LaunchOperation(PlainLaunch launch, Device device, ObjectTable objects) {
    program = retained(objects.get(launch.program(), Program.class), device);
    kernel = program.kernel(launch.kernel());
    shape = new Shape(launch);
    localBytes = kernel.localBytes(launch);
    arguments = new Object[launch.arguments().size()];
    for (int i = 0; i < arguments.length; i++) {
      PlainArgument argument = launch.arguments().get(i);
      long id = argument.object();
      arguments[i] =
          switch (kernel.kind(i)) {
            case KIND_VALUE -> value(argument.value());
            case KIND_BUFFER -> id == 0 ? Kernel.NULL_BUFFER : buffer(id, device, objects);
            case KIND_LOCAL -> Long.valueOf(argument.localSize());
            case KIND_IMAGE -> retained(objects.get(id, Image.class), device);
            case KIND_SAMPLER -> retained(objects.get(id, Sampler.class), device);
            default -> null;
          };
    }
  }

  boolean mayPrint() {
    return program.mayPrint();
  }

  @Override
  public boolean enqueuesAtOnce() {
    for (Object argument : arguments) {
      if (argument instanceof Memory memory && !memory.isReady()) {
        return false;
      }
    }
    return true;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    kernel.launch(queue, arguments, shape, localBytes, event);
  }

  @Override
  public void release() {
    for (Object argument : arguments) {
      if (argument instanceof Resource resource) {
        resource.release();
      }
    }
    program.release();
  }

  private static ByteString value(ByteString value) {
    require(value.size() <= Limits.ARGUMENT_BYTES, "a kernel argument is over 1 MiB");
    return value;
  }

  private static Memory buffer(long id, Device device, ObjectTable objects) {
    Memory memory = objects.get(id, Memory.class);
    require(!(memory instanceof Image), "an image is given for a buffer");
    return retained(memory, device);
  }

  private static <T extends Resource> T retained(T object, Device device) {
    require(object.device().equals(device), "a launch names an object of another device");
    object.retain();
    return object;
  }
}
