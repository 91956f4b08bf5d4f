package org.clpool.agent.cards;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The device files of NVIDIA's driver. Its kernel modules make none: in an ordinary program the
 * driver runs the set-user-ID nvidia-modprobe for them, which in a worker gains no privilege.
 */
public final class NvidiaFiles {
  public static final String PROGRAM = "nvidia-modprobe";

  private static final Logger LOG = LoggerFactory.getLogger(NvidiaFiles.class);
  private static final String CARD = "/dev/nvidia";
  private static final String CONTROL = "/dev/nvidiactl";
  private static final String UNIFIED_MEMORY = "/dev/nvidia-uvm";
  private static final int PATIENCE_SECONDS = 60;

  private final Path root;

  /**
   * @param root where /dev, /proc and /sys are
   */
  public NvidiaFiles(Path root) {
    this.root = root;
  }

  /** Makes those that are missing, if the program is installed and this process may. */
  public void make(String program) {
    try {
      // This one also loads the module, which only then names the cards.
      if (!exists(CONTROL) && !run(program, CONTROL)) {
        return;
      }
      for (String file : missing()) {
        run(program, file);
      }
    } catch (IOException e) {
      LOG.debug("cannot run {}: {}", program, e.getMessage());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** What keeps the driver from finding its cards, with the mend. */
  public Optional<String> problem() {
    List<String> missing = missing();
    List<String> cards = cards();
    // A container may have been given only some cards.
    if (!missing.containsAll(cards)) {
      missing.removeAll(cards);
    }
    if (missing.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        "NVIDIA's driver finds no card without %s. As root, run `%s` (package nvidia-modprobe), as"
                .formatted(
                    String.join(", ", missing),
                    String.join(
                        "; ", missing.stream().map(f -> PROGRAM + " " + options(f)).toList()))
            + " the service clpool-agent does at every start; in a container, pass the files in");
  }

  private List<String> missing() {
    List<String> files = new ArrayList<>(cards());
    if (!files.isEmpty()) {
      files.addAll(List.of(CONTROL, UNIFIED_MEMORY));
    }
    files.removeIf(this::exists);
    return files;
  }

  private List<String> cards() {
    return Files.isDirectory(root.resolve("proc/driver/nvidia"))
        ? Gpus.scan(root).stream().map(Gpu::nvidia).filter(Objects::nonNull).toList()
        : List.of();
  }

  private boolean exists(String file) {
    return Files.exists(root.resolve(file.substring(1)));
  }

  private static String options(String file) {
    return switch (file) {
      case CONTROL -> "-c 255";
      case UNIFIED_MEMORY -> "-c 0 -u";
      default -> "-c " + file.substring(CARD.length());
    };
  }

  private static boolean run(String program, String file) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of(program));
    command.addAll(List.of(options(file).split(" ", -1)));
    Process process =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .start();
    return process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS) && process.exitValue() == 0;
  }
}
