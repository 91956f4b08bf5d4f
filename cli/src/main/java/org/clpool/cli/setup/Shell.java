package org.clpool.cli.setup;

/** Text that gets pasted into a shell. */
public final class Shell {
  private Shell() {}

  public static String quoted(Object word) {
    String text = word.toString();
    return text.matches("[\\w@:/.,=+-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
  }
}
