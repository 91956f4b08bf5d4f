package org.clpool.worker.engine.microprogram;

import org.clpool.proto.MicroName;
import org.clpool.proto.MicroRun;
import org.clpool.proto.MicroStep;
import org.clpool.proto.Parameter;
import org.clpool.worker.engine.contract.ProtocolViolation;

/** Checks again what the shim checked when the micro-program was finalized. */
final class Checker {
  /** Where a launch's operands lie, after its three offsets. */
  static final int GLOBAL = 3;

  static final int LOCAL = 6;
  static final int ARGUMENTS = 9;

  private static final int MAX_ITEMS = 1 << 16;
  private static final int MAX_PATH_BYTES = 4095;

  private final MicroRun run;
  private final int index;
  private final MicroStep step;

  Checker(MicroRun run, int index) {
    this.run = run;
    this.index = index;
    step = run.getSteps(index);
  }

  /** Throws a protocol violation unless all is sound. Kernels' arguments are checked apart. */
  static void check(MicroRun run) {
    ProtocolViolation.require(
        run.getNamesCount() <= MAX_ITEMS
            && run.getStepsCount() <= MAX_ITEMS
            && run.getStepLimit() != 0,
        "a micro-program has over 65,536 names or steps, or no step limit");
    for (MicroName name : run.getNamesList()) {
      ProtocolViolation.require(
          name.getType() == 0 || (Type.of(name.getType()) != null && name.getBuffer() == 0),
          "a micro-program has a register of no known type");
    }
    for (int i = 0; i < run.getStepsCount(); i++) {
      new Checker(run, i).checkStep();
    }
  }

  /** For a launch, once its kernel is known. */
  void checkArgument(int argument, Parameter.Kind kind) {
    int operand = ARGUMENTS + argument;
    require(
        switch (kind) {
          case KIND_VALUE -> fits(operand, 'R') || fits(operand, '-');
          case KIND_BUFFER -> fits(operand, 'B') || fits(operand, '-');
          case KIND_LOCAL -> fits(operand, 'i');
          default -> fits(operand, '-');
        });
  }

  void require(boolean holds) {
    if (!holds) {
      throw new ProtocolViolation("step " + (index + 1) + " of a micro-program is malformed");
    }
  }

  private void checkStep() {
    int pathBytes = step.getPath().size();
    require(
        switch (step.getKind()) {
          case KIND_COMPUTE -> isSoundComputation();
          case KIND_BRANCH -> isSoundBranch();
          case KIND_SWAP -> takes("BB");
          case KIND_LOAD, KIND_STORE -> takes("RBi");
          case KIND_COPY -> takes("BBiii");
          case KIND_FILL -> takes("RBii");
          case KIND_SEND -> takes("Bii") || takes("R--");
          case KIND_LOAD_FILE, KIND_SAVE_FILE ->
              takes("Bii") && pathBytes > 0 && pathBytes <= MAX_PATH_BYTES;
          case KIND_LAUNCH -> isSoundRange();
          case KIND_UNSPECIFIED, UNRECOGNIZED -> false;
        });
  }

  private boolean isSoundComputation() {
    if (isWithin(Operator.SET, Operator.SQRT)) {
      return takes("RR-")
          && (step.getDetail() == Operator.SET || haveOneType(0, 1))
          && !(step.getDetail() == Operator.SQRT && fits(0, 'I'));
    }
    return ((isWithin(Operator.ADD, Operator.MAX) && takes("RRR"))
            || (isWithin(Operator.REM, Operator.SHR) && takes("III")))
        && haveOneType(0, 1)
        && haveOneType(0, 2);
  }

  private boolean isSoundBranch() {
    if (step.getDestination() < 0 || step.getDestination() > run.getStepsCount()) {
      return false;
    }
    return step.getDetail() == Operator.ALWAYS
        ? takes("--")
        : isWithin(Operator.EQ, Operator.GE) && takes("RR") && haveOneType(0, 1);
  }

  private boolean isSoundRange() {
    boolean sound = isWithin(1, 3) && step.getOperandsCount() >= ARGUMENTS;
    for (int i = 0; sound && i < step.getDetail(); i++) {
      sound =
          fits(i, 'i') && fits(GLOBAL + i, 'I') && fits(LOCAL + i, fits(LOCAL, '-') ? '-' : 'I');
    }
    return sound;
  }

  private boolean isWithin(int first, int last) {
    return step.getDetail() >= first && step.getDetail() <= last;
  }

  private boolean takes(String roles) {
    boolean sound = step.getOperandsCount() == roles.length();
    for (int i = 0; sound && i < roles.length(); i++) {
      sound = fits(i, roles.charAt(i));
    }
    return sound;
  }

  /** The roles: B a buffer, R a register, I an integer one, i that or none, and - none. */
  private boolean fits(int operand, char role) {
    int id = step.getOperands(operand);
    if (id <= 0 || id > run.getNamesCount()) {
      return id == 0 && (role == 'i' || role == '-');
    }
    Type type = Type.of(name(operand).getType());
    return switch (role) {
      case 'B' -> name(operand).getBuffer() != 0;
      case 'R' -> type != null;
      case 'I', 'i' -> type != null && type.isInteger();
      default -> false;
    };
  }

  private boolean haveOneType(int a, int b) {
    return name(a).getType() == name(b).getType();
  }

  private MicroName name(int operand) {
    return run.getNames(step.getOperands(operand) - 1);
  }
}
