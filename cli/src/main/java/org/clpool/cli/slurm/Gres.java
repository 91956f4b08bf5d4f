package org.clpool.cli.slurm;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.clpool.agent.cards.Gpu;
import org.clpool.proto.UserException;

/** A node's GPUs as Slurm's generic resources. */
final class Gres {
  private static final Pattern RECORD =
      Pattern.compile("Gres Name=gpu .*\\bCount=(\\d+) .*\\bFile=(\\S+)");

  private Gres() {}

  /** The node's lines of gres.conf, each of which grants one GPU's files together. */
  static List<String> configuration(String node, List<Gpu> gpus) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "# In slurm.conf: GresTypes=gpu, and Gres=gpu:%d for NodeName=%s"
            .formatted(gpus.size(), node));
    // Slurm puts a line's position into CUDA_VISIBLE_DEVICES, and CUDA counts NVIDIA's cards alone,
    // in bus order under the task prolog's CUDA_DEVICE_ORDER.
    for (Gpu gpu : gpus.stream().sorted(Comparator.comparing(g -> g.nvidia() == null)).toList()) {
      List<String> files = gpu.files();
      lines.add(("# " + gpu.pci() + " " + gpu.driver()).strip());
      lines.add(
          "NodeName=%s Name=gpu %s=%s"
              .formatted(
                  node, files.size() == 1 ? "File" : "MultipleFiles", String.join(",", files)));
    }
    return lines;
  }

  /**
   * The card of each of a job's GPUs that has one, by Slurm's index.
   *
   * @param indices SLURM_JOB_GPUS, as slurmd gives it to a prolog
   * @param listing what `slurmd -G` prints. An index is a position in it. The "Index=" there is
   *     something else: the number at the end of a file's name.
   */
  static Map<String, String> cards(String indices, String listing, List<Gpu> gpus) {
    List<List<String>> records = records(listing);
    Map<String, String> cards = new LinkedHashMap<>();
    for (String index : indices.split(",", -1)) {
      if (!index.matches("\\d{1,6}") || Integer.parseInt(index) >= records.size()) {
        throw new UserException("`slurmd -G` lists no GPU " + index);
      }
      List<String> files = records.get(Integer.parseInt(index));
      for (Gpu gpu : gpus) {
        String card = gpu.card();
        if (card != null && gpu.files().stream().anyMatch(files::contains)) {
          cards.putIfAbsent(index, card);
        }
      }
    }
    return cards;
  }

  private static List<List<String>> records(String listing) {
    List<List<String>> records = new ArrayList<>();
    for (Matcher record = RECORD.matcher(listing); record.find(); ) {
      if (!record.group(1).equals("1")) {
        throw new UserException(
            "a line of gres.conf has several GPUs; use those that `clpool slurm gres` prints");
      }
      records.add(List.of(record.group(2).split(",", -1)));
    }
    return records;
  }
}
