package org.clpool.benchmarks;

import static org.jocl.CL.clEnqueueReadBufferRect;
import static org.jocl.CL.clEnqueueWriteBufferRect;
import static org.jocl.CL.clFinish;

import org.openjdk.jmh.annotations.Benchmark;

/** Rows of 2 KiB that are packed on the host and have gaps between them in the buffer. */
public class Rectangle extends Transfer {
  private static final int ROW = 2048;
  private static final int PITCH = ROW + 128;
  private static final long[] ORIGIN = {0, 0, 0};

  @Override
  int bufferBytes() {
    return bytes / ROW * PITCH;
  }

  @Benchmark
  public void read() {
    clEnqueueReadBufferRect(
        queue,
        buffer,
        true,
        ORIGIN,
        ORIGIN,
        region(),
        PITCH,
        0,
        ROW,
        0,
        hostPointer,
        0,
        null,
        null);
  }

  @Benchmark
  public void write() {
    clEnqueueWriteBufferRect(
        queue,
        buffer,
        true,
        ORIGIN,
        ORIGIN,
        region(),
        PITCH,
        0,
        ROW,
        0,
        hostPointer,
        0,
        null,
        null);
    clFinish(queue);
  }

  private long[] region() {
    return new long[] {ROW, bytes / ROW, 1};
  }
}
