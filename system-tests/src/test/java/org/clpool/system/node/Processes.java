package org.clpool.system.node;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.clpool.system.fixture.Child;

/** What the kernel says of the processes that a test started. */
final class Processes {
  private static final Pattern WARM = Pattern.compile("worker (\\d+) is warm");

  private Processes() {}

  /** The worker JVMs of an agent or of `run --local`, spares included. */
  static List<ProcessHandle> workers(Child agent) {
    return agent.descendants().stream()
        .filter(process -> read(process.pid(), "cmdline").matches("(?s)[^\0]*/java\0.*\0serve\0"))
        .toList();
  }

  /** Waits for an agent's first warm spare, and gives its id. The agent must log at debug level. */
  static long warmSpare(Child agent) {
    return warmSpares(agent.awaitOutput("is warm")).get(0);
  }

  /** The ids of all that have become warm so far, the earliest first. */
  static List<Long> warmSpares(Child agent) {
    return WARM.matcher(agent.err()).results().map(line -> Long.valueOf(line.group(1))).toList();
  }

  static long descriptors(long pid) {
    try (Stream<Path> open = Files.list(Path.of("/proc/" + pid + "/fd"))) {
      return open.count();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The first number of a line of /proc/PID/status, such as Uid or VmRSS (in KiB). */
  static long status(long pid, String name) {
    Matcher line = Pattern.compile(name + ":\\s+([0-9]+)").matcher(read(pid, "status"));
    if (!line.find()) {
      throw new AssertionError("process " + pid + " has no " + name);
    }
    return Long.parseLong(line.group(1));
  }

  /** A file of /proc/PID, or nothing if the process is gone. */
  static String read(long pid, String file) {
    try {
      return Files.readString(Path.of("/proc/" + pid + "/" + file), ISO_8859_1);
    } catch (IOException gone) {
      return "";
    }
  }
}
