package org.clpool.proto;

/** A {@link Refusal}, to be sent or just received. */
public final class RefusedException extends UserException {
  private static final long serialVersionUID = 1;

  private final Refusal.Reason reason;

  public RefusedException(Refusal.Reason reason, String message) {
    super(message);
    this.reason = reason;
  }

  public RefusedException(Refusal refusal) {
    this(refusal.getReason(), refusal.getMessage());
  }

  public Refusal.Reason reason() {
    return reason;
  }

  public Refusal refusal() {
    return Refusal.newBuilder().setReason(reason).setMessage(describe(this)).build();
  }
}
