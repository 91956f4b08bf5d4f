package org.clpool.worker.driver;

import org.jocl.CL;
import org.jocl.Pointer;
import org.jocl.cl_sampler;

/** A driver's sampler. */
public final class NativeSampler {
  private final cl_sampler handle;
  final Pointer asArgument;

  NativeSampler(cl_sampler handle) {
    this.handle = handle;
    this.asArgument = Pointer.to(handle);
  }

  public void release() {
    CL.clReleaseSampler(handle);
  }
}
