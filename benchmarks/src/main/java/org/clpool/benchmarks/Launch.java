package org.clpool.benchmarks;

import static org.jocl.CL.clEnqueueReadBuffer;
import static org.jocl.CL.clEnqueueWriteBuffer;
import static org.jocl.CL.clFinish;
import static org.jocl.CL.clReleaseMemObject;

import java.nio.ByteBuffer;
import org.jocl.Pointer;
import org.jocl.cl_command_queue;
import org.jocl.cl_mem;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The cost of a kernel that does next to nothing. */
@State(Scope.Thread)
public class Launch {
  private static final int BYTES = 4096;
  private static final int BURST = 16;
  private static final int STREAMED = 1000;

  private final Rig rig = Rig.INSTANCE;
  private final cl_command_queue queue = rig.queue(0);
  private final Pointer host = Pointer.to(ByteBuffer.allocateDirect(BYTES));
  private final cl_mem buffer = rig.newBuffer(BYTES);

  @Setup
  public void aim() {
    rig.aim(buffer);
  }

  @TearDown
  public void release() {
    clReleaseMemObject(buffer);
  }

  @Benchmark
  public void launchAndWait() {
    rig.launchAndWait(0);
  }

  /** Shows a fixed cost per wait that one launch does not incur, and that a long stream hides. */
  @Benchmark
  @OperationsPerInvocation(BURST)
  public void burst() {
    launchAndFinish(BURST);
  }

  @Benchmark
  @OperationsPerInvocation(STREAMED)
  public void streamed() {
    launchAndFinish(STREAMED);
  }

  /** Create, write, launch, read, release. */
  @Benchmark
  public void wholeStep() {
    cl_mem fresh = rig.newBuffer(BYTES);
    clEnqueueWriteBuffer(queue, fresh, true, 0, BYTES, host, 0, null, null);
    rig.aim(fresh);
    rig.launch(0);
    clEnqueueReadBuffer(queue, fresh, true, 0, BYTES, host, 0, null, null);
    clReleaseMemObject(fresh);
  }

  private void launchAndFinish(int launches) {
    for (int i = 0; i < launches; i++) {
      rig.launch(0);
    }
    clFinish(queue);
  }
}
