package org.clpool.cli.setup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.attribute.PosixFilePermissions.asFileAttribute;
import static java.nio.file.attribute.PosixFilePermissions.fromString;

import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import org.clpool.proto.PrivateFiles;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/**
 * Changes to this host, which are all undone unless {@link #keep} is called: when this is closed,
 * and also when the command is interrupted.
 */
public final class Changes implements AutoCloseable {
  /** A step on files or services. */
  public interface Step {
    void run() throws IOException;
  }

  private final Deque<Step> undoing = new ArrayDeque<>();
  private final List<Path> replaced = new ArrayList<>();
  private boolean isOver;

  public Changes() {
    Runtime.getRuntime().addShutdownHook(new Thread(this::close, "undo"));
  }

  /** Undoing goes from the last change to the first. */
  public synchronized void onFailure(Step undo) {
    requireUninterrupted();
    undoing.push(undo);
  }

  /** Makes a directory unless it exists. A null owner is the caller. */
  synchronized void directory(Path directory, String mode, @Nullable String owner) {
    if (Files.isDirectory(directory)) {
      return;
    }
    directory(PrivateFiles.parent(directory), "rwxr-xr-x", null);
    onFailure(() -> Files.deleteIfExists(directory));
    try {
      setAccess(Files.createDirectory(directory), mode, owner);
    } catch (IOException e) {
      throw UserException.of("cannot make " + directory, e);
    }
  }

  /** Replaces a file in one step. It follows no link, as the directory may be another user's. */
  synchronized void write(Path file, String text, String mode, @Nullable String owner) {
    directory(PrivateFiles.parent(file), "rwxr-xr-x", null);
    Path draft = file.resolveSibling("." + file.getFileName() + ".new");
    Path old = file.resolveSibling("." + file.getFileName() + ".old");
    try {
      onFailure(() -> Files.deleteIfExists(draft));
      Files.deleteIfExists(draft);
      try (SeekableByteChannel out =
          Files.newByteChannel(
              draft,
              Set.of(
                  StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE, StandardOpenOption.SYNC),
              asFileAttribute(fromString("rw-------")))) {
        Channels.newOutputStream(out).write(text.getBytes(UTF_8));
      }
      setAccess(draft, mode, owner);
      if (Files.notExists(file, NOFOLLOW_LINKS)) {
        onFailure(() -> Files.deleteIfExists(file));
      } else if (!replaced.contains(old)) {
        Files.deleteIfExists(old);
        replaced.add(Files.createLink(old, file));
        onFailure(() -> Files.move(old, file, ATOMIC_MOVE));
      }
      Files.move(draft, file, ATOMIC_MOVE);
    } catch (IOException e) {
      throw UserException.of("cannot write " + file, e);
    }
  }

  public synchronized void keep() {
    requireUninterrupted();
    undoing.clear();
  }

  @Override
  public synchronized void close() {
    isOver = true;
    replaced.forEach(old -> undoing.addLast(() -> Files.deleteIfExists(old)));
    replaced.clear();
    while (!undoing.isEmpty()) {
      try {
        undoing.pop().run();
      } catch (IOException | UserException e) {
        System.err.println("clpool: cannot undo a change: " + e.getMessage());
      }
    }
  }

  private void requireUninterrupted() {
    if (isOver) {
      throw new UserException("interrupted");
    }
  }

  private static void setAccess(Path path, String mode, @Nullable String owner) throws IOException {
    PosixFileAttributeView view =
        Files.getFileAttributeView(path, PosixFileAttributeView.class, NOFOLLOW_LINKS);
    view.setPermissions(fromString(mode));
    if (owner != null) {
      view.setOwner(
          path.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(owner));
    }
  }
}
