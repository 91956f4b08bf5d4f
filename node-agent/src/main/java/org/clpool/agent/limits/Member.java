package org.clpool.agent.limits;

/** A tenant's worker. Any thread may call. */
public interface Member {
  /** Its process id, which names its process group too. Zero in its first moments. */
  long pid();

  /** Whether it has a session. */
  boolean isServing();

  /** Ends it, and tells its program why. */
  void stop(String why);
}
