package org.clpool.worker.engine.queue;

import static org.clpool.worker.engine.contract.ProtocolViolation.require;

import com.google.protobuf.ByteString;
import org.clpool.proto.Argument;
import org.clpool.proto.Launch;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Image;
import org.clpool.worker.engine.memory.Memory;
import org.clpool.worker.engine.memory.ObjectTable;
import org.clpool.worker.engine.memory.Reached;
import org.clpool.worker.engine.memory.Resource;
import org.clpool.worker.engine.memory.Sampler;
import org.clpool.worker.engine.program.Call;
import org.clpool.worker.engine.program.Kernel;
import org.clpool.worker.engine.program.Pointer;
import org.clpool.worker.engine.program.Program;
import org.clpool.worker.engine.program.Shape;
import org.clpool.worker.engine.program.Slicer;
import org.clpool.worker.engine.turn.Work;
import org.jspecify.annotations.Nullable;

/** Runs a kernel. */
final class LaunchOperation implements Operation {
  private final Program program;
  private final @Nullable Object[] arguments;
  private final Reached reached;
  private final Call call;

  LaunchOperation(Launch launch, Device device, ObjectTable objects) {
    program = retained(objects.get(launch.getProgram(), Program.class), device);
    Kernel kernel = program.kernel(launch.getKernel());
    Shape shape = new Shape(launch);
    long firstGroup = launch.getFirstGroup();
    require(
        firstGroup == 0 || (firstGroup > 0 && launch.getLocalSizeCount() > 0 && !launch.hasPart()),
        "the rest of a launch has no local size, or is a part");
    long localBytes = kernel.localBytes(launch);
    reached = Reached.of(launch.getReachedList(), device, objects);
    arguments = new Object[launch.getArgumentsCount()];
    for (int i = 0; i < arguments.length; i++) {
      Argument argument = launch.getArguments(i);
      long id = argument.getObject();
      arguments[i] =
          switch (kernel.kind(i)) {
            case KIND_VALUE -> value(argument.getValue());
            case KIND_BUFFER ->
                id == 0 ? Pointer.orNull(argument, device) : buffer(id, device, objects);
            case KIND_LOCAL -> Long.valueOf(argument.getLocalSize());
            case KIND_IMAGE -> retained(objects.get(id, Image.class), device);
            case KIND_SAMPLER -> retained(objects.get(id, Sampler.class), device);
            default -> null;
          };
    }
    Slicer slicer = program.slicer(launch.getKernel());
    call = new Call(slicer, shape, arguments, reached, localBytes, firstGroup);
  }

  boolean mayPrint() {
    return program.mayPrint();
  }

  @Override
  public Work work() {
    return call;
  }

  @Override
  public @Nullable Object[] uses() {
    return reached.with(arguments);
  }

  @Override
  public void prepare() {
    for (Object argument : arguments) {
      if (argument instanceof Memory memory) {
        memory.handle();
      }
    }
    reached.prepare();
  }

  @Override
  public boolean mayHaveWritten() {
    return call.hasStarted();
  }

  @Override
  public boolean enqueuesAtOnce() {
    for (Object argument : arguments) {
      if (argument instanceof Memory memory && !memory.isReady()) {
        return false;
      }
    }
    return reached.isReady();
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    call.launch(queue, event);
  }

  @Override
  public void release() {
    for (Object argument : arguments) {
      if (argument instanceof Resource resource) {
        resource.release();
      }
    }
    reached.release();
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
