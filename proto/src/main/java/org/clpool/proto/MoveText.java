package org.clpool.proto;

/** A move in words, the same in commands and in logs. */
public final class MoveText {
  private static final int STEPS_SHOWN = 8;

  private MoveText() {}

  /** What follows a job's name: "moved from a/0 to b/0 in 80ms". It is harmless. */
  public static String of(MoveStatus move) {
    String steps = move.getStepsCount() == 0 ? "" : " " + steps(move);
    return Text.harmless(
        switch (move.getState()) {
          case STATE_DONE ->
              steps.isEmpty()
                  ? "is there already"
                  : "moved" + steps + " in " + Text.duration(move.getDurationMs());
          case STATE_FAILED -> "cannot move" + steps + ": " + move.getReason();
          default -> "is moving" + steps;
        });
  }

  private static String steps(MoveStatus move) {
    return Text.firstFew(
        move.getStepsList(), STEPS_SHOWN, ", ", s -> "from " + s.getFrom() + " to " + s.getTo());
  }
}
