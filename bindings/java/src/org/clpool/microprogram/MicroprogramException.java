package org.clpool.microprogram;

/** A refusal or a failed run. */
public final class MicroprogramException extends RuntimeException {
  public static final int INVALID_MICROPROGRAM = -9100;
  public static final int FAULT = -9101;
  public static final int STEP_LIMIT = -9102;
  public static final int CANCELLED = -9103;

  private static final long serialVersionUID = 1L;

  private final int status;

  MicroprogramException(int status, String reason) {
    super(reason + " (" + status + ")");
    this.status = status;
  }

  /** One of this class's constants, or another OpenCL error code. */
  public int status() {
    return status;
  }
}
