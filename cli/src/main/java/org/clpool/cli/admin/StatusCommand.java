package org.clpool.cli.admin;

import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.clpool.broker.http.StatusJson;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.proto.JobStatus;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.MoveText;
import org.clpool.proto.NodeStatus;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.Text;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** `clpool status`. */
@Command(
    name = "status",
    description = {
      "Show nodes, devices, tenants, jobs and moves, with their load, memory and traffic.",
      "A client token sees only its own tenant's jobs."
    })
public final class StatusCommand implements Runnable {
  private static final int DEVICES_SHOWN = 4;
  private static final int ENDED_MOVES_SHOWN = 5;

  @Mixin private BrokerOptions pool = new BrokerOptions();
  @Mixin private JsonOption json = new JsonOption();

  @Override
  public void run() {
    PoolStatus status = pool.status();
    json.print(() -> StatusJson.pool(status), () -> print(status));
  }

  private static void print(PoolStatus status) {
    if (status.getNodesCount() > 0) {
      printNodes(status.getNodesList());
      System.out.println();
    }
    DevicesCommand.print(status.getDevicesList());
    System.out.println();
    printJobs(status.getJobsList());
    if (status.getDevicesCount() > 0) {
      System.out.println();
      ActivityTable.totals(status).print();
    }
    printMoves(status.getMovesList());
    if (status.getWaitingRequests() > 0) {
      System.out.println("Waiting for devices: " + Text.count(status.getWaitingRequests(), "job"));
    }
    if (status.getPlainDataLinks()) {
      System.out.println("Warning: data links are not encrypted.");
    }
    for (NodeStatus node : status.getNodesList()) {
      for (String warning : node.getWarningsList()) {
        System.out.println(Text.harmless("Warning from " + node.getName() + ": " + warning));
      }
    }
  }

  private static void printMoves(List<MoveStatus> moves) {
    if (moves.isEmpty()) {
      return;
    }
    long ended =
        moves.stream().filter(m -> m.getState() != MoveStatus.State.STATE_UNDER_WAY).count();
    Table table = new Table("JOB", "AGE", "CAUSE", "MOVE");
    moves.stream()
        .skip(Math.max(0, ended - ENDED_MOVES_SHOWN))
        .forEach(m -> table.row(m.getJob(), age(m.getStartedMs()), m.getCause(), MoveText.of(m)));
    System.out.println();
    table.print();
  }

  private static String age(long sinceMs) {
    return Text.duration(Math.max(0, System.currentTimeMillis() - sinceMs) / 1000 * 1000);
  }

  private static void printNodes(List<NodeStatus> nodes) {
    Table table =
        new Table(
            "NODE", "STATE", "ADDRESS", "DEVICES", "SESSIONS", "IN", "OUT", "FROM PEERS", "LABELS");
    for (NodeStatus node : nodes) {
      table.row(
          node.getName(),
          node.getState(),
          node.getAddress(),
          node.getDevices(),
          node.getSessions(),
          Text.size(node.getTraffic().getReceivedBytes()),
          Text.size(node.getTraffic().getSentBytes()),
          Text.size(node.getTraffic().getPeerReceivedBytes()),
          new TreeMap<>(node.getLabelsMap())
              .entrySet().stream()
                  .map(l -> l.getValue().isEmpty() ? l.getKey() : l.getKey() + "=" + l.getValue())
                  .collect(Collectors.joining(",")));
    }
    table.print();
  }

  private static void printJobs(List<JobStatus> jobs) {
    if (jobs.isEmpty()) {
      System.out.println("No jobs.");
      return;
    }
    Table table =
        new Table(
            "JOB",
            "TENANT",
            "LEASE",
            "DEVICES",
            "AGE",
            "SESSIONS",
            "MEMORY",
            "IN",
            "OUT",
            "PROGRAM");
    for (JobStatus job : jobs) {
      int more = job.getDevicesCount() - DEVICES_SHOWN;
      table.row(
          job.getId(),
          job.getTenant(),
          job.getExclusive() ? "exclusive" : "shared",
          job.getDevicesList().stream().limit(DEVICES_SHOWN).collect(Collectors.joining(","))
              + (more > 0 ? ",+" + more : ""),
          age(job.getStartedMs()),
          job.getSessions(),
          Text.size(job.getMemoryUsedBytes()),
          Text.size(job.getTraffic().getReceivedBytes()),
          Text.size(job.getTraffic().getSentBytes()),
          job.getProgram() + (job.getHost().isEmpty() ? "" : " on " + job.getHost()));
    }
    table.print();
  }
}
