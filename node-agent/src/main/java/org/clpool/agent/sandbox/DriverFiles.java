package org.clpool.agent.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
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

  /**
   * What a worker's JVM loads before any driver. A process has one library of a name, so a driver
   * that brings a newer one would get the system's, and fail to load.
   */
  private static final List<String> LOADED_BY_JAVA =
      List.of("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1");

  private static final String LIBRARY_NAMES = "*.{so,so.*}";
  private static final String SYSTEM_LIBRARIES =
      "(/usr)?/lib(64)?(/[^/]+-linux-gnu)?(/[^/]+\\.so[^/]*)?";
  private static final int MAX_DEPTH_IN_LIB = 2;

  private final DynamicLinker linker;
  private final Set<Path> paths = new LinkedHashSet<>();
  private final Set<Path> drivers = new HashSet<>();
  private final Set<Path> directories = new HashSet<>();

  /** For each name of {@link #LOADED_BY_JAVA}, the newest file that a driver brings. */
  private final Map<String, Path> brought = new TreeMap<>();

  /** Follows an {@linkplain #anchor anchored} environment. */
  DriverFiles(Map<String, String> environment) {
    linker = new DynamicLinker(environment.getOrDefault(SEARCH_PATH, ""));
    addVendors(Path.of("/etc/OpenCL/vendors"));
    for (String name : List.of(VENDORS, VENDOR_PATH, LIBRARIES)) {
      entries(environment, name).forEach(entry -> addVendors(Path.of(entry)));
    }
    entries(environment, SEARCH_PATH).forEach(entry -> addLibraryDirectory(Path.of(entry)));
    if (!brought.isEmpty()) {
      linker
          .choicesOfJava(LOADED_BY_JAVA)
          .forEach(
              (name, own) ->
                  brought.computeIfPresent(name, (n, file) -> isNewer(file, own) ? file : null));
    }
  }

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

  /** What a worker must be able to read. */
  Set<Path> paths() {
    return paths;
  }

  /** The drivers' libraries that a worker must load before its JVM takes older ones. */
  Collection<Path> preloads() {
    return brought.values();
  }

  private static List<String> entries(Map<String, String> environment, String name) {
    List<String> entries =
        new ArrayList<>(List.of(environment.getOrDefault(name, "").split(":", -1)));
    entries.removeIf(String::isEmpty);
    return entries;
  }

  /** A directory of .icd files, one such file, or a library. */
  private void addVendors(Path path) {
    if (path.isAbsolute() && Files.isDirectory(path)) {
      paths.add(path);
      Profile.children(path, "*.icd").forEach(this::addIcdFile);
    } else if (path.toString().endsWith(".icd")) {
      addIcdFile(path);
    } else {
      addDriver(path);
    }
  }

  private void addIcdFile(Path file) {
    if (!file.isAbsolute()) {
      return;
    }
    try {
      String library = new String(Files.readAllBytes(file), UTF_8).strip();
      paths.add(file);
      paths.add(file.toRealPath());
      addDriver(Path.of(library.lines().findFirst().orElse("")));
    } catch (IOException | InvalidPathException unusable) {
      // The loader skips it too.
    }
  }

  private void addDriver(Path driver) {
    boolean isFound =
        driver.isAbsolute() ? Files.isRegularFile(driver) : driver.getParent() == null;
    // The pool's own driver is never exported.
    if (!isFound || driver.endsWith("libclpool_icd.so") || !drivers.add(driver)) {
      return;
    }
    Map<String, Path> needs = linker.needsOf(driver);
    Path file = driver.isAbsolute() ? driver : needs.get(driver.toString());
    if (file != null) {
      addLibrary(file);
      // It may load more from there while it runs.
      SharedObject.read(file).runPath().forEach(this::addLibraryDirectory);
    }
    needs.values().forEach(this::addLibrary);
    for (String name : LOADED_BY_JAVA) {
      Path library = needs.get(name);
      if (library != null && !isSystems(library)) {
        brought.merge(name, plain(library), (known, next) -> isNewer(next, known) ? next : known);
      }
    }
  }

  private void addLibrary(Path library) {
    if (Files.isRegularFile(library) && !isSystems(library)) {
      for (Path file : List.of(plain(library), Sandbox.real(library))) {
        paths.add(file);
        addLibraryDirectory(file.resolveSibling("."));
      }
    }
  }

  private void addLibraryDirectory(Path given) {
    if (!given.isAbsolute() || !Files.isDirectory(given) || isSystems(given)) {
      return;
    }
    Path directory = plain(given);
    if (!directories.add(directory)) {
      return;
    }
    List<Path> libraries = Profile.children(directory, LIBRARY_NAMES);
    if (directory.getNameCount() < 2 || Path.of("/home").equals(directory.getParent())) {
      // Such as /tmp or a user's home, which holds much that is not the driver's.
      paths.addAll(libraries);
      return;
    }
    paths.add(directory);
    Path real = Sandbox.real(directory);
    for (Path library : libraries) {
      if (Files.isSymbolicLink(library) && !Sandbox.real(library).startsWith(real)) {
        paths.add(library);
      }
    }
    addPrefix(directory);
    addPrefix(real);
  }

  /** The library may lie deeper than PREFIX/lib, as in PREFIX/lib/x86_64-linux-gnu/driver. */
  private void addPrefix(Path directory) {
    Path lib = directory;
    for (int depth = 0; lib != null && depth <= MAX_DEPTH_IN_LIB; depth++) {
      // What lies beside /var/lib is no driver's.
      if ((lib.endsWith("lib") || lib.endsWith("lib64")) && !lib.equals(Path.of("/var/lib"))) {
        PREFIX_PARTS.stream().map(lib::resolveSibling).filter(Files::exists).forEach(paths::add);
        return;
      }
      lib = lib.getParent();
    }
  }

  /** Whether the dynamic linker's own directories hold it, which the built-in profile opens. */
  private static boolean isSystems(Path path) {
    return path.toString().matches(SYSTEM_LIBRARIES)
        && Sandbox.real(path).toString().matches(SYSTEM_LIBRARIES);
  }

  /** The path without dots. After a link, ".." leads elsewhere than it seems to. */
  private static Path plain(Path path) {
    Path real = Sandbox.real(path);
    return Sandbox.real(path.normalize()).equals(real) ? path.normalize() : real;
  }

  private static boolean isNewer(Path library, Path other) {
    return SharedObject.read(library).versions() > SharedObject.read(other).versions();
  }
}
