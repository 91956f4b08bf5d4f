package org.clpool.cli.topology;

import com.google.gson.GsonBuilder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.clpool.agent.Agent;
import org.clpool.agent.AgentConfig;
import org.clpool.agent.sandbox.TemporaryDirectory;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Text;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code clpool topology}. */
@Command(
    name = "topology",
    description = "Show this host's OpenCL devices and GPUs, with PCI address and device files.")
public final class TopologyCommand implements Callable<Integer> {
  private static final List<String> HEADINGS =
      List.of("DEVICE", "PCI", "NVIDIA", "CARD", "RENDER", "PLATFORM", "NAME");

  @Option(names = "--json", description = "Print an array with one object per row.")
  private boolean json;

  @Override
  public Integer call() {
    List<Topology.Row> rows = Topology.of(probe(), Gpus.scan(Path.of("/")));
    if (json) {
      System.out.println(
          new GsonBuilder().serializeNulls().setPrettyPrinting().create().toJson(rows));
    } else {
      print(rows);
    }
    return 0;
  }

  /** Asks a worker, so that the devices and their numbers are those that an agent would have. */
  private static List<ProbedDevice> probe() {
    try (TemporaryDirectory state = TemporaryDirectory.create();
        Agent agent = Agent.start(new AgentConfig("topology", state.path().resolve("state")))) {
      return agent.awaitDevices();
    }
  }

  private static void print(List<Topology.Row> rows) {
    List<List<String>> table = new ArrayList<>(List.of(HEADINGS));
    for (Topology.Row r : rows) {
      table.add(
          Stream.<Object>of(
                  r.index(), r.pci(), r.nvidia(), r.card(), r.render(), r.platform(), r.name())
              .map(cell -> cell == null ? "-" : Text.harmless(cell.toString()))
              .toList());
    }
    for (List<String> cells : table) {
      StringBuilder line = new StringBuilder();
      for (int i = 0; i < cells.size(); i++) {
        int column = i;
        int width = table.stream().mapToInt(row -> row.get(column).length()).max().orElse(0);
        line.append(cells.get(i)).append(" ".repeat(width + 2 - cells.get(i).length()));
      }
      System.out.println(line.toString().stripTrailing());
    }
  }
}
