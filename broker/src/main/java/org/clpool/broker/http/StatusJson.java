package org.clpool.broker.http;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.List;
import java.util.Locale;
import java.util.TreeMap;
import java.util.function.Function;
import org.clpool.proto.DeviceStatus;
import org.clpool.proto.JobStatus;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.NodeStatus;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.Priority;
import org.clpool.proto.TenantStatus;
import org.clpool.proto.Text;
import org.clpool.proto.Traffic;

/** The JSON of `clpool status`, `clpool devices` and the page. Scripts rely on every field. */
public final class StatusJson {
  private StatusJson() {}

  /** high, normal or low. */
  public static String word(Priority priority) {
    return priority.name().replace("PRIORITY_", "").toLowerCase(Locale.ROOT);
  }

  public static String print(JsonElement json) {
    return new GsonBuilder()
        .setPrettyPrinting()
        .serializeNulls()
        .disableHtmlEscaping()
        .create()
        .toJson(json);
  }

  public static JsonObject pool(PoolStatus status) {
    JsonObject json = new JsonObject();
    json.add("nodes", array(status.getNodesList(), StatusJson::node));
    json.add("devices", array(status.getDevicesList(), StatusJson::device));
    json.add("tenants", array(status.getTenantsList(), StatusJson::tenant));
    json.add("jobs", array(status.getJobsList(), StatusJson::job));
    json.add("moves", array(status.getMovesList(), StatusJson::move));
    json.addProperty("waiting_jobs", status.getWaitingRequests());
    json.addProperty("data_links_encrypted", !status.getPlainDataLinks());
    return json;
  }

  public static JsonObject device(DeviceStatus device) {
    JsonObject json = new JsonObject();
    json.addProperty("id", id(device));
    json.addProperty("node", device.getNode());
    json.addProperty("index", device.getIndex());
    json.addProperty("name", device.getName());
    json.addProperty("vendor", device.getVendor());
    json.addProperty("type", device.getType());
    json.addProperty("platform", device.getPlatform());
    json.addProperty("compute_units", device.getComputeUnits());
    json.addProperty("memory_bytes", device.getMemoryBytes());
    json.addProperty("memory_used_bytes", device.getMemoryUsedBytes());
    json.addProperty("state", device.getState());
    json.addProperty("jobs", device.getJobs());
    json.add("activity", ActivityJson.status(device.getActivity()));
    return json;
  }

  /** NODE/INDEX, as jobs list it. */
  public static String id(DeviceStatus device) {
    return device.getNode() + "/" + device.getIndex();
  }

  public static <T> JsonArray array(List<T> items, Function<T, JsonElement> convert) {
    JsonArray array = new JsonArray();
    items.forEach(item -> array.add(convert.apply(item)));
    return array;
  }

  private static JsonObject node(NodeStatus node) {
    JsonObject json = new JsonObject();
    json.addProperty("name", node.getName());
    json.addProperty("state", node.getState());
    json.addProperty("address", node.getAddress());
    json.addProperty("host", node.getHost());
    JsonObject labels = new JsonObject();
    new TreeMap<>(node.getLabelsMap()).forEach(labels::addProperty);
    json.add("labels", labels);
    json.addProperty("devices", node.getDevices());
    json.addProperty("sessions", node.getSessions());
    json.add("traffic", traffic(node.getTraffic()));
    json.add("warnings", strings(node.getWarningsList()));
    return json;
  }

  private static JsonObject tenant(TenantStatus tenant) {
    JsonObject json = new JsonObject();
    json.addProperty("name", tenant.getName());
    json.addProperty("weight", tenant.getWeight());
    json.addProperty("priority", word(tenant.getPriority()));
    json.addProperty("jobs", tenant.getJobs());
    json.add("activity", ActivityJson.status(tenant.getActivity()));
    return json;
  }

  private static JsonObject job(JobStatus job) {
    JsonObject json = new JsonObject();
    json.addProperty("id", job.getId());
    json.addProperty("tenant", job.getTenant());
    json.addProperty("token_id", job.getTokenId());
    json.addProperty("program", job.getProgram());
    json.addProperty("host", job.getHost());
    json.addProperty("kept_as", job.getKeptAs().isEmpty() ? null : job.getKeptAs());
    json.addProperty("exclusive", job.getExclusive());
    long until = job.getExclusiveUntilMs();
    json.addProperty("exclusive_until", until == 0 ? null : Text.time(until));
    json.add("devices", strings(job.getDevicesList()));
    json.addProperty("started", Text.time(job.getStartedMs()));
    json.addProperty("sessions", job.getSessions());
    json.addProperty("memory_used_bytes", job.getMemoryUsedBytes());
    json.add("traffic", traffic(job.getTraffic()));
    json.add("activity", ActivityJson.status(job.getActivity()));
    return json;
  }

  private static JsonObject move(MoveStatus move) {
    JsonObject json = new JsonObject();
    json.addProperty("job", move.getJob());
    json.addProperty("tenant", move.getTenant());
    json.addProperty(
        "state",
        switch (move.getState()) {
          case STATE_DONE -> "done";
          case STATE_FAILED -> "failed";
          default -> "moving";
        });
    json.add("from", strings(move.getStepsList().stream().map(MoveStatus.Step::getFrom).toList()));
    json.add("to", strings(move.getStepsList().stream().map(MoveStatus.Step::getTo).toList()));
    json.addProperty("cause", move.getCause());
    json.addProperty("reason", move.getReason().isEmpty() ? null : move.getReason());
    json.addProperty("started", Text.time(move.getStartedMs()));
    json.addProperty("duration_ms", move.getDurationMs());
    return json;
  }

  private static JsonObject traffic(Traffic traffic) {
    JsonObject json = new JsonObject();
    json.addProperty("received_bytes", traffic.getReceivedBytes());
    json.addProperty("sent_bytes", traffic.getSentBytes());
    json.addProperty("peer_received_bytes", traffic.getPeerReceivedBytes());
    json.addProperty("peer_sent_bytes", traffic.getPeerSentBytes());
    json.addProperty("launches", traffic.getLaunches());
    return json;
  }

  private static JsonArray strings(List<String> strings) {
    return array(strings, JsonPrimitive::new);
  }
}
