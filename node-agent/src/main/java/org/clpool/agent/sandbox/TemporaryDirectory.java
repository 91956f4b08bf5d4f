package org.clpool.agent.sandbox;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.clpool.proto.UserException;

/** A private directory that is removed when it is closed or this process ends, also by SIGKILL. */
public final class TemporaryDirectory implements AutoCloseable {
  private final Path path;

  /** Removes the directory when its standard input, a pipe from this process, ends. */
  private final Process sweeper;

  private TemporaryDirectory(Path path, Process sweeper) {
    this.path = path;
    this.sweeper = sweeper;
  }

  /** Makes one in Java's temporary directory. */
  public static TemporaryDirectory create() {
    return create(Path.of(System.getProperty("java.io.tmpdir")));
  }

  public static TemporaryDirectory create(Path parent) {
    Path path;
    try {
      path = Files.createTempDirectory(parent, "clpool-").toRealPath();
    } catch (IOException e) {
      throw UserException.of("cannot make a directory in " + parent + "; set TMPDIR", e);
    }
    try {
      return new TemporaryDirectory(
          path,
          new ProcessBuilder(Installation.launcher().toString(), "sweep", path.toString())
              .redirectOutput(ProcessBuilder.Redirect.DISCARD)
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start());
    } catch (IOException e) {
      path.toFile().delete();
      throw UserException.of("clpool is not installed completely", e);
    }
  }

  public Path path() {
    return path;
  }

  @Override
  public void close() {
    try {
      sweeper.getOutputStream().close();
      sweeper.waitFor();
    } catch (IOException e) {
      throw UserException.of("cannot remove " + path, e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
