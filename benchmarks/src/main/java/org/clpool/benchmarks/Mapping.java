package org.clpool.benchmarks;

import static org.jocl.CL.CL_MAP_READ;
import static org.jocl.CL.CL_MAP_WRITE_INVALIDATE_REGION;
import static org.jocl.CL.clEnqueueMapBuffer;
import static org.jocl.CL.clEnqueueUnmapMemObject;
import static org.jocl.CL.clFinish;

import java.nio.ByteBuffer;
import org.openjdk.jmh.annotations.Benchmark;

/** Map, copy every byte out or in, unmap. */
public class Mapping extends Transfer {
  @Benchmark
  public void read() {
    ByteBuffer mapped = map(CL_MAP_READ);
    host.put(0, mapped, 0, bytes);
    unmap(mapped);
  }

  @Benchmark
  public void write() {
    ByteBuffer mapped = map(CL_MAP_WRITE_INVALIDATE_REGION);
    mapped.put(0, host, 0, bytes);
    unmap(mapped);
  }

  private ByteBuffer map(long flags) {
    return clEnqueueMapBuffer(queue, buffer, true, flags, 0, bytes, 0, null, null, null);
  }

  private void unmap(ByteBuffer mapped) {
    clEnqueueUnmapMemObject(queue, buffer, mapped, 0, null, null);
    clFinish(queue);
  }
}
