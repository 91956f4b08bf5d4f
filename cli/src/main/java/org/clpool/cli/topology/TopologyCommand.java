package org.clpool.cli.topology;

import com.google.gson.GsonBuilder;
import java.nio.file.Path;
import java.util.List;
import org.clpool.agent.Agent;
import org.clpool.agent.AgentConfig;
import org.clpool.agent.cards.Gpus;
import org.clpool.agent.sandbox.TemporaryDirectory;
import org.clpool.cli.admin.JsonOption;
import org.clpool.cli.admin.Table;
import org.clpool.cli.local.LoaderSettings;
import org.clpool.proto.ProbedDevice;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code clpool topology}. */
@Command(
    name = "topology",
    description = "Show this host's OpenCL devices and GPUs, with PCI address and device files.")
public final class TopologyCommand implements Runnable {
  @Mixin private JsonOption json = new JsonOption();

  @Override
  public void run() {
    List<Topology.Row> rows = Topology.of(probe(), Gpus.scan(Path.of("/")));
    json.print(
        () -> new GsonBuilder().serializeNulls().create().toJsonTree(rows), () -> print(rows));
  }

  /** Asks a worker, so that the devices and their numbers are those that an agent would have. */
  private static List<ProbedDevice> probe() {
    try (TemporaryDirectory state = TemporaryDirectory.create()) {
      AgentConfig config = new AgentConfig("topology", state.path().resolve("state"));
      config.environment = LoaderSettings.outsideJobs(System.getenv());
      try (Agent agent = Agent.start(config)) {
        return agent.awaitDevices();
      }
    }
  }

  private static void print(List<Topology.Row> rows) {
    Table table = new Table("DEVICE", "PCI", "NVIDIA", "CARD", "RENDER", "PLATFORM", "NAME");
    for (Topology.Row r : rows) {
      table.row(r.index(), r.pci(), r.nvidia(), r.card(), r.render(), r.platform(), r.name());
    }
    table.print();
  }
}
