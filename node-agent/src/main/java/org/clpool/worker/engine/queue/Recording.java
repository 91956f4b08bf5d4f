package org.clpool.worker.engine.queue;

import static org.clpool.worker.engine.contract.ProtocolViolation.require;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.clpool.proto.Command;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Resource;

/** A command buffer's steps. The reader adds them, and from the first replay on none changes. */
public final class Recording extends Resource {
  private static final int MAX_STEPS = 1 << 16;

  private final List<Command> steps = new ArrayList<>();

  /** Never run. Each has checked its step, and keeps alive what that names. */
  private final List<Operation> checked = new ArrayList<>();

  private boolean isSealed;

  public Recording(Device device) {
    super(device);
  }

  void add(Command step, Operation operation) {
    checked.add(operation);
    require(
        !isSealed && steps.size() < MAX_STEPS && !operation.blocks(),
        "a recording was replayed already, has over 65,536 steps, or copies between devices");
    steps.add(step);
  }

  /** The steps of one replay, whose launches reach these buffers too. */
  List<Command> seal(List<Long> reached) {
    isSealed = true;
    return reached.isEmpty() ? steps : steps.stream().map(s -> reaching(s, reached)).toList();
  }

  private static Command reaching(Command step, List<Long> reached) {
    if (!step.hasLaunch()) {
      return step;
    }
    Set<Long> all = new LinkedHashSet<>(step.getLaunch().getReachedList());
    all.addAll(reached);
    return step.toBuilder()
        .setLaunch(step.getLaunch().toBuilder().clearReached().addAllReached(all))
        .build();
  }

  @Override
  protected void dispose() {
    checked.forEach(Operation::release);
  }
}
