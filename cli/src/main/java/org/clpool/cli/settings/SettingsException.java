package org.clpool.cli.settings;

/** A wrong setting. The message is ready to print, and never holds a token. */
public final class SettingsException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  SettingsException(String message) {
    super(message);
  }
}
