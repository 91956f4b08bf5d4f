package org.clpool.agent.spawn;

import org.clpool.agent.child.WorkerMain;
import org.jspecify.annotations.Nullable;

/**
 * How a worker process ended.
 *
 * @param status its exit status, or 128 plus the signal
 * @param lastWords the end of its standard error, for the node's operator
 * @param bound the node's bound that it hit, in words
 */
public record Exit(int status, String lastWords, @Nullable String bound) {
  private static final int SIGNALLED = 128;
  private static final int OUT_OF_MEMORY = 3;
  private static final int LAUNCH_FAILED = 125;
  private static final String CRASH =
      "; a kernel that reaches outside its buffers, or a fault in the driver, can do that";

  /** Completes "the worker ...", for the program's user. */
  public String cause() {
    if (bound != null && status != 0) {
      return "ended, as " + bound;
    }
    return switch (status) {
      case SIGNALLED + 4 -> "crashed (SIGILL)" + CRASH;
      case SIGNALLED + 6 -> "crashed (SIGABRT)" + CRASH;
      case SIGNALLED + 7 -> "crashed (SIGBUS)" + CRASH;
      case SIGNALLED + 8 -> "crashed (SIGFPE)" + CRASH;
      case SIGNALLED + 11 -> "crashed (SIGSEGV)" + CRASH;
      case SIGNALLED + 9 -> "was killed (SIGKILL), by an operator or for lack of memory";
      case SIGNALLED + 15 -> "was stopped (SIGTERM)";
      case OUT_OF_MEMORY -> "ran out of memory";
      case LAUNCH_FAILED -> "could not be started";
      case WorkerMain.INTERNAL_ERROR -> "failed with an internal error";
      default ->
          status > SIGNALLED
              ? "was killed by signal " + (status - SIGNALLED)
              : "exited with status " + status;
    };
  }

  /** The cause and the last words. */
  public String details() {
    return lastWords.isEmpty() ? cause() : cause() + ": " + lastWords;
  }
}
