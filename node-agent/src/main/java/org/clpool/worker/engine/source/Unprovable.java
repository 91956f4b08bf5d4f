package org.clpool.worker.engine.source;

/** A program's text cannot be judged. The message says why, and its launches run whole. */
public final class Unprovable extends RuntimeException {
  private static final long serialVersionUID = 1;

  public Unprovable(String reason) {
    super(reason, null, false, false);
  }
}
