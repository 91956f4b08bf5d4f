package org.clpool.cli.admin;

import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.clpool.broker.http.StatusJson;
import org.clpool.proto.Activity;
import org.clpool.proto.ActivityStatus;
import org.clpool.proto.DeviceStatus;
import org.clpool.proto.JobStatus;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.Rates;
import org.clpool.proto.TenantStatus;
import org.clpool.proto.Text;

/** Busy time, waiting time and swapping, as `clpool status` and `clpool top` show them. */
final class ActivityTable {
  private ActivityTable() {}

  /** One table of every device, tenant and job, with the totals. */
  static Table totals(PoolStatus status) {
    Table table =
        new Table(
            "ACTIVITY OF", "BUSY", "WAITING", "DEVICE TIME", "WAITED", "SWAPPED", "OUT", "BACK IN");
    status.getDevicesList().forEach(d -> row(table, "device " + StatusJson.id(d), d.getActivity()));
    status.getTenantsList().forEach(t -> row(table, "tenant " + t.getName(), t.getActivity()));
    status.getJobsList().forEach(job -> row(table, "job " + job.getId(), job.getActivity()));
    return table;
  }

  /** Tables of the devices, the tenants and the jobs now, each with the busiest first. */
  static List<Table> live(PoolStatus status) {
    return List.of(
        devices(busiestFirst(status.getDevicesList(), DeviceStatus::getActivity)),
        tenants(busiestFirst(status.getTenantsList(), TenantStatus::getActivity)),
        jobs(busiestFirst(status.getJobsList(), JobStatus::getActivity)));
  }

  private static void row(Table table, String name, ActivityStatus activity) {
    Activity total = activity.getTotal();
    table.row(
        name,
        percent(activity.getRecent().getBusy()),
        percent(activity.getRecent().getWaiting()),
        time(total.getBusyNs()),
        time(total.getWaitingNs()),
        Text.size(activity.getSwappedBytes()),
        Text.size(total.getSwappedOutBytes()),
        Text.size(total.getSwappedInBytes()));
  }

  private static Table devices(List<DeviceStatus> devices) {
    Table table =
        new Table("DEVICE", "BUSY", "WAITING", "SWAPPED", "SWAPPING", "USED", "MEMORY", "NAME");
    for (DeviceStatus device : devices) {
      liveRow(
          table,
          StatusJson.id(device),
          device.getActivity(),
          Text.size(device.getMemoryUsedBytes()),
          Text.size(device.getMemoryBytes()),
          device.getName());
    }
    return table;
  }

  private static Table tenants(List<TenantStatus> tenants) {
    Table table =
        new Table("TENANT", "BUSY", "WAITING", "SWAPPED", "SWAPPING", "JOBS", "WEIGHT", "PRIORITY");
    for (TenantStatus tenant : tenants) {
      liveRow(
          table,
          tenant.getName(),
          tenant.getActivity(),
          tenant.getJobs(),
          tenant.getWeight(),
          StatusJson.word(tenant.getPriority()));
    }
    return table;
  }

  private static Table jobs(List<JobStatus> jobs) {
    Table table =
        new Table("JOB", "BUSY", "WAITING", "SWAPPED", "SWAPPING", "MEMORY", "TENANT", "PROGRAM");
    for (JobStatus job : jobs) {
      liveRow(
          table,
          job.getId(),
          job.getActivity(),
          Text.size(job.getMemoryUsedBytes()),
          job.getTenant(),
          job.getProgram());
    }
    return table;
  }

  private static void liveRow(Table table, String name, ActivityStatus activity, Object... rest) {
    Rates now = activity.getRecent();
    Stream<String> figures =
        Stream.of(
            name,
            percent(now.getBusy()),
            percent(now.getWaiting()),
            Text.size(activity.getSwappedBytes()),
            Text.size(Math.round(now.getSwappedBytes())) + "/s");
    table.row(Stream.concat(figures, Stream.of(rest)).toArray());
  }

  private static <T> List<T> busiestFirst(List<T> items, Function<T, ActivityStatus> activity) {
    Function<T, Rates> now = activity.andThen(ActivityStatus::getRecent);
    return items.stream()
        .sorted(Comparator.comparingDouble(item -> -now.apply(item).getBusy()))
        .toList();
  }

  private static String percent(double part) {
    return Math.round(100 * part) + "%";
  }

  private static String time(long nanos) {
    return Text.duration(nanos / 1_000_000);
  }
}
