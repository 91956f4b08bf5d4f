package org.clpool.worker.engine.microprogram;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.clpool.proto.MicroName;
import org.clpool.proto.MicroRun;
import org.clpool.proto.MicroStep;
import org.clpool.proto.MicroStep.Kind;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.junit.jupiter.api.Test;

/** The checker and the interpreter, with no shim and no driver. */
class InterpreterTest {
  private static final int COUNTER = 1;
  private static final int ONE = 2;
  private static final int REAL = 3;
  private static final int BUFFER = 4;
  private static final long BUFFER_BYTES = 16;

  @Test
  void aRunMayTakeExactlyItsLimit() {
    MicroRun.Builder run =
        program(
            step(Kind.KIND_COMPUTE, Operator.SUB, COUNTER, COUNTER, ONE),
            step(Kind.KIND_STORE, 0, COUNTER, BUFFER, 0),
            step(Kind.KIND_BRANCH, Operator.GE, COUNTER, ONE));

    assertThat(interpret(run.setStepLimit(9).build())).containsExactly(2L, 1L, 0L);
    assertThatThrownBy(() -> interpret(run.setStepLimit(8).build()))
        .hasMessage("step 3: the run reached its limit of 8 steps");
  }

  @Test
  void theWorkerChecksAgain() {
    for (MicroStep malformed :
        List.of(
            step(Kind.KIND_UNSPECIFIED, 0),
            step(Kind.KIND_COMPUTE, Operator.ADD, COUNTER, COUNTER, REAL),
            step(Kind.KIND_COMPUTE, Operator.XOR, REAL, REAL, REAL),
            step(Kind.KIND_LOAD, 0, REAL, BUFFER, REAL),
            step(Kind.KIND_SWAP, 0, BUFFER, ONE),
            step(Kind.KIND_SAVE_FILE, 0, BUFFER, 0, 0),
            step(Kind.KIND_BRANCH, Operator.ALWAYS, 0, 0).toBuilder().setDestination(2).build())) {
      assertThatThrownBy(() -> Checker.check(program(malformed).build()))
          .isInstanceOf(ProtocolViolation.class)
          .hasMessageStartingWith("step 1 ");
    }
  }

  @Test
  void whateverTheCheckerTakesEndsOrFaultsWithinItsBuffers() {
    Random random = new Random(1);
    int taken = 0;
    for (int i = 0; i < 50_000; i++) {
      MicroStep.Builder step =
          MicroStep.newBuilder()
              .setKindValue(random.nextInt(13))
              .setDetail(random.nextInt(5) * 16 + random.nextInt(8))
              .setDestination(random.nextInt(4) - 1)
              .setPath(ByteString.copyFromUtf8("p"));
      random.ints(random.nextInt(6), -1, 6).forEach(step::addOperands);
      MicroRun.Builder run = program(step.build());
      run.getNamesBuilder(0).setBits(random.nextLong() >> random.nextInt(64));
      try {
        interpret(run.build());
        taken++;
      } catch (ProtocolViolation | ClException e) {
        assertThat(e).hasMessageStartingWith("step 1");
      }
    }
    assertThat(taken).isGreaterThan(50);
  }

  @Test
  void integersAreRoundedToFloatsOnce() {
    // Through a double, each of these would land on a tie and then round down.
    assertThat(Type.FLOAT.convert(Type.LONG, 0x4000004000000001L)).isEqualTo(0x5E800001L);
    assertThat(Type.FLOAT.convert(Type.ULONG, 0x8000008000000001L)).isEqualTo(0x5F000001L);
  }

  private static MicroStep step(Kind kind, int detail, Integer... operands) {
    return MicroStep.newBuilder()
        .setKind(kind)
        .setDetail(detail)
        .addAllOperands(List.of(operands))
        .build();
  }

  private static MicroRun.Builder program(MicroStep... steps) {
    return MicroRun.newBuilder()
        .addNames(MicroName.newBuilder().setType(3).setBits(3))
        .addNames(MicroName.newBuilder().setType(3).setBits(1))
        .addNames(MicroName.newBuilder().setType(5))
        .addNames(MicroName.newBuilder().setBuffer(77))
        .addAllSteps(List.of(steps))
        .setStepLimit(10);
  }

  /** Returns what the run stored. */
  private static List<Long> interpret(MicroRun run) {
    Checker.check(run);
    BoundsMachine machine = new BoundsMachine();
    new Interpreter(run, machine, () -> false).run();
    return machine.stored;
  }

  /** Insists on ranges within the one buffer. */
  private static final class BoundsMachine implements Machine {
    final List<Long> stored = new ArrayList<>();

    @Override
    public long sizeOf(int buffer) {
      assertThat(buffer).isEqualTo(BUFFER);
      return BUFFER_BYTES;
    }

    @Override
    public long load(Range source) {
      check(source);
      return 0;
    }

    @Override
    public void store(Range target, long bits) {
      check(target);
      stored.add(bits);
    }

    @Override
    public void fill(Range target, long pattern, int patternBytes) {
      check(target);
    }

    @Override
    public void copy(Range source, Range target) {
      check(source);
      check(target);
    }

    @Override
    public void launch(int step, int[] operands, long[] offset, long[] global, Names names) {}

    @Override
    public void send(int tag, ByteString value) {}

    @Override
    public void send(int tag, Range source) {
      check(source);
    }

    @Override
    public void loadFile(ByteString path, Range target) {
      check(target);
    }

    @Override
    public void saveFile(ByteString path, Range source) {
      check(source);
    }

    @Override
    public void finish() {}

    private void check(Range range) {
      assertThat(range.offset()).isBetween(0L, sizeOf(range.buffer()));
      assertThat(range.size()).isBetween(0L, BUFFER_BYTES - range.offset());
    }
  }
}
