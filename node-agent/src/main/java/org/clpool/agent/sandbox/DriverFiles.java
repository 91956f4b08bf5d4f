package org.clpool.agent.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Follows the ICD loader's settings to the files of drivers, wherever they are installed. */
final class DriverFiles {
  private static final String VENDORS = "OCL_ICD_VENDORS";
  private static final String VENDOR_PATH = "OPENCL_VENDOR_PATH";
  private static final String LIBRARIES = "OCL_ICD_FILENAMES";
  private static final String SEARCH_PATH = "LD_LIBRARY_PATH";

  /** Where a driver in PREFIX/lib keeps its compiler, headers and other libraries. */
  private static final List<String> PREFIX_PARTS =
      List.of("lib", "lib64", "libexec", "bin", "share", "include");

  private final Set<Path> paths = new LinkedHashSet<>();

  private DriverFiles() {}

  /** Makes the loader's paths absolute, as a worker has another working directory. */
  static Map<String, String> anchor(Map<String, String> environment) {
    Map<String, String> anchored = new TreeMap<>(environment);
    for (String name : List.of(VENDORS, VENDOR_PATH, LIBRARIES, SEARCH_PATH)) {
      List<String> entries = new ArrayList<>();
      for (String entry : entries(environment, name)) {
        Path path = Path.of(entry);
        // The loader looks a bare file name up by itself.
        boolean isPath = entry.contains("/") || Files.isDirectory(path);
        entries.add(isPath && !path.isAbsolute() ? path.toAbsolutePath().normalize() + "" : entry);
      }
      if (!entries.isEmpty()) {
        anchored.put(name, String.join(":", entries));
      }
    }
    return anchored;
  }

  /** What a worker must be able to read, given an {@linkplain #anchor anchored} environment. */
  static Set<Path> of(Map<String, String> environment) {
    DriverFiles files = new DriverFiles();
    files.addVendors(Path.of("/etc/OpenCL/vendors"));
    for (String name : List.of(VENDORS, VENDOR_PATH, LIBRARIES)) {
      entries(environment, name).forEach(entry -> files.addVendors(Path.of(entry)));
    }
    entries(environment, SEARCH_PATH).forEach(entry -> files.addLibraryDirectory(Path.of(entry)));
    return files.paths;
  }

  private static List<String> entries(Map<String, String> environment, String name) {
    List<String> entries =
        new ArrayList<>(List.of(environment.getOrDefault(name, "").split(":", -1)));
    entries.removeIf(String::isEmpty);
    return entries;
  }

  /** A directory of .icd files, one such file, or a library. */
  private void addVendors(Path path) {
    if (!path.isAbsolute()) {
      return;
    }
    if (Files.isDirectory(path)) {
      paths.add(path);
      Profile.children(path, "*.icd").forEach(this::addIcdFile);
    } else if (path.toString().endsWith(".icd")) {
      addIcdFile(path);
    } else {
      addLibrary(path);
    }
  }

  private void addIcdFile(Path file) {
    try {
      String library = new String(Files.readAllBytes(file), UTF_8).strip();
      paths.add(file);
      paths.add(file.toRealPath());
      addLibrary(Path.of(library.lines().findFirst().orElse("")));
    } catch (IOException | InvalidPathException unusable) {
      // The loader skips it too.
    }
  }

  private void addLibrary(Path library) {
    // The pool's own driver is never exported.
    if (!library.isAbsolute() || library.endsWith("libclpool_icd.so")) {
      return;
    }
    try {
      for (Path file : List.of(library.normalize(), library.toRealPath())) {
        paths.add(file);
        addLibraryDirectory(file.resolveSibling(".").normalize());
      }
    } catch (IOException missing) {
      // The loader skips it too.
    }
  }

  private void addLibraryDirectory(Path directory) {
    if (!directory.isAbsolute() || !Files.isDirectory(directory)) {
      return;
    }
    if (directory.getNameCount() < 2 || Path.of("/home").equals(directory.getParent())) {
      // Such as /tmp or a user's home, which holds much that is not the driver's.
      paths.addAll(Profile.children(directory, "*.{so,so.*}"));
      return;
    }
    paths.add(directory);
    // The library may lie one deeper, as in PREFIX/lib/x86_64-linux-gnu.
    for (Path lib : List.of(directory, directory.resolve("..").normalize())) {
      if (lib.endsWith("lib") || lib.endsWith("lib64")) {
        PREFIX_PARTS.stream().map(lib::resolveSibling).filter(Files::exists).forEach(paths::add);
      }
    }
  }
}
