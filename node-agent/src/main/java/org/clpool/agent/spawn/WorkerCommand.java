package org.clpool.agent.spawn;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.clpool.agent.child.WorkerMain;
import org.clpool.agent.sandbox.Grant;
import org.clpool.agent.sandbox.Installation;
import org.clpool.proto.UserException;

/** How a worker's JVM is started. */
final class WorkerCommand {
  private static final List<String> FLAGS =
      List.of(
          // Small: buffers live outside the heap, which grows only for large programs.
          "-XX:+UseSerialGC",
          "-Xms10m",
          "-Xmx1g",
          "-XX:NewSize=4m",
          "-XX:NewRatio=5",
          "-XX:StringTableSize=8192",
          // At this size the cache is one piece, and so has one half-used huge page and not four.
          "-XX:ReservedCodeCacheSize=64m",
          // With this the quick compiler's code fits in one huge page fewer.
          "-XX:C1MaxInlineSize=15",
          // In a virtual machine, misses of the TLB are much of a short command's time.
          "-XX:+UseTransparentHugePages",
          // Hot paths are compiled early, as a worker serves one program. A method is optimized
          // after 2,000 calls or 80,000 turns of a loop, however many others wait for that.
          "-XX:CompileThresholdScaling=0.2",
          "-XX:Tier4InvocationThreshold=10000",
          "-XX:Tier4MinInvocationThreshold=10000",
          "-XX:Tier4BackEdgeThreshold=400000",
          "-XX:Tier4LoadFeedback=1000",
          "-XX:Tier3DelayOn=1000",
          "-XX:TieredCompileTaskTimeout=60000",
          "-XX:CICompilerCount=3",
          // What the warm-up never did must not throw optimized code away when the program does it.
          "-XX:PerMethodTrapLimit=0",
          "-XX:PerBytecodeTrapLimit=0",
          // A command's path gains little from deep inlining, which doubles the compiler's time.
          "-XX:FreqInlineSize=50",
          "-XX:InlineSmallCode=600",
          "-XX:MaxInlineLevel=6",
          // Nor does it gain from these, the likeliest cause of JDK 17.0.15's crash on Area.move.
          "-XX:-DoEscapeAnalysis",
          "-XX:LoopOptsCount=5",
          "-XX:LoopUnrollLimit=0",
          // No files in /tmp, no tool attaching, and no periodic wake-up while idle.
          "-XX:-UsePerfData",
          "-XX:+DisableAttachMechanism",
          "-XX:+UnlockDiagnosticVMOptions",
          "-XX:GuaranteedSafepointInterval=0",
          // Classes from an archive that is not relocated stay shared among the workers.
          "-XX:ArchiveRelocationMode=0",
          // Standard output carries what kernels print.
          "-Xlog:disable",
          "-XX:+DisplayVMOutputToStderr",
          // A crashing kernel ends the worker at once, with no report of the tenant's memory.
          "-XX:+SuppressFatalErrorMessage",
          "-XX:+ExitOnOutOfMemoryError",
          // JOCL turns source into bytes with the default charset; this one keeps every byte.
          "-Dfile.encoding=ISO-8859-1",
          "-Dorg.slf4j.simpleLogger.showThreadName=false",
          "-Dorg.slf4j.simpleLogger.showDateTime=false",
          "-Dorg.slf4j.simpleLogger.showShortLogName=true",
          "-Dorg.slf4j.simpleLogger.log.io.netty=error",
          "--enable-native-access=ALL-UNNAMED");

  private static final String LEAK_DETECTION = "io.netty.leakDetection.level";
  private static final int FIRST_JDK_THAT_WARNS_OF_UNSAFE = 23;

  private final Installation installation = Installation.current();
  private final List<String> flags = new ArrayList<>(FLAGS);
  private final List<Grant> files = new ArrayList<>();

  WorkerCommand(Map<String, String> environment) {
    if (Runtime.version().feature() >= FIRST_JDK_THAT_WARNS_OF_UNSAFE) {
      flags.add("--sun-misc-unsafe-memory-access=allow");
    }
    flags.add("-Djava.library.path=" + installation.natives());
    flags.add("-Dorg.slf4j.simpleLogger.defaultLogLevel=" + logLevel(environment));
    flags.add("-D" + LEAK_DETECTION + "=" + System.getProperty(LEAK_DETECTION, "disabled"));
    String extra = environment.getOrDefault("CLPOOL_WORKER_JAVA_OPTS", "").strip();
    if (!extra.isEmpty()) {
      flags.addAll(List.of(extra.split("\\s+", -1)));
    }
    files.add(Grant.read(installation.natives()));
    installation.classPath().forEach(entry -> files.add(Grant.read(entry)));
    javaFiles().forEach(path -> files.add(Grant.read(path)));
  }

  Installation installation() {
    return installation;
  }

  /** What the JVM reads. */
  List<Grant> files() {
    return files;
  }

  /** Chains signal handlers: PoCL and LLVM would replace those that the JVM depends on. */
  void preload(Map<String, String> environment) {
    // By its name alone, since LD_PRELOAD can hold no path with a space.
    environment.merge("LD_PRELOAD", "libjsig.so", (others, ours) -> ours + ":" + others);
    environment.merge(
        "LD_LIBRARY_PATH",
        installation.javaHome().resolve("lib").toString(),
        (others, ours) -> others + ":" + ours);
  }

  List<String> line(Path scratch, List<String> moreFlags, List<String> tasks) {
    List<String> line = new ArrayList<>();
    line.add(installation.javaHome().resolve("bin/java").toString());
    line.addAll(flags);
    line.addAll(moreFlags);
    line.add("-Djava.io.tmpdir=" + scratch);
    line.add("-cp");
    line.add(
        installation.classPath().stream()
            .map(Path::toString)
            .collect(Collectors.joining(File.pathSeparator)));
    line.add(WorkerMain.class.getName());
    line.addAll(tasks);
    return line;
  }

  /** The JDK, and the files under /etc that distributions link into it. */
  private List<Path> javaFiles() {
    Path home = installation.javaHome();
    List<Path> paths = new ArrayList<>(List.of(home));
    try {
      for (String part : List.of("conf", "lib")) {
        try (Stream<Path> entries = Files.walk(home.resolve(part).toRealPath())) {
          for (Path entry : entries.toList()) {
            if (Files.isRegularFile(entry) && !entry.toRealPath().startsWith(home)) {
              // By both names, so that the links between them are there too.
              paths.addAll(List.of(entry, entry.toRealPath()));
            }
          }
        }
      }
    } catch (IOException e) {
      throw UserException.of("cannot read the Java runtime in " + home, e);
    }
    return paths;
  }

  private static String logLevel(Map<String, String> environment) {
    String level = environment.getOrDefault("CLPOOL_LOG", "").strip().toLowerCase(Locale.ROOT);
    return List.of("info", "debug", "trace").contains(level) ? level : "warn";
  }
}
