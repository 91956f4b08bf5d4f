package org.clpool.cli.guest;

import java.io.IOException;
import java.io.OutputStream;
import org.clpool.proto.UserException;

/**
 * The shell commands that connect one guest, and those that disconnect it.
 *
 * @param text what is printed
 * @param apply does the same, all from the host
 * @param isOnHost succeeds if the host has its part already
 */
record Recipe(
    String text, String apply, String isOnHost, String removeOnHost, String removeInGuest) {
  /** Runs a script until a line fails, and tells whether none did. */
  static boolean run(String script, OutputStream output) {
    try {
      // Through pipes, as lxc-attach changes the owner of a file that is one of its streams.
      Process shell = new ProcessBuilder("sh", "-ec", script).redirectErrorStream(true).start();
      shell.getOutputStream().close();
      shell.getInputStream().transferTo(output);
      return shell.onExit().join().exitValue() == 0;
    } catch (IOException e) {
      throw UserException.of("cannot run sh", e);
    }
  }
}
