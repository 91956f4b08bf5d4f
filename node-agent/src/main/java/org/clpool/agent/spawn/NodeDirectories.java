package org.clpool.agent.spawn;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.clpool.agent.limits.TenantLimits;
import org.clpool.proto.PrivateFiles;
import org.clpool.proto.UserException;

/**
 * An agent's files. The state directory is its alone; several agents may share a cache directory.
 *
 * <pre>
 * STATE/agent.lock
 * STATE/usage-v1                    what tenants have used, until the broker has stored it
 * STATE/scratch-v1/PID-N/           a worker's working directory, while it lives
 * CACHE/v1-uid-UID/tenant-NAME/     a tenant's compiler cache
 * CACHE/v1-uid-UID/checked-tenant-NAME   written when the size of that was checked
 * CACHE/v1-uid-UID/classes/         class archives for the worker's JVM
 * </pre>
 */
public final class NodeDirectories implements AutoCloseable {
  private final FileChannel lock;
  private final Path scratch;
  private final Path cache;
  private final AtomicLong lastScratch = new AtomicLong();

  private NodeDirectories(FileChannel lock, Path scratch, Path cache) {
    this.lock = lock;
    this.scratch = scratch;
    this.cache = cache;
  }

  /** Makes a private directory unless it exists, and returns its real path. */
  public static Path prepare(Path directory, String option) {
    try {
      return PrivateFiles.directory(directory).toRealPath();
    } catch (IOException e) {
      throw UserException.of("cannot make " + directory + "; choose another " + option, e);
    }
  }

  /** Locks the state directory, and clears what a crash of the host left there. */
  public static NodeDirectories open(Path state, Path cache, long workerUid) {
    Path userCache = prepare(cache.resolve("v1-uid-" + workerUid), "--cache-dir");
    try {
      FileChannel lock = FileChannel.open(state.resolve("agent.lock"), CREATE, WRITE);
      if (!tryLock(lock)) {
        lock.close();
        throw new UserException(
            "another agent uses the state directory " + state + "; give each its own --state-dir");
      }
      Path scratch = state.resolve("scratch-v1");
      remove(scratch);
      return new NodeDirectories(lock, PrivateFiles.directory(scratch), userCache);
    } catch (IOException e) {
      throw UserException.of("cannot write to " + state + "; choose another --state-dir", e);
    }
  }

  /** A path that no worker has had, also of an earlier agent whose workers are still dying. */
  Path newScratch() {
    return scratch.resolve(ProcessHandle.current().pid() + "-" + lastScratch.incrementAndGet());
  }

  public Path tenantCache(String tenant) {
    return cache.resolve(TenantLimits.fileName(tenant));
  }

  Path classArchives() {
    return cache.resolve("classes");
  }

  @Override
  public void close() {
    try {
      lock.close();
    } catch (IOException e) {
      throw UserException.of("cannot unlock the state directory", e);
    }
  }

  static boolean tryLock(FileChannel file) throws IOException {
    try {
      return file.tryLock() != null;
    } catch (OverlappingFileLockException heldByThisProcess) {
      return false;
    }
  }

  /** Removes what it can, and follows no link. */
  private static void remove(Path tree) {
    try (Stream<Path> files = Files.walk(tree)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    } catch (IOException | UncheckedIOException gone) {
      // It does not exist, or the launchers of an earlier agent are removing it too.
    }
  }
}
