package org.clpool.cli;

import java.util.logging.Level;
import java.util.logging.Logger;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.UserException;

/** Sets up slf4j-simple, which writes to standard error. */
final class Logging {
  private Logging() {}

  /** Call before any logger is made. Servers tell what they do; other commands only warn. */
  static void configure(String command) {
    boolean server = command.equals("broker") || command.equals("agent");
    set("defaultLogLevel", "error");
    set("log.org.clpool", level(server ? "info" : "warn"));
    set("showThreadName", "false");
    set("showShortLogName", "true");
    set("showDateTime", Boolean.toString(server));
    set("dateTimeFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX");
    if (command.equals("broker") || command.equals("state")) {
      // gRPC, under jetcd, would print a stack trace for each attempt that the broker reports.
      Logger.getLogger("").setLevel(Level.SEVERE);
    }
  }

  private static String level(String otherwise) {
    try {
      return Settings.load().text(Setting.LOG).filter(l -> !l.equals("error")).orElse(otherwise);
    } catch (UserException reportedByTheCommand) {
      return otherwise;
    }
  }

  private static void set(String name, String value) {
    System.getProperties().putIfAbsent("org.slf4j.simpleLogger." + name, value);
  }
}
