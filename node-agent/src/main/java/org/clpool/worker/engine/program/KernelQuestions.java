package org.clpool.worker.engine.program;

import java.util.Arrays;
import java.util.List;
import org.clpool.proto.Argument;
import org.clpool.proto.AskKernel;
import org.clpool.proto.Launch;
import org.clpool.proto.Parameter;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeKernel;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;

/**
 * The queries about a kernel whose answer depends on a range, and so cannot come with its build.
 * The reader checks each, and the thread that answers it blocks.
 */
public final class KernelQuestions {
  private final Device device;
  private final Kernel kernel;

  public KernelQuestions(Program program, int kernel) {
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
    try (NativeKernel asked = kernel.create()) {
      return boxed(asked.subGroupInfo(question.getName(), input, question.getAnswerCount()));
    }
  }

  public List<Long> suggestedLocalSize(Launch launch, Shape shape) {
    if (!StandIns.suggestsSizes(device)) {
      throw new ClException(Cl.INVALID_OPERATION, "the device suggests no work-group sizes");
    }
    Object[] values = new Object[launch.getArgumentsCount()];
    for (int i = 0; i < values.length; i++) {
      Argument argument = launch.getArguments(i);
      boolean isLocal = kernel.kind(i) == Parameter.Kind.KIND_LOCAL;
      values[i] = isLocal ? Long.valueOf(argument.getLocalSize()) : argument.getValue();
    }
    try (StandIns asked = new StandIns(device, kernel, values)) {
      return boxed(asked.suggestedLocalSize(shape));
    }
  }

  private static List<Long> boxed(long[] sizes) {
    return Arrays.stream(sizes).boxed().toList();
  }
}
