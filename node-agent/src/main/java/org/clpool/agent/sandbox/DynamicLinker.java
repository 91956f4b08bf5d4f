package org.clpool.agent.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.clpool.proto.UserException;

/** Asks the dynamic linker which files it would load, as ldd does. No library's code runs. */
final class DynamicLinker {
  private static final Pattern FOUND = Pattern.compile("(?m)^\t(\\S+) => (/.*) \\(0x\\w+\\)$");

  private final String searchPath;

  /**
   * @param searchPath the workers' LD_LIBRARY_PATH
   */
  DynamicLinker(String searchPath) {
    this.searchPath = searchPath;
  }

  /** The files that a driver needs, by name. A driver named without a path is among them. */
  Map<String, Path> needsOf(Path driver) {
    // LD_PRELOAD cannot carry a space or a colon, which the directory may hold.
    Path directory = driver.getParent();
    return directory == null
        ? trace(Installation.launcher(), Path.of("/"), driver.toString())
        : trace(Installation.launcher(), directory, "./" + driver.getFileName());
  }

  /** The files that this JVM's program would take for the names, and for its own needs. */
  Map<String, Path> choicesOfJava(Iterable<String> names) {
    Path java = Path.of(System.getProperty("java.home"), "bin", "java");
    return trace(java, Path.of("/"), String.join(":", names));
  }

  private Map<String, Path> trace(Path program, Path directory, String libraries) {
    ProcessBuilder builder = new ProcessBuilder(program.toString()).directory(directory.toFile());
    builder.environment().clear();
    builder.environment().put("LD_TRACE_LOADED_OBJECTS", "1");
    builder.environment().put("LD_PRELOAD", libraries);
    builder.environment().put("LD_LIBRARY_PATH", searchPath);
    Map<String, Path> files = new LinkedHashMap<>();
    try {
      Process process = builder.redirectError(ProcessBuilder.Redirect.DISCARD).start();
      Matcher line = FOUND.matcher(new String(process.getInputStream().readAllBytes(), UTF_8));
      while (line.find()) {
        files.put(line.group(1), Path.of(line.group(2)));
      }
    } catch (IOException e) {
      throw UserException.of("cannot run " + program, e);
    }
    return files;
  }
}
