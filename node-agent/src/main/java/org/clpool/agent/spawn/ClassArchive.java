package org.clpool.agent.spawn;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.clpool.agent.sandbox.Installation;
import org.clpool.proto.Macs;
import org.clpool.proto.PrivateFiles;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The class-data sharing archive that makes workers start fast. Every tenant's workers map it, so a
 * worker that serves no tenant makes it, once for each build and JDK.
 */
final class ClassArchive {
  /** Runs a worker that writes the archive to a file, in a directory that it is to own. */
  interface Rehearsal {
    Exit run(Path directory, Path file) throws IOException;
  }

  private static final Logger LOG = LoggerFactory.getLogger(ClassArchive.class);
  private static final int KEPT_ARCHIVES = 4;

  /** A file lock does not keep out the other agents of this process. */
  private static final Semaphore MAKING = new Semaphore(1);

  private final Path directory;
  private final Path file;
  private final boolean isPossible;

  ClassArchive(Path directory, Installation installation) {
    StringBuilder build = new StringBuilder(installation.javaHome() + " " + Runtime.version());
    for (Path entry : installation.classPath()) {
      File jar = entry.toFile();
      build.append('\n').append(jar).append(' ').append(jar.length());
      build.append(' ').append(jar.lastModified());
    }
    String name = HexFormat.of().formatHex(Macs.sha256(build.toString().getBytes(UTF_8)), 0, 12);
    this.directory = directory;
    this.file = directory.resolve(name + ".jsa");
    this.isPossible = installation.classPath().stream().allMatch(Files::isRegularFile);
  }

  Optional<Path> find() {
    return Files.isRegularFile(file) ? Optional.of(file) : Optional.empty();
  }

  /** Blocks while it makes the archive, unless that exists or another agent is at it. */
  void makeIfMissing(Rehearsal rehearsal) {
    if (!isPossible || find().isPresent() || !MAKING.tryAcquire()) {
      return;
    }
    try (FileChannel lock =
        FileChannel.open(PrivateFiles.directory(directory).resolve("lock"), CREATE, WRITE)) {
      if (NodeDirectories.tryLock(lock) && find().isEmpty()) {
        make(rehearsal);
      }
    } catch (IOException e) {
      LOG.debug("workers start without a class archive", e);
    } finally {
      MAKING.release();
    }
  }

  private void make(Rehearsal rehearsal) throws IOException {
    Path drafts = directory.resolve("drafts");
    Path draft = drafts.resolve("draft");
    Files.deleteIfExists(draft);
    Exit exit = rehearsal.run(drafts, draft);
    if (exit.status() != 0 || !Files.isRegularFile(draft, LinkOption.NOFOLLOW_LINKS)) {
      Files.deleteIfExists(draft);
      throw new IOException("the worker that was to make it " + exit.details());
    }
    // A JVM does not check what it maps, so no power cut may leave half an archive.
    PrivateFiles.sync(draft);
    Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    LOG.debug("made the class archive {}", file);
    for (File old : oldArchives()) {
      Files.deleteIfExists(old.toPath());
    }
  }

  private List<File> oldArchives() throws IOException {
    try (Stream<Path> files = Files.list(directory)) {
      return files
          .map(Path::toFile)
          .filter(archive -> archive.getName().endsWith(".jsa"))
          .sorted(Comparator.comparingLong(File::lastModified).reversed())
          .skip(KEPT_ARCHIVES)
          .toList();
    }
  }
}
