package org.clpool.proto;

import java.util.stream.Collectors;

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
    int more = move.getStepsCount() - STEPS_SHOWN;
    return move.getStepsList().stream()
            .limit(STEPS_SHOWN)
            .map(step -> "from " + step.getFrom() + " to " + step.getTo())
            .collect(Collectors.joining(", "))
        + (more > 0 ? " and " + more + " more" : "");
  }
}
