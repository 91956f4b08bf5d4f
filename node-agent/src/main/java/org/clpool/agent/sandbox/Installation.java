package org.clpool.agent.sandbox;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.clpool.proto.UserException;

/**
 * The files that a worker runs from, by their real paths.
 *
 * @param natives the directory of the launcher and the JNI libraries
 */
public record Installation(Path javaHome, Path natives, List<Path> classPath) {
  /** A JVM opens every jar that it is given, so a worker gets only those that it needs. */
  private static final List<String> WORKER_JARS =
      List.of(
          "clpool-node-agent",
          "clpool-proto",
          "protobuf-java",
          "jocl",
          "slf4j",
          "netty",
          "jctools");

  /** The installation that this process runs from. */
  public static Installation current() {
    Path home = home();
    try {
      return new Installation(
          Path.of(System.getProperty("java.home")).toRealPath(),
          home.resolve("native").toRealPath(),
          Files.isDirectory(home.resolve("lib")) ? jars(home.resolve("lib")) : ownClassPath());
    } catch (IOException e) {
      throw UserException.of("clpool's files in " + home + " are incomplete; install it again", e);
    }
  }

  /** A program or a library of the installation. */
  public static Path nativeFile(String name) {
    return home().resolve("native").resolve(name);
  }

  static Path launcher() {
    return nativeFile("clpool-launch");
  }

  private static Path home() {
    String home = System.getProperty("clpool.home");
    if (home == null) {
      throw new UserException("the property clpool.home is not set; start this with `clpool`");
    }
    return Path.of(home).toAbsolutePath();
  }

  private static List<Path> jars(Path directory) throws IOException {
    List<Path> all;
    try (Stream<Path> files = Files.list(directory)) {
      all = files.sorted().toList();
    }
    List<Path> jars = new ArrayList<>();
    for (String prefix : WORKER_JARS) {
      for (Path file : all) {
        String name = String.valueOf(file.getFileName());
        if (name.startsWith(prefix) && name.endsWith(".jar")) {
          jars.add(file.toRealPath());
        }
      }
    }
    return List.copyOf(jars);
  }

  /** For a module's own tests, which run before any jar is assembled. */
  private static List<Path> ownClassPath() throws IOException {
    List<Path> entries = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      if (!entry.isEmpty() && Files.exists(Path.of(entry))) {
        entries.add(Path.of(entry).toRealPath());
      }
    }
    return List.copyOf(entries);
  }
}
