package org.clpool.cli.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.Reader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.UserException;

/**
 * The ICD loader's variables. A job replaces them so that it sees only the pool, and keeps its
 * caller's in a file beside its .icd file, for agents that start inside the job.
 */
public final class LoaderSettings {
  private static final String KEPT = "callers-settings-v1";
  private static final String VENDORS = "OCL_ICD_VENDORS";
  private static final List<String> REPLACED = List.of(VENDORS, "OPENCL_VENDOR_PATH");
  private static final List<String> REMOVED =
      List.of("OCL_ICD_FILENAMES", "OCL_ICD_DEFAULT_PLATFORM");

  private LoaderSettings() {}

  /** Changes an environment so that the loader reads only {@code vendors}, which must exist. */
  public static void confine(Map<String, String> environment, Path vendors) throws IOException {
    keep(outsideJobs(environment), vendors);
    // Older loaders from Khronos join the directory and the file's name with no slash.
    REPLACED.forEach(name -> environment.put(name, vendors + "/"));
    REMOVED.forEach(environment::remove);
  }

  /** Marks {@code vendors} as a job's, whose caller had this environment. */
  public static void keep(Map<String, String> callers, Path vendors) throws IOException {
    Properties kept = new Properties();
    callers.forEach(
        (name, value) -> {
          if (REPLACED.contains(name) || REMOVED.contains(name)) {
            kept.setProperty(name, value);
          }
        });
    StringWriter text = new StringWriter();
    kept.store(text, null);
    Files.write(vendors.resolve(KEPT), text.toString().getBytes(UTF_8));
  }

  /** A copy in which the host's own drivers are found again. What the job itself has set stays. */
  public static Map<String, String> outsideJobs(Map<String, String> environment) {
    Map<String, String> outside = new HashMap<>(environment);
    for (String name : REPLACED) {
      String directory = environment.getOrDefault(name, "");
      if (!isOfJob(directory)) {
        continue;
      }
      Properties kept = read(Path.of(directory, KEPT));
      outside.remove(name);
      restore(name, kept, outside);
      if (name.equals(VENDORS)) {
        REMOVED.forEach(removed -> restore(removed, kept, outside));
      }
    }
    return outside;
  }

  /** An agent's environment, with the settings that its workers read. */
  public static Map<String, String> forAgent(Settings settings) {
    Map<String, String> environment = outsideJobs(System.getenv());
    for (Setting setting :
        List.of(Setting.LOG, Setting.SLICING, Setting.SWAPPING, Setting.PAYLOAD_PATH)) {
      settings.text(setting).ifPresent(value -> environment.put(setting.key(), value));
    }
    if ("always".equals(environment.get(Setting.SWAPPING.key()))) {
      // A buffer that the program may map cannot move.
      environment.put(Setting.PAYLOAD_PATH.key(), "ring");
    }
    return environment;
  }

  private static boolean isOfJob(String directory) {
    try {
      return !directory.isEmpty() && Files.isRegularFile(Path.of(directory, KEPT));
    } catch (InvalidPathException notInThisLocale) {
      return false;
    }
  }

  private static void restore(String name, Properties kept, Map<String, String> environment) {
    String value = kept.getProperty(name);
    if (value != null) {
      environment.putIfAbsent(name, value);
    }
  }

  private static Properties read(Path file) {
    try (Reader reader = Files.newBufferedReader(file, UTF_8)) {
      Properties kept = new Properties();
      kept.load(reader);
      return kept;
    } catch (IOException e) {
      throw UserException.of("cannot read the enclosing job's " + file, e);
    }
  }
}
