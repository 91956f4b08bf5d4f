package org.clpool.cli.admin;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import org.clpool.broker.http.StatusJson;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.settings.Setting;
import org.clpool.proto.DeviceStatus;
import org.clpool.proto.JobStatus;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** `clpool devices`. */
@Command(
    name = "devices",
    description = {
      "List the devices that a token may use.",
      "Inside a job, and without --broker or --token-file, list the job's own in the order in"
          + " which its programs see them."
    })
public final class DevicesCommand implements Runnable {
  @Mixin private BrokerOptions pool = new BrokerOptions();
  @Mixin private JsonOption json = new JsonOption();

  @Override
  public void run() {
    PoolStatus status = pool.status();
    Optional<String> job = pool.settings().text(Setting.JOB).filter(id -> !pool.isGiven());
    List<DeviceStatus> devices =
        job.isPresent()
            ? ofJob(status, job.get())
            : status.getDevicesList().stream().filter(d -> !d.getState().equals("down")).toList();
    json.print(() -> StatusJson.array(devices, StatusJson::device), () -> print(devices));
  }

  static void print(List<DeviceStatus> devices) {
    if (devices.isEmpty()) {
      System.out.println("No devices. A host adds its own with `clpool agent`.");
      return;
    }
    Table table = new Table("DEVICE", "STATE", "JOBS", "TYPE", "USED", "MEMORY", "NAME");
    for (DeviceStatus device : devices) {
      table.row(
          StatusJson.id(device),
          device.getState(),
          device.getJobs(),
          device.getType(),
          Text.size(device.getMemoryUsedBytes()),
          Text.size(device.getMemoryBytes()),
          device.getName());
    }
    table.print();
  }

  private static List<DeviceStatus> ofJob(PoolStatus status, String id) {
    JobStatus job =
        status.getJobsList().stream()
            .filter(running -> running.getId().equals(id))
            .findFirst()
            .orElseThrow(
                () ->
                    new UserException(
                        "job " + id + " has ended; unset CLPOOL_JOB to see the pool"));
    Map<String, DeviceStatus> byId =
        status.getDevicesList().stream().collect(Collectors.toMap(StatusJson::id, d -> d));
    return job.getDevicesList().stream().map(byId::get).filter(Objects::nonNull).toList();
  }
}
