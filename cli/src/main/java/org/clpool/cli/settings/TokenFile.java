package org.clpool.cli.settings;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** Reads the one token of a file. The twin of the shim's settings/token.c. */
public final class TokenFile {
  private static final Pattern TOKEN =
      Pattern.compile("clpool1\\.[0-9a-f]{1,128}\\.[0-9a-f]{1,128}\\.[0-9a-f]{64}");
  private static final Pattern TOKEN_START =
      Pattern.compile("clpool[0-9]\\.[0-9a-f]+\\.[0-9a-f]{8}");

  private TokenFile() {}

  /** The token, which may stand alone or as a CLPOOL_TOKEN line, among comments. */
  public static String read(Path file) {
    List<String> lines;
    try {
      lines = Text.readLines(file);
    } catch (IOException e) {
      throw new SettingsException(
          "cannot read the token file "
              + file
              + ": "
              + reason(e)
              + "; copy a token from the broker's state directory, or make one with `clpool token"
              + " create`");
    }
    String token = "";
    for (int i = 0; i < lines.size(); i++) {
      try {
        String found = tokenOf(Text.statement(lines.get(i)));
        if (!found.isEmpty() && !token.isEmpty() && !found.equals(token)) {
          throw new SettingsException("a second token; keep one");
        }
        token = found.isEmpty() ? token : found;
      } catch (SettingsException e) {
        throw e.at(file + ":" + (i + 1));
      }
    }
    if (token.isEmpty()) {
      throw new SettingsException(file + ": holds no token");
    }
    return token;
  }

  private static String tokenOf(String statement) {
    if (statement.isEmpty()) {
      return "";
    }
    int equals = statement.indexOf('=');
    boolean named =
        equals >= 0 && Text.lower(Text.trim(statement.substring(0, equals))).equals("clpool_token");
    return canonical(Text.value(named ? statement.substring(equals + 1) : statement));
  }

  static String canonical(String text) {
    String token = Text.lower(text);
    if (!TOKEN.matcher(token).matches()) {
      throw new SettingsException(
          "not a whole token (clpool1.ID.SECRET.FINGERPRINT, on one line); copy it again");
    }
    return token;
  }

  static boolean resemblesToken(String text) {
    return TOKEN_START.matcher(Text.lower(text)).find();
  }

  static String reason(IOException e) {
    if (e instanceof NoSuchFileException) {
      return "no such file";
    }
    return e instanceof AccessDeniedException
        ? "permission denied"
        : String.valueOf(e.getMessage());
  }
}
