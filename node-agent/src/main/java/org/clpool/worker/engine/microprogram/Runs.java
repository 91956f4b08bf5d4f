package org.clpool.worker.engine.microprogram;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.proto.MicroControl;
import org.clpool.proto.MicroRun;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.ObjectTable;

/** A session's unfinished micro-programs. The reader calls, unless a method says otherwise. */
public final class Runs {
  private static final MicroRun NO_STEPS = MicroRun.newBuilder().setStepLimit(1).build();

  final Shim shim;
  final boolean limitsKernelTime;
  final GrantedFiles files = GrantedFiles.ofThisWorker();
  final AtomicLong launches;

  private final ObjectTable objects;
  private final Map<Long, Run> unfinished = new ConcurrentHashMap<>();

  public Runs(Shim shim, ObjectTable objects, boolean limitsKernelTime, AtomicLong launches) {
    this.launches = launches;
    this.shim = shim;
    this.objects = objects;
    this.limitsKernelTime = limitsKernelTime;
  }

  /** Checks a micro-program, and retains what it uses. */
  public Run admit(long command, MicroRun program, Device device) {
    Checker.check(program);
    Run run = new Run(command, program, new Bindings(program, device, objects), this);
    unfinished.put(command, run);
    return run;
  }

  /** A run with no steps of its own, for {@link Run#replay}. */
  public Run admitReplay(long command, Device device) {
    return admit(command, NO_STEPS, device);
  }

  public void control(MicroControl message) {
    Run run = unfinished.get(message.getCommand());
    if (run != null) {
      run.control().take(message);
    }
  }

  /** For how long the oldest running kernel has been waited for. Any thread may call. */
  public long longestKernelNanos() {
    return unfinished.values().stream().mapToLong(Run::kernelNanos).max().orElse(0);
  }

  void forget(long command) {
    unfinished.remove(command);
  }
}
