package org.clpool.worker.engine.contract;

/** Unwinds a thread that waited for something which will never come, as the session is over. */
public final class SessionEnded extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public SessionEnded() {
    super("the session has ended", null, false, false);
  }
}
