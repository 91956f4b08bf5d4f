package org.clpool.agent.limits;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributeView;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class CompilerCacheTest {
  private static final int KIB = 1024;

  @TempDir private Path root;

  @Test
  void deletesWhatWasUsedLongestAgo() throws IOException {
    Path old = entry("cache/old/kernel.so", 9, 9);
    Path older = entry("cache/older/kernel.so", 10, 10);
    Path readLately = entry("cache/read/kernel.so", 20, 1);
    Path young = entry("cache/young/kernel.so", 2, 2);

    assertThat(CompilerCache.trim(root.resolve("cache"), 500 * KIB, () -> false)).isZero();
    assertThat(CompilerCache.trim(root.resolve("cache"), 350 * KIB, () -> false))
        .isEqualTo(208 * KIB);
    assertThat(old.getParent()).doesNotExist();
    assertThat(older.getParent()).doesNotExist();
    assertThat(readLately).exists();
    assertThat(young).exists();
    assertThat(CompilerCache.isDue(root.resolve("cache"))).isFalse();
  }

  @Test
  void sparesACacheThatIsInUseUpToTwiceTheBound() throws IOException {
    Path old = entry("cache/old/kernel.so", 9, 9);
    entry("cache/young/kernel.so", 2, 2);

    assertThat(CompilerCache.isDue(root.resolve("cache"))).isTrue();
    assertThat(CompilerCache.trim(root.resolve("cache"), 150 * KIB, () -> true)).isZero();
    assertThat(CompilerCache.trim(root.resolve("cache"), 100 * KIB, () -> true)).isPositive();
    assertThat(old).doesNotExist();
  }

  @Test
  void followsNoLink() throws IOException {
    Path foreign = entry("other/program/kernel.so", 9, 9);
    Path own = entry("cache/program/kernel.so", 9, 9);
    Files.createSymbolicLink(root.resolve("cache/link"), root.resolve("other"));

    CompilerCache.trim(root.resolve("cache"), 1, () -> false);

    assertThat(own).doesNotExist();
    assertThat(foreign).exists();
  }

  /** A file of 100 KiB in a directory of its own. */
  private Path entry(String name, int writtenDaysAgo, int readDaysAgo) throws IOException {
    Path file = root.resolve(name);
    Path directory = Files.createDirectories(file.resolveSibling(""));
    Files.write(file, new byte[100 * KIB]);
    Files.getFileAttributeView(file, BasicFileAttributeView.class)
        .setTimes(ago(writtenDaysAgo), ago(readDaysAgo), null);
    Files.setLastModifiedTime(directory, Files.getLastModifiedTime(file));
    return file;
  }

  private static FileTime ago(int days) {
    return FileTime.from(Instant.now().minus(Duration.ofDays(days)));
  }
}
