package org.clpool.broker.pool;

import org.clpool.proto.TokenInfo;

/** A connection that holds a job, or waits for one. */
public interface Holder {
  TokenInfo token();

  /** The name under which its job is to outlast it, or empty. */
  default String keptAs() {
    return "";
  }

  /** Whether a forked child, such as a daemon, holds the job through it. */
  default boolean hasHeirs() {
    return false;
  }

  /** Its job is over. Does not come back into the pool before it returns. */
  void dismiss();
}
