package org.clpool.benchmarks;

import static org.jocl.CL.clEnqueueWriteBuffer;
import static org.jocl.CL.clFinish;
import static org.jocl.CL.clReleaseMemObject;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.SplittableRandom;
import org.jocl.Pointer;
import org.jocl.cl_command_queue;
import org.jocl.cl_mem;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** A buffer and as much host memory, for benchmarks that move {@link #bytes} in each call. */
@State(Scope.Thread)
public abstract class Transfer {
  @Param({
    "4096",
    "16384",
    "65536",
    "262144",
    "1048576",
    "4194304",
    "16777216",
    "67108864",
    "268435456"
  })
  public int bytes;

  final Rig rig = Rig.INSTANCE;
  final cl_command_queue queue = rig.queue(0);
  cl_mem buffer;
  ByteBuffer host;
  Pointer hostPointer;

  int bufferBytes() {
    return bytes;
  }

  @Setup(Level.Trial)
  public void allocate() {
    host = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
    SplittableRandom random = new SplittableRandom(1);
    for (int at = 0; at < bytes; at += Long.BYTES) {
      host.putLong(at, random.nextLong());
    }
    hostPointer = Pointer.to(host);
    buffer = rig.newBuffer(bufferBytes());
    clEnqueueWriteBuffer(queue, buffer, true, 0, bytes, hostPointer, 0, null, null);
    rig.aim(buffer);
  }

  /** Outside the timing, a kernel changes the buffer, so that no other copy of it is valid. */
  @Setup(Level.Invocation)
  public void changeOnDevice() {
    rig.launchAndWait(0);
  }

  @TearDown(Level.Trial)
  public void release() {
    clFinish(queue);
    clReleaseMemObject(buffer);
  }
}
