package org.clpool.worker.engine.microprogram;

import com.google.protobuf.InvalidProtocolBufferException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.clpool.proto.Argument;
import org.clpool.proto.Launch;
import org.clpool.proto.MicroRun;
import org.clpool.proto.MicroStep;
import org.clpool.proto.Parameter;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Image;
import org.clpool.worker.engine.memory.Memory;
import org.clpool.worker.engine.memory.ObjectTable;
import org.clpool.worker.engine.memory.Resource;
import org.clpool.worker.engine.memory.Sampler;
import org.clpool.worker.engine.program.Kernel;
import org.clpool.worker.engine.program.Program;
import org.clpool.worker.engine.program.Slicer;
import org.jspecify.annotations.Nullable;

/** The session's objects that a checked run names, retained. The reader makes it. */
final class Bindings {
  /** A launch step's kernel, with its arguments as {@link Kernel#launch} takes them. */
  static final class Call {
    final Kernel kernel;
    final Slicer slicer;
    final @Nullable Object[] arguments;
    final long fixedLocalBytes;

    private Call(Program program, Launch launch) {
      kernel = program.kernel(launch.getKernel());
      slicer = program.slicer(launch.getKernel());
      fixedLocalBytes = kernel.localBytes(launch);
      arguments = new Object[launch.getArgumentsCount()];
    }
  }

  final Device device;
  private final ObjectTable objects;
  private final List<Resource> retained = new ArrayList<>();
  private final @Nullable Memory[] buffers;
  private final @Nullable Call[] calls;

  Bindings(MicroRun run, Device device, ObjectTable objects) {
    this.device = device;
    this.objects = objects;
    buffers = new Memory[run.getNamesCount() + 1];
    for (int name = 1; name < buffers.length; name++) {
      long id = run.getNames(name - 1).getBuffer();
      buffers[name] = id == 0 ? null : retainBuffer(id);
    }
    calls = new Call[run.getStepsCount()];
    for (int i = 0; i < calls.length; i++) {
      if (run.getSteps(i).getKind() == MicroStep.Kind.KIND_LAUNCH) {
        calls[i] = bind(run.getSteps(i), new Checker(run, i));
      }
    }
  }

  Memory buffer(int buffer) {
    return Objects.requireNonNull(buffers[buffer]);
  }

  Call call(int step) {
    return Objects.requireNonNull(calls[step]);
  }

  Object[] objects() {
    return retained.toArray();
  }

  /** Gives all the memory its storage. It may block, and fail. */
  void allocate() {
    for (Resource resource : retained) {
      if (resource instanceof Memory memory) {
        memory.handle();
      }
    }
  }

  void release() {
    retained.forEach(Resource::release);
  }

  private Call bind(MicroStep step, Checker checker) {
    Launch launch;
    try {
      launch = Launch.parseFrom(step.getLaunch());
    } catch (InvalidProtocolBufferException e) {
      throw new ProtocolViolation("a micro-program's launch cannot be decoded: " + e.getMessage());
    }
    Call call = new Call(retain(launch.getProgram(), Program.class), launch);
    checker.require(step.getOperandsCount() == Checker.ARGUMENTS + call.arguments.length);
    for (int i = 0; i < call.arguments.length; i++) {
      Parameter.Kind kind = call.kernel.kind(i);
      checker.checkArgument(i, kind);
      Argument argument = launch.getArguments(i);
      checker.require(argument.getValue().size() <= Limits.ARGUMENT_BYTES);
      long id = argument.getObject();
      call.arguments[i] =
          switch (kind) {
            case KIND_VALUE -> argument.getValue();
            case KIND_BUFFER -> id == 0 ? Kernel.NULL_BUFFER : retainBuffer(id);
            case KIND_LOCAL -> Long.valueOf(argument.getLocalSize());
            case KIND_IMAGE -> retain(id, Image.class);
            case KIND_SAMPLER -> retain(id, Sampler.class);
            default -> null;
          };
    }
    return call;
  }

  private Memory retainBuffer(long id) {
    Memory memory = retain(id, Memory.class);
    ProtocolViolation.require(!(memory instanceof Image), "an image is given for a buffer");
    return memory;
  }

  private <T extends Resource> T retain(long id, Class<T> kind) {
    T object = objects.get(id, kind);
    ProtocolViolation.require(
        object.device().equals(device), "a micro-program names an object of another device");
    object.retain();
    retained.add(object);
    return object;
  }
}
