package org.clpool.worker;

import org.clpool.worker.engine.device.PayloadPath;

/** Makes the process's {@link Worker}. */
public final class Workers {
  private Workers() {}

  /**
   * A worker that loads no driver until it is used.
   *
   * @throws IllegalArgumentException if CLPOOL_PAYLOAD_PATH is set to an unknown value
   */
  public static Worker create() {
    return new DeviceWorker(PayloadPath.parse(System.getenv("CLPOOL_PAYLOAD_PATH")));
  }
}
