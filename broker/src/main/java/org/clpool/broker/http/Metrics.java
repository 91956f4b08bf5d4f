package org.clpool.broker.http;

import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.clpool.broker.pool.Pool;
import org.clpool.proto.Activity;
import org.clpool.proto.ActivityStatus;
import org.clpool.proto.DeviceStatus;
import org.clpool.proto.JobStatus;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.NodeStatus;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.TenantStatus;
import org.clpool.proto.Traffic;

/** The catalogue of Prometheus metrics. Each scrape reads them from the pool's status. */
final class Metrics {
  static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

  private final MetricSnapshots.Builder all = MetricSnapshots.builder();

  private Metrics() {}

  static byte[] render(Pool pool, PoolStatus status, long refusedLogins) {
    Metrics metrics = new Metrics();
    metrics.counter("jobs_started", "Jobs that got a lease.", only(pool.jobsStarted()));
    metrics.counter("jobs_refused", "Requests for devices not met.", only(pool.jobsRefused()));
    metrics.counter("logins_refused", "Logins with a bad token.", only(refusedLogins));
    metrics.gauge("jobs_waiting", "Requests in the queue.", only(status.getWaitingRequests()));
    metrics.counter("moves_done", "Moves of jobs that succeeded.", only(pool.movesDone()));
    metrics.counter("moves_failed", "Moves of jobs that failed.", only(pool.movesFailed()));
    long moving =
        status.getMovesList().stream()
            .filter(move -> move.getState() == MoveStatus.State.STATE_UNDER_WAY)
            .count();
    metrics.gauge("moves_under_way", "Jobs that are moving.", only(moving));
    metrics.nodes(status.getNodesList());
    metrics.devices(status.getDevicesList());
    metrics.tenants(status.getJobsList());
    metrics.activity(
        "tenant",
        status.getTenantsList(),
        tenant -> Labels.of("tenant", tenant.getName()),
        TenantStatus::getActivity);
    metrics.activity(
        "job",
        status.getJobsList(),
        job -> Labels.of("id", job.getId(), "tenant", job.getTenant()),
        JobStatus::getActivity);
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    try {
      PrometheusTextFormatWriter.create().write(text, metrics.all.build());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toByteArray();
  }

  private void nodes(List<NodeStatus> nodes) {
    Function<NodeStatus, Labels> by = node -> Labels.of("node", node.getName());
    gauge(
        "node_up",
        "1 if the agent is connected.",
        sum(nodes, by, n -> n.getState().equals("down") ? 0 : 1));
    gauge("node_sessions", "Running sessions.", sum(nodes, by, NodeStatus::getSessions));
    traffic(nodes, "received_bytes", "Bytes from programs.", Traffic::getReceivedBytes);
    traffic(nodes, "sent_bytes", "Bytes to programs.", Traffic::getSentBytes);
    traffic(nodes, "peer_received_bytes", "Bytes from nodes.", Traffic::getPeerReceivedBytes);
    traffic(nodes, "peer_sent_bytes", "Bytes to nodes.", Traffic::getPeerSentBytes);
    traffic(nodes, "launches", "Kernel launches.", Traffic::getLaunches);
  }

  private void traffic(
      List<NodeStatus> nodes, String name, String help, ToLongFunction<Traffic> value) {
    counter(
        "node_" + name,
        help,
        sum(nodes, n -> Labels.of("node", n.getName()), n -> value.applyAsLong(n.getTraffic())));
  }

  private void devices(List<DeviceStatus> devices) {
    Function<DeviceStatus, Labels> by =
        d -> Labels.of("node", d.getNode(), "index", "" + d.getIndex(), "name", d.getName());
    gauge("device_memory_bytes", "Global memory.", sum(devices, by, DeviceStatus::getMemoryBytes));
    gauge(
        "device_memory_used_bytes",
        "Memory that sessions have on the device.",
        sum(devices, by, DeviceStatus::getMemoryUsedBytes));
    gauge("device_jobs", "Jobs that lease the device.", sum(devices, by, DeviceStatus::getJobs));
    activity("device", devices, by, DeviceStatus::getActivity);
  }

  private void tenants(List<JobStatus> jobs) {
    Function<JobStatus, Labels> by = job -> Labels.of("tenant", job.getTenant());
    gauge("tenant_jobs", "Running jobs.", sum(jobs, by, job -> 1));
    gauge("tenant_sessions", "Running sessions.", sum(jobs, by, JobStatus::getSessions));
    gauge(
        "tenant_memory_used_bytes",
        "Memory allocated on all devices.",
        sum(jobs, by, JobStatus::getMemoryUsedBytes));
  }

  private <T> void activity(
      String kind, List<T> items, Function<T, Labels> by, Function<T, ActivityStatus> of) {
    Function<T, Activity> total = of.andThen(ActivityStatus::getTotal);
    counter(
        kind + "_busy_seconds",
        "Time in which devices worked.",
        sum(items, by, item -> total.apply(item).getBusyNs() / 1e9));
    counter(
        kind + "_waiting_seconds",
        "Time in which sessions waited for their turn.",
        sum(items, by, item -> total.apply(item).getWaitingNs() / 1e9));
    counter(
        kind + "_swapped_out_bytes",
        "Bytes copied to a node's RAM to make room.",
        sum(items, by, item -> total.apply(item).getSwappedOutBytes()));
    counter(
        kind + "_swapped_in_bytes",
        "Bytes copied back from there.",
        sum(items, by, item -> total.apply(item).getSwappedInBytes()));
    gauge(
        kind + "_swapped_bytes",
        "Memory that is in a node's RAM now.",
        sum(items, by, item -> of.apply(item).getSwappedBytes()));
  }

  private void gauge(String name, String help, Map<Labels, Double> values) {
    GaugeSnapshot.Builder gauge = GaugeSnapshot.builder().name("clpool_" + name).help(help);
    values.forEach(
        (labels, value) ->
            gauge.dataPoint(GaugeDataPointSnapshot.builder().labels(labels).value(value).build()));
    all.metricSnapshot(gauge.build());
  }

  private void counter(String name, String help, Map<Labels, Double> values) {
    CounterSnapshot.Builder counter = CounterSnapshot.builder().name("clpool_" + name).help(help);
    values.forEach(
        (labels, value) ->
            counter.dataPoint(
                CounterDataPointSnapshot.builder().labels(labels).value(value).build()));
    all.metricSnapshot(counter.build());
  }

  private static Map<Labels, Double> only(long value) {
    return Map.of(Labels.EMPTY, (double) value);
  }

  private static <T> Map<Labels, Double> sum(
      List<T> items, Function<T, Labels> labels, Function<T, Number> value) {
    Map<Labels, Double> sums = new LinkedHashMap<>();
    items.forEach(i -> sums.merge(labels.apply(i), value.apply(i).doubleValue(), Double::sum));
    return sums;
  }
}
