package org.clpool.system.api;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import org.clpool.system.fixture.Server;

/** What the kernel says about a process. */
final class Proc {
  static final long MIB = 1 << 20;

  /** The bytes that crossed the link of one network namespace. */
  record Traffic(long received, long sent) {
    Traffic since(Traffic earlier) {
      return new Traffic(received - earlier.received, sent - earlier.sent);
    }

    long total() {
      return received + sent;
    }
  }

  private Proc() {}

  static Traffic traffic(long pid) {
    String[] counters = wordsAfter("eth0:", pid, "net/dev");
    return new Traffic(Long.parseLong(counters[0]), Long.parseLong(counters[8]));
  }

  /** Resident bytes, without those of files such as libraries. */
  static long dataBytes(long pid) {
    return bytes(pid, "RssAnon") + bytes(pid, "RssShmem");
  }

  /** A field of the status file that counts kibibytes. */
  static long bytes(long pid, String field) {
    return Long.parseLong(wordsAfter(field + ":", pid, "status")[0]) * 1024;
  }

  /** The agent's descendant that has worked most, which a spare worker has not. */
  static long busiestWorker(Server agent) {
    return agent.process().descendants().stream()
        .max(Comparator.comparing(p -> p.info().totalCpuDuration().orElse(Duration.ZERO)))
        .orElseThrow()
        .pid();
  }

  /** The agent's descendant that holds most data. */
  static long largestWorker(Server agent) {
    return agent.process().descendants().stream()
        .map(ProcessHandle::pid)
        .max(Comparator.comparing(Proc::dataBytesIfAlive))
        .orElseThrow();
  }

  /** A driver's short-lived helpers, such as its linker, may end at any moment. */
  private static long dataBytesIfAlive(long pid) {
    try {
      return dataBytes(pid);
    } catch (UncheckedIOException | NumberFormatException gone) {
      return 0;
    }
  }

  private static String[] wordsAfter(String label, long pid, String file) {
    try {
      String text = Files.readString(Path.of("/proc/" + pid, file));
      return text.substring(text.indexOf(label) + label.length()).strip().split("\\s+", -1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
