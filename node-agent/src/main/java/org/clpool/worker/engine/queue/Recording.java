package org.clpool.worker.engine.queue;

import static org.clpool.worker.engine.contract.ProtocolViolation.require;

import java.util.ArrayList;
import java.util.List;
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

  List<Command> seal() {
    isSealed = true;
    return steps;
  }

  @Override
  protected void dispose() {
    checked.forEach(Operation::release);
  }
}
