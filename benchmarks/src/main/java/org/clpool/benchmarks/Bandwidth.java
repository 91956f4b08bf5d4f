package org.clpool.benchmarks;

import static org.jocl.CL.clEnqueueReadBuffer;
import static org.jocl.CL.clEnqueueWriteBuffer;
import static org.jocl.CL.clFinish;

import org.openjdk.jmh.annotations.Benchmark;

/** Blocking reads and writes. */
public class Bandwidth extends Transfer {
  @Benchmark
  public void read() {
    clEnqueueReadBuffer(queue, buffer, true, 0, bytes, hostPointer, 0, null, null);
  }

  @Benchmark
  public void write() {
    clEnqueueWriteBuffer(queue, buffer, true, 0, bytes, hostPointer, 0, null, null);
    // A blocking write may return as soon as it has taken the bytes.
    clFinish(queue);
  }
}
