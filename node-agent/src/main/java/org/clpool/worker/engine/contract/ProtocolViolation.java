package org.clpool.worker.engine.contract;

/** The other end sent what its protocol forbids. From the shim, this ends the session. */
public final class ProtocolViolation extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public ProtocolViolation(String message) {
    super(message);
  }

  /** Throws unless the rule holds. */
  public static void require(boolean holds, String otherwise) {
    if (!holds) {
      throw new ProtocolViolation(otherwise);
    }
  }
}
