package org.clpool.worker.engine.program;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.clpool.proto.Argument;
import org.clpool.proto.AskKernel;
import org.clpool.proto.Launch;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeContext;
import org.clpool.worker.driver.NativeKernel;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.driver.NativeSampler;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;

/**
 * The queries about a kernel whose answer depends on a range, and so cannot come with its build.
 * The reader checks each, and the thread that answers it blocks.
 */
public final class KernelQuestions {
  private static final int RGBA = 0x10B5;
  private static final int UNORM_INT8 = 0x10D2;
  private static final int ADDRESS_NONE = 0x1130;
  private static final int FILTER_NEAREST = 0x1140;

  private final Program program;
  private final Device device;
  private final Kernel kernel;

  public KernelQuestions(Program program, int kernel) {
    this.program = program;
    this.kernel = program.kernel(kernel);
    device = program.device();
  }

  public static void check(AskKernel question) {
    int count = question.getAnswerCount();
    ProtocolViolation.require(
        question.getInputCount() <= 3 && count >= 1 && count <= 3,
        "a question about sub-groups has more than three sizes");
  }

  public List<Long> subGroups(AskKernel question) {
    if (!device.description().hasSubGroups()) {
      throw new ClException(Cl.INVALID_OPERATION, "the device has no sub-groups");
    }
    long[] input = question.getInputList().stream().mapToLong(Long::longValue).toArray();
    if (Arrays.stream(input).anyMatch(size -> size == 0)) {
      // Some drivers divide by it.
      return List.of(0L, 0L, 0L);
    }
    NativeKernel asked = program.handle().createKernel(kernel.name());
    try {
      return boxed(asked.subGroupInfo(question.getName(), input, question.getAnswerCount()));
    } finally {
      asked.release();
    }
  }

  /** The driver wants every argument set. Objects get stand-ins, so that no storage is needed. */
  public List<Long> suggestedLocalSize(Launch launch, Shape shape) {
    if (!device.description().offers("cl_khr_suggested_local_work_size")) {
      throw new ClException(Cl.INVALID_OPERATION, "the device suggests no work-group sizes");
    }
    NativeKernel asked = program.handle().createKernel(kernel.name());
    List<Runnable> releases = new ArrayList<>(List.of(asked::release));
    try {
      for (int i = 0; i < launch.getArgumentsCount(); i++) {
        Argument argument = launch.getArguments(i);
        switch (kernel.kind(i)) {
          case KIND_VALUE -> asked.setValue(i, argument.getValue().toByteArray());
          case KIND_LOCAL -> asked.setLocal(i, argument.getLocalSize());
          case KIND_IMAGE -> setAnyImage(asked, i, releases);
          case KIND_SAMPLER -> {
            NativeSampler sampler =
                device.context().createSampler(false, ADDRESS_NONE, FILTER_NEAREST);
            releases.add(sampler::release);
            asked.setSampler(i, sampler);
          }
          default -> asked.setMemory(i, null);
        }
      }
      NativeQueue queue = device.borrowQueue();
      releases.add(() -> device.giveBack(queue));
      return boxed(asked.suggestedLocalSize(queue, shape.offset, shape.global));
    } finally {
      releases.forEach(Runnable::run);
    }
  }

  /** Tries each type of image until the driver takes one. */
  private void setAnyImage(NativeKernel asked, int index, List<Runnable> releases) {
    NativeContext context = device.context();
    NativeMemory pixels = context.createBuffer(Cl.MEM_READ_WRITE, 16, 0);
    releases.add(pixels::release);
    for (int type = Cl.MEM_OBJECT_IMAGE2D; ; type++) {
      boolean isLast = type == Cl.MEM_OBJECT_IMAGE1D_BUFFER;
      try {
        NativeMemory image =
            context.createImage(
                Cl.MEM_READ_WRITE,
                new NativeContext.ImageShape(type, RGBA, UNORM_INT8, 2, 2, 2, 2),
                isLast ? pixels : null);
        releases.add(image::release);
        asked.setMemory(index, image);
        return;
      } catch (ClException refused) {
        if (isLast) {
          throw refused;
        }
      }
    }
  }

  private static List<Long> boxed(long[] sizes) {
    return Arrays.stream(sizes).boxed().toList();
  }
}
