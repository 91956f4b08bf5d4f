package org.clpool.proto;

import static java.nio.file.attribute.PosixFilePermissions.asFileAttribute;
import static java.nio.file.attribute.PosixFilePermissions.fromString;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Objects;

/** Files that only their owner can read, from their first moment. */
public final class PrivateFiles {
  private PrivateFiles() {}

  /** Makes a directory with mode 0700 unless it exists. Missing parents get the usual mode. */
  public static Path directory(Path directory) throws IOException {
    if (!Files.isDirectory(directory)) {
      Files.createDirectories(parent(directory));
      Files.createDirectories(directory, asFileAttribute(fromString("rwx------")));
    }
    return directory;
  }

  /** Replaces a file in one step with one of mode 0600, which outlives a power cut. */
  public static void write(Path file, byte[] content) throws IOException {
    write(file, content, true);
  }

  /** Replaces a file in one step; without {@code durable} it does not wait for the disk. */
  public static void write(Path file, byte[] content, boolean durable) throws IOException {
    Path draft = Files.createTempFile(parent(file), ".", ".tmp");
    try {
      Files.write(draft, content);
      if (durable) {
        sync(draft);
      }
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      if (durable) {
        sync(parent(file));
      }
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  /** Waits until a file or a directory is on the disk. */
  public static void sync(Path path) throws IOException {
    try (FileChannel channel = FileChannel.open(path, StandardOpenOption.READ)) {
      channel.force(true);
    }
  }

  /** The directory that holds a file. */
  public static Path parent(Path file) {
    return Objects.requireNonNullElse(file.toAbsolutePath().getParent(), file);
  }
}
