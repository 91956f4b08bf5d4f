package org.clpool.worker.engine.microprogram;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SecureDirectoryStream;
import java.nio.file.attribute.BasicFileAttributeView;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.clpool.worker.driver.ClException;
import org.jspecify.annotations.Nullable;

/**
 * The files under a tenant's directory. Each part of a path is opened from its parent's descriptor
 * and never through a link, so a path stays inside even while someone changes the tree.
 */
public final class GrantedFiles {
  /** The system property by which a supervisor names the directory to its worker. */
  public static final String PROPERTY = "clpool.tenant.files";

  /** Moves a file's bytes. */
  interface Use {
    void accept(SeekableByteChannel file) throws IOException;
  }

  private interface Visit {
    void accept(SecureDirectoryStream<Path> directory, Path name) throws IOException;
  }

  private final @Nullable Path root;

  GrantedFiles(@Nullable Path root) {
    this.root = root;
  }

  static GrantedFiles ofThisWorker() {
    String directory = System.getProperty(PROPERTY);
    return new GrantedFiles(directory == null ? null : Path.of(directory));
  }

  void read(ByteString path, Use use) {
    visit(
        path,
        (directory, name) -> {
          requirePlainFile(directory, name);
          try (SeekableByteChannel file =
              directory.newByteChannel(name, Set.of(READ, NOFOLLOW_LINKS))) {
            use.accept(file);
          }
        });
  }

  /** The file is replaced whole or not at all. */
  void replace(ByteString path, Use use) {
    visit(
        path,
        (directory, name) -> {
          try {
            requirePlainFile(directory, name);
          } catch (NoSuchFileException isNew) {
            // Saving makes it.
          }
          Path draft =
              Path.of(".clpool-" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
          SeekableByteChannel file = directory.newByteChannel(draft, Set.of(WRITE, CREATE_NEW));
          try (file) {
            use.accept(file);
            if (file instanceof FileChannel onDisk) {
              onDisk.force(false);
            }
            directory.move(draft, directory, name);
          } catch (IOException | RuntimeException e) {
            directory.deleteFile(draft);
            throw e;
          }
        });
  }

  private void visit(ByteString text, Visit visit) {
    if (root == null) {
      throw Faults.fault(
          "this node grants the tenant no directory; its administrator can, with the agent's"
              + " --tenant-files");
    }
    Path path = parse(text);
    try (DirectoryStream<Path> top = Files.newDirectoryStream(root)) {
      if (!(top instanceof SecureDirectoryStream<Path> directory)) {
        throw new IOException("this JVM cannot open files within a directory");
      }
      descend(directory, path, visit);
    } catch (NoSuchFileException e) {
      throw Faults.fault(path + ": no such file or directory");
    } catch (AccessDeniedException e) {
      throw Faults.fault(path + ": the user that the node's workers run as has no permission");
    } catch (IOException e) {
      throw Faults.fault(path + ": " + e.getMessage());
    }
  }

  private static void descend(SecureDirectoryStream<Path> directory, Path rest, Visit visit)
      throws IOException {
    Path first = rest.getName(0);
    if (rest.getNameCount() == 1) {
      visit.accept(directory, first);
      return;
    }
    if (!inspect(directory, first).isDirectory()) {
      throw new IOException(first + " is not a directory");
    }
    try (SecureDirectoryStream<Path> next = directory.newDirectoryStream(first, NOFOLLOW_LINKS)) {
      descend(next, rest.subpath(1, rest.getNameCount()), visit);
    }
  }

  private static Path parse(ByteString text) {
    if (!text.isValidUtf8()) {
      throw Faults.fault("the path is not UTF-8");
    }
    Path path;
    try {
      path = Path.of(text.toStringUtf8());
    } catch (InvalidPathException e) {
      throw Faults.fault("the path is invalid: " + e.getReason());
    }
    for (Path part : path) {
      if (part.toString().equals("..")) {
        throw outside(path);
      }
    }
    if (path.isAbsolute()) {
      throw outside(path);
    }
    return path;
  }

  private static ClException outside(Path path) {
    return Faults.fault(path + " is outside the grant: a path is relative, and has no \"..\"");
  }

  private static void requirePlainFile(SecureDirectoryStream<Path> directory, Path name)
      throws IOException {
    if (!inspect(directory, name).isRegularFile()) {
      throw new IOException(name + " is not a plain file");
    }
  }

  private static BasicFileAttributes inspect(SecureDirectoryStream<Path> directory, Path name)
      throws IOException {
    BasicFileAttributes attributes =
        directory
            .getFileAttributeView(name, BasicFileAttributeView.class, NOFOLLOW_LINKS)
            .readAttributes();
    if (attributes.isSymbolicLink()) {
      throw new IOException(name + " is a symbolic link, which could lead outside the grant");
    }
    return attributes;
  }
}
