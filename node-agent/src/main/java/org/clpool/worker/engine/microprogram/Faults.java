package org.clpool.worker.engine.microprogram;

import org.clpool.worker.driver.ClException;

/** How a run fails, with the codes of CL/cl_clpool_microprogram.h. */
final class Faults {
  static final int FAULT = -9101;
  static final int STEP_LIMIT = -9102;
  static final int CANCELLED = -9103;

  private Faults() {}

  static ClException fault(String reason) {
    return new ClException(FAULT, reason);
  }

  static ClException cancelled() {
    return new ClException(CANCELLED, "the run was cancelled");
  }
}
