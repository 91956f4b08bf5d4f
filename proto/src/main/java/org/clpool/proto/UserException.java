package org.clpool.proto;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;

/** A failure that a person can mend. Its message says how, and is shown with no stack trace. */
public class UserException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public UserException(String message) {
    super(message);
  }

  public UserException(String message, Throwable cause) {
    super(message, cause);
  }

  /** Joins what was tried ("cannot read FILE") and why it failed. */
  public static UserException of(String what, IOException cause) {
    return new UserException(what + ": " + describe(cause), cause);
  }

  /** The cause in words; Java's file exceptions often hold only the path. */
  public static String describe(Throwable cause) {
    if (cause instanceof NoSuchFileException) {
      return "no such file or directory";
    }
    if (cause instanceof AccessDeniedException) {
      return "permission denied";
    }
    if (cause instanceof FileAlreadyExistsException) {
      return "a file is in the way";
    }
    String message = cause instanceof FileSystemException f ? f.getReason() : cause.getMessage();
    return message == null ? cause.getClass().getSimpleName() : message;
  }
}
