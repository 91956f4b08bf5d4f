package org.clpool.broker.http;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.clpool.broker.pool.History;
import org.clpool.proto.Activity;
import org.clpool.proto.ActivityStatus;
import org.clpool.proto.Rates;
import org.clpool.proto.Text;
import org.clpool.proto.UsageReport;

/** The JSON of busy time, waiting time and swapping. Scripts rely on every field. */
public final class ActivityJson {
  private ActivityJson() {}

  /** For `clpool usage`. */
  public static JsonObject usage(UsageReport report) {
    JsonArray tenants = new JsonArray();
    new TreeMap<>(report.getTenantsMap())
        .forEach((name, sum) -> tenants.add(withTotals(named(name), sum)));
    JsonObject json = new JsonObject();
    json.addProperty("since", Text.time(report.getSinceMs()));
    json.addProperty("until", Text.time(report.getUntilMs()));
    json.add("tenants", tenants);
    return json;
  }

  static JsonObject status(ActivityStatus status) {
    JsonObject json = withTotals(new JsonObject(), status.getTotal());
    json.addProperty("swapped_bytes", status.getSwappedBytes());
    json.addProperty("busy_now", rounded(status.getRecent().getBusy()));
    json.addProperty("waiting_now", rounded(status.getRecent().getWaiting()));
    json.addProperty("swapped_bytes_per_second", Math.round(status.getRecent().getSwappedBytes()));
    return json;
  }

  static JsonObject history(History history) {
    JsonObject json = new JsonObject();
    json.addProperty("step_seconds", History.STEP_MS / 1000);
    json.addProperty("steps", History.STEPS);
    json.add("devices", rows(history.devices()));
    json.add("tenants", rows(history.tenants()));
    json.add("jobs", rows(history.jobs()));
    return json;
  }

  private static JsonArray rows(Map<String, List<Rates>> byName) {
    JsonArray rows = new JsonArray();
    byName.forEach(
        (name, steps) -> {
          JsonObject row = named(name);
          row.add("busy", column(steps, step -> rounded(step.getBusy())));
          row.add("waiting", column(steps, step -> rounded(step.getWaiting())));
          row.add("swapped_bytes_per_second", column(steps, s -> Math.round(s.getSwappedBytes())));
          rows.add(row);
        });
    return rows;
  }

  private static JsonArray column(List<Rates> steps, Function<Rates, Number> figure) {
    return StatusJson.array(steps, step -> new JsonPrimitive(figure.apply(step)));
  }

  private static JsonObject named(String name) {
    JsonObject json = new JsonObject();
    json.addProperty("name", name);
    return json;
  }

  private static JsonObject withTotals(JsonObject json, Activity total) {
    json.addProperty("busy_seconds", total.getBusyNs() / 1e9);
    json.addProperty("waiting_seconds", total.getWaitingNs() / 1e9);
    json.addProperty("swapped_out_bytes", total.getSwappedOutBytes());
    json.addProperty("swapped_in_bytes", total.getSwappedInBytes());
    return json;
  }

  private static double rounded(double rate) {
    return Math.round(rate * 1000) / 1000.0;
  }
}
