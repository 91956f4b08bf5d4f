package org.clpool.agent.limits;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SecureDirectoryStream;
import java.nio.file.attribute.BasicFileAttributeView;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/**
 * Keeps a tenant's cache to a size. Its workers can put links there at any moment, and the agent
 * may be root, so every step is relative to an open directory and follows none.
 */
final class CompilerCache {
  private static final Duration CHECK_PERIOD = Duration.ofMinutes(1);
  private static final int MAX_DEPTH = 64;

  /** What an entry takes at least, so that empty ones count too. */
  private static final long BLOCK_BYTES = 4096;

  private CompilerCache() {}

  /** The time of the last check is a file's, as the agent of a private pool lives for seconds. */
  static boolean isDue(Path cache) {
    long age = System.currentTimeMillis() - stamp(cache).toFile().lastModified();
    return Math.abs(age) >= CHECK_PERIOD.toMillis() && Files.isDirectory(cache);
  }

  /**
   * If the cache is too large, deletes what was used longest ago, down to three quarters of the
   * bound. A driver may count on the files of a program that it has built, so a cache that is in
   * use is left alone up to twice the bound.
   *
   * @return the bytes deleted
   */
  static long trim(Path cache, long boundBytes, BooleanSupplier isInUse) throws IOException {
    Files.writeString(
        stamp(cache), "The cache beside this file was last checked when it was written.\n");
    NavigableMap<Long, Long> bytesBySecond = new TreeMap<>();
    walk(
        cache,
        entry -> {
          bytesBySecond.merge(lastUse(entry), size(entry), Long::sum);
          return false;
        });
    long total = bytesBySecond.values().stream().mapToLong(Long::longValue).sum();
    boolean isUrgent = total / 2 > boundBytes;
    if (total <= boundBytes) {
      return 0;
    }
    long excess = total - boundBytes / 4 * 3;
    long newest = 0;
    for (long older = 0; older < excess; older += bytesBySecond.pollFirstEntry().getValue()) {
      newest = bytesBySecond.firstKey();
    }
    long cutoff = newest;
    // Only an empty directory can be deleted, and one that is new may be about to be filled.
    return walk(cache, entry -> lastUse(entry) <= cutoff && (isUrgent || !isInUse.getAsBoolean()));
  }

  private static Path stamp(Path cache) {
    return cache.resolveSibling("checked-" + cache.getFileName());
  }

  private static long size(BasicFileAttributes entry) {
    return Math.max(BLOCK_BYTES, entry.size());
  }

  /** Reading a directory, as this class does, is no use of it. */
  private static long lastUse(BasicFileAttributes entry) {
    long modified = entry.lastModifiedTime().toInstant().getEpochSecond();
    return entry.isDirectory()
        ? modified
        : Math.max(modified, entry.lastAccessTime().toInstant().getEpochSecond());
  }

  /**
   * Asks of each entry whether to delete it, of a directory after what it holds. Returns the bytes
   * deleted.
   */
  private static long walk(Path cache, Predicate<BasicFileAttributes> condemns) throws IOException {
    try (DirectoryStream<Path> top = Files.newDirectoryStream(cache)) {
      return walk((SecureDirectoryStream<Path>) top, condemns, 0);
    }
  }

  private static long walk(
      SecureDirectoryStream<Path> directory, Predicate<BasicFileAttributes> condemns, int depth)
      throws IOException {
    long freed = 0;
    for (Path path : directory) {
      Path name = path.getFileName();
      try {
        BasicFileAttributes entry =
            directory
                .getFileAttributeView(name, BasicFileAttributeView.class, NOFOLLOW_LINKS)
                .readAttributes();
        if (entry.isDirectory() && depth < MAX_DEPTH) {
          try (SecureDirectoryStream<Path> inner =
              directory.newDirectoryStream(name, NOFOLLOW_LINKS)) {
            freed += walk(inner, condemns, depth + 1);
          }
        }
        if (condemns.test(entry)) {
          if (entry.isDirectory()) {
            directory.deleteDirectory(name);
          } else {
            directory.deleteFile(name);
          }
          freed += size(entry);
        }
      } catch (FileSystemException changedOrNotEmpty) {
        // The next check sees it again.
      }
    }
    return freed;
  }
}
