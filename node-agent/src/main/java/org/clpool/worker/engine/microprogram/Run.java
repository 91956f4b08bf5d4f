package org.clpool.worker.engine.microprogram;

import java.util.List;
import org.clpool.proto.MicroPiece;
import org.clpool.proto.MicroRun;
import org.clpool.proto.ToShim;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Hold;
import org.clpool.worker.engine.turn.Passage;

/** One enqueued micro-program. The thread that runs its queue calls. */
public final class Run {
  private final long command;
  private final MicroRun program;
  private final Bindings bindings;
  private final Runs session;
  private final Control control = new Control();
  private volatile long kernelSinceNanos;
  private boolean started;

  Run(long command, MicroRun program, Bindings bindings, Runs session) {
    this.command = command;
    this.program = program;
    this.bindings = bindings;
    this.session = session;
  }

  public Device device() {
    return bindings.device;
  }

  /** All that it names. */
  public Object[] objects() {
    return bindings.objects();
  }

  /**
   * Runs all steps on an idle queue, and leaves it idle. It lets go of its {@link #objects} at each
   * wait. Throws a {@code ClException} on failure.
   */
  public void execute(NativeQueue queue, Passage passage, Hold hold) {
    // A run that is refused for memory must not be half done.
    bindings.allocate();
    try (DeviceMachine machine = new DeviceMachine(this, bindings, queue, passage, hold)) {
      started = !control.isCancelled();
      new Interpreter(program, machine, control::isCancelled).run();
    } finally {
      endKernel();
    }
  }

  /** Like {@link #execute}, with a command buffer's steps. */
  public void replay(
      NativeQueue queue, Passage passage, Hold hold, List<? extends RecordedStep> steps) {
    try (DeviceMachine machine = new DeviceMachine(this, bindings, queue, passage, hold)) {
      started = true;
      machine.replay(steps);
    } finally {
      endKernel();
    }
  }

  /** Whether it has come to its first step. */
  public boolean hasStarted() {
    return started;
  }

  /** Called once, whether or not it was executed. It may block. */
  public void release() {
    session.forget(command);
    bindings.release();
  }

  Control control() {
    return control;
  }

  GrantedFiles files() {
    return session.files;
  }

  /** Blocks while the shim holds too much that the program has not consumed. */
  void send(MicroPiece.Builder piece) {
    control.reserve(piece.getData().size());
    session.shim.send(ToShim.newBuilder().setMicroPiece(piece.setCommand(command)).build());
  }

  void countLaunch() {
    session.launches.incrementAndGet();
  }

  /** Returns whether the tenant's time limit needs this kernel's end, by {@link #endKernel}. */
  boolean startKernel() {
    if (session.limitsKernelTime) {
      kernelSinceNanos = System.nanoTime();
    }
    return session.limitsKernelTime;
  }

  void endKernel() {
    kernelSinceNanos = 0;
  }

  /** Any thread may call. */
  long kernelNanos() {
    long since = kernelSinceNanos;
    return since == 0 ? 0 : System.nanoTime() - since;
  }
}
