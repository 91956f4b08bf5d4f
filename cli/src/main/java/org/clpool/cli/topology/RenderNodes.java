package org.clpool.cli.topology;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.clpool.agent.cards.Gpu;
import org.clpool.agent.cards.Gpus;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;

/** Checks that this process can open the render nodes that are meant for it. */
public final class RenderNodes {
  private RenderNodes() {}

  /**
   * Each finding, with its mend. A Slurm job is meant to open its own GPU alone, and any other
   * process every GPU.
   *
   * @param root where /dev, /proc and /sys are
   */
  public static List<String> problems(Path root, Map<String, String> environment) {
    List<Gpu> gpus = Gpus.scan(root);
    String display = environment.getOrDefault("VGL_DISPLAY", "");
    if (display.startsWith("/dev/dri/")) {
      List<Gpu> named = gpus.stream().filter(gpu -> display.equals(gpu.card())).toList();
      return named.isEmpty()
          ? List.of(
              "VGL_DISPLAY is "
                  + Text.harmless(display)
                  + ", which is not the card of a GPU here; `clpool topology` lists them")
          : problems(root, named);
    }
    List<String> found = problems(root, gpus);
    if (!environment.containsKey("SLURM_JOB_ID")) {
      return found;
    }
    // Nothing tells which GPU is the job's, but if it has one, not all can be closed to it.
    boolean hasGpu =
        environment.containsKey("SLURM_JOB_GPUS") || environment.containsKey("SLURM_STEP_GPUS");
    long renderNodes = gpus.stream().filter(gpu -> gpu.render() != null).count();
    return hasGpu && found.size() == renderNodes ? found : List.of();
  }

  private static List<String> problems(Path root, List<Gpu> gpus) {
    return gpus.stream()
        .map(Gpu::render)
        .filter(Objects::nonNull)
        .flatMap(node -> problem(root, node).stream())
        .toList();
  }

  private static Optional<String> problem(Path root, String node) {
    Path file = root.resolve(node.substring(1));
    try {
      FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE).close();
      return Optional.empty();
    } catch (NoSuchFileException e) {
      return Optional.of(node + " is missing; pass it into this container, or check udev");
    } catch (AccessDeniedException e) {
      return Optional.of(
          "cannot open " + node + ": permission denied; add this user to " + groupOf(file));
    } catch (IOException e) {
      return Optional.of(
          "cannot open "
              + node
              + ": "
              + UserException.describe(e)
              + "; if Slurm confines devices, grant it with its GPU, as `clpool slurm gres` does");
    }
  }

  private static String groupOf(Path file) {
    try {
      return "group " + Files.readAttributes(file, PosixFileAttributes.class).group().getName();
    } catch (IOException e) {
      return "the file's group";
    }
  }
}
