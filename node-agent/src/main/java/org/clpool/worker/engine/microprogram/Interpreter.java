package org.clpool.worker.engine.microprogram;

import com.google.protobuf.ByteString;
import java.util.Arrays;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import org.clpool.proto.MicroRun;
import org.clpool.proto.MicroStep;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.microprogram.Machine.Range;

/** Takes a checked run through its steps, on the caller's thread. It knows no driver. */
final class Interpreter {
  private final MicroStep[] steps;
  private final int[][] operands;
  private final long stepLimit;
  private final Names names;
  private final Machine machine;
  private final BooleanSupplier cancelled;

  Interpreter(MicroRun run, Machine machine, BooleanSupplier cancelled) {
    this.machine = machine;
    this.cancelled = cancelled;
    steps = run.getStepsList().toArray(MicroStep[]::new);
    operands = new int[steps.length][];
    for (int i = 0; i < steps.length; i++) {
      operands[i] = new int[steps[i].getOperandsCount()];
      Arrays.setAll(operands[i], steps[i]::getOperands);
    }
    stepLimit = run.getStepLimit();
    names = new Names(run);
  }

  /** Returns when all is done, or throws a {@code ClException} that names the step. */
  void run() {
    int at = 0;
    try {
      for (long taken = 0; at < steps.length; taken++) {
        if (cancelled.getAsBoolean()) {
          throw Faults.cancelled();
        }
        if (taken == stepLimit) {
          throw new ClException(
              Faults.STEP_LIMIT, "the run reached its limit of " + taken + " steps");
        }
        at = take(at);
      }
      machine.finish();
    } catch (ClException e) {
      String where = at < steps.length ? "step " + (at + 1) : "after the last step";
      throw new ClException(e.status(), where + ": " + e.reason());
    }
  }

  /** Returns the index of the next step. */
  private int take(int at) {
    MicroStep step = steps[at];
    int[] of = operands[at];
    int detail = step.getDetail();
    switch (step.getKind()) {
      case KIND_COMPUTE -> compute(detail, of[0], of[1], of[2]);
      case KIND_BRANCH -> {
        if (detail == Operator.ALWAYS
            || names.type(of[0]).holds(detail, names.get(of[0]), names.get(of[1]))) {
          return step.getDestination();
        }
      }
      case KIND_SWAP -> names.swap(of[0], of[1]);
      case KIND_LOAD -> names.set(of[0], machine.load(cell(of)));
      case KIND_STORE -> machine.store(cell(of), names.get(of[0]));
      case KIND_FILL -> fill(of[0], range(of[1], of[2], of[3]));
      case KIND_COPY -> copy(range(of[0], of[2], of[4]), of[1], of[3]);
      case KIND_SEND -> {
        if (names.isRegister(of[0])) {
          machine.send(detail, names.bytes(of[0]));
        } else {
          machine.send(detail, range(of[0], of[1], of[2]));
        }
      }
      case KIND_LOAD_FILE -> useFile(machine::loadFile, step, range(of[0], of[1], of[2]));
      case KIND_SAVE_FILE -> useFile(machine::saveFile, step, range(of[0], of[1], of[2]));
      case KIND_LAUNCH -> launch(at, of, detail);
      case KIND_UNSPECIFIED, UNRECOGNIZED -> throw new IllegalStateException("an unchecked step");
    }
    return at + 1;
  }

  private void compute(int operation, int target, int a, int b) {
    Type type = names.type(target);
    names.set(
        target,
        operation == Operator.SET
            ? type.convert(names.type(a), names.get(a))
            : type.compute(operation, names.get(a), names.get(b)));
  }

  private void fill(int pattern, Range target) {
    int bytes = names.type(pattern).bytes;
    if (target.offset() % bytes != 0 || target.size() % bytes != 0) {
      throw Faults.fault("a fill's offset and size are not multiples of its " + bytes + " bytes");
    }
    if (target.size() > 0) {
      machine.fill(target, names.get(pattern), bytes);
    }
  }

  private void copy(Range source, int buffer, int offset) {
    Range target = within(buffer, names.size(offset), source.size());
    if (source.size() > 0) {
      machine.copy(source, target);
    }
  }

  private static void useFile(BiConsumer<ByteString, Range> use, MicroStep step, Range range) {
    if (range.size() > 0) {
      use.accept(step.getPath(), range);
    }
  }

  private void launch(int at, int[] of, int dimensions) {
    long[] offset = new long[dimensions];
    long[] global = new long[dimensions];
    boolean isEmpty = false;
    for (int i = 0; i < dimensions; i++) {
      offset[i] = names.size(of[i]);
      global[i] = names.size(of[Checker.GLOBAL + i]);
      isEmpty |= global[i] == 0;
    }
    if (!isEmpty) {
      machine.launch(at, of, offset, global, names);
    }
  }

  private Range cell(int[] of) {
    return within(of[1], names.size(of[2]), names.type(of[0]).bytes);
  }

  private Range range(int buffer, int offset, int size) {
    long start = names.size(offset);
    long rest = Math.max(0, machine.sizeOf(names.buffer(buffer)) - start);
    return within(buffer, start, size == 0 ? rest : names.size(size));
  }

  private Range within(int name, long offset, long size) {
    int buffer = names.buffer(name);
    long limit = machine.sizeOf(buffer);
    if (offset > limit || size > limit - offset) {
      throw Faults.fault(
          size + " bytes at offset " + offset + " are out of bounds in a buffer of " + limit);
    }
    return new Range(buffer, offset, size);
  }
}
