package org.clpool.cli.admin;

import com.google.gson.JsonObject;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.clpool.broker.access.Tenants;
import org.clpool.broker.http.StatusJson;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.Priority;
import org.clpool.proto.SetTenant;
import org.clpool.proto.Tenant;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** `clpool tenant`. */
@Command(
    name = "tenant",
    description = "Set and list tenants' limits. Needs the admin token.",
    subcommands = TenantCommand.Change.class)
public final class TenantCommand {
  @Command(
      name = "set",
      description = {
        "Change what is named. Weight and priority also apply to running programs,",
        "and limits to those that start or move from now on. The value none lifts a limit."
      })
  static final class Change implements Runnable {
    private final SetTenant.Builder change = SetTenant.newBuilder();

    @Mixin private BrokerOptions pool = new BrokerOptions();

    @Parameters(paramLabel = "NAME", description = "The tenant, as its tokens name it.")
    private String name = "";

    @Option(
        names = "--weight",
        paramLabel = "N",
        description =
            "Its part of a contended device's time, from 1 (the default) to "
                + Tenants.MAX_WEIGHT
                + ".")
    private @Nullable String weight;

    @Option(
        names = "--priority",
        paramLabel = "high|normal|low",
        description = "A higher one goes first on a contended device.")
    private @Nullable String priority;

    @Option(names = "--memory", paramLabel = "SIZE", description = "Its memory on each device.")
    private @Nullable String memory;

    @Option(
        names = "--sessions",
        paramLabel = "N",
        description = "Its sessions at once. A process has one on each node that it uses.")
    private @Nullable String sessions;

    @Option(
        names = "--kernel-time",
        paramLabel = "DURATION",
        description = "A kernel that runs longer ends its session.")
    private @Nullable String kernelTime;

    @Option(
        names = "--exclusive",
        paramLabel = "yes|no",
        description = "Whether it may lease devices exclusively (at first: yes).")
    private @Nullable String exclusive;

    @Option(
        names = "--exclusive-time",
        paramLabel = "DURATION",
        description = "After so long, an exclusive lease becomes a shared one.")
    private @Nullable String exclusiveTime;

    @Option(names = "--device-type", paramLabel = "TYPE", description = "Allow only these types.")
    private @Nullable String type;

    @Option(
        names = "--device-vendor",
        paramLabel = "TEXT",
        description = "Allow only these vendors.")
    private @Nullable String vendor;

    @Option(names = "--device-name", paramLabel = "TEXT", description = "Allow only these models.")
    private @Nullable String deviceName;

    @Option(names = "--node", paramLabel = "NAME", description = "Allow only these nodes.")
    private @Nullable String node;

    @Option(
        names = "--label",
        paramLabel = "KEY[=VALUE]",
        description = "Allow only nodes that have all these labels.")
    private @Nullable String label;

    @Override
    public void run() {
      Tenant.Builder t = Tenant.newBuilder().setName(name);
      set(Tenant.WEIGHT_FIELD_NUMBER, weight, v -> t.setWeight(weight(v)));
      set(Tenant.PRIORITY_FIELD_NUMBER, priority, v -> t.setPriority(priority(v)));
      set(
          Tenant.MEMORY_LIMIT_BYTES_FIELD_NUMBER,
          memory,
          v -> t.setMemoryLimitBytes(Amounts.bytes("--memory", v)));
      set(
          Tenant.SESSION_LIMIT_FIELD_NUMBER,
          sessions,
          v -> t.setSessionLimit(Amounts.count("--sessions", v)));
      set(
          Tenant.KERNEL_TIME_LIMIT_MS_FIELD_NUMBER,
          kernelTime,
          v -> t.setKernelTimeLimitMs(Amounts.millis("--kernel-time", v)));
      if (exclusive != null) {
        // Here `none` would mean the opposite of what it seems to.
        if (!exclusive.matches("(?i)yes|no")) {
          throw new UserException("--exclusive takes yes or no");
        }
        change.addFields(Tenant.EXCLUSIVE_FORBIDDEN_FIELD_NUMBER);
        t.setExclusiveForbidden(exclusive.equalsIgnoreCase("no"));
      }
      set(
          Tenant.EXCLUSIVE_TIME_LIMIT_MS_FIELD_NUMBER,
          exclusiveTime,
          v -> t.setExclusiveTimeLimitMs(Amounts.millis("--exclusive-time", v)));
      set(Tenant.DEVICE_TYPE_FIELD_NUMBER, type, t::setDeviceType);
      set(Tenant.DEVICE_VENDOR_FIELD_NUMBER, vendor, t::setDeviceVendor);
      set(Tenant.DEVICE_NAME_FIELD_NUMBER, deviceName, t::setDeviceName);
      set(Tenant.NODE_FIELD_NUMBER, node, t::setNode);
      set(Tenant.LABEL_FIELD_NUMBER, label, t::setLabel);
      pool.ask(AdminRequest.newBuilder().setSetTenant(change.setTenant(t)));
      print(fetch(pool).stream().filter(tenant -> tenant.getName().equals(name)).toList());
    }

    private static int weight(String text) {
      if (!text.matches("0*[1-9][0-9]{0,8}") || Integer.parseInt(text) > Tenants.MAX_WEIGHT) {
        throw new UserException("--weight takes a whole number from 1 to " + Tenants.MAX_WEIGHT);
      }
      return Integer.parseInt(text);
    }

    private static Priority priority(String text) {
      return switch (text.toLowerCase(Locale.ROOT)) {
        case "high" -> Priority.PRIORITY_HIGH;
        case "normal" -> Priority.PRIORITY_NORMAL;
        case "low" -> Priority.PRIORITY_LOW;
        default -> throw new UserException("--priority takes high, normal or low");
      };
    }

    private void set(int field, @Nullable String value, Consumer<String> setter) {
      if (value != null) {
        change.addFields(field);
        if (!Amounts.isNone(value)) {
          setter.accept(value);
        }
      }
    }
  }

  @Command(name = "list", description = "List the tenants and their limits.")
  void list(@Mixin BrokerOptions pool, @Mixin JsonOption json) {
    List<Tenant> tenants = fetch(pool);
    json.print(() -> StatusJson.array(tenants, TenantCommand::json), () -> print(tenants));
  }

  @Command(name = "remove", description = "Forget the limits of a tenant that has no tokens.")
  void remove(@Mixin BrokerOptions pool, @Parameters(paramLabel = "NAME") String name) {
    pool.ask(AdminRequest.newBuilder().setRemoveTenant(name));
    System.out.println("Tenant " + name + " is removed.");
  }

  private static List<Tenant> fetch(BrokerOptions pool) {
    return pool.ask(
            AdminRequest.newBuilder().setListTenants(AdminRequest.Empty.getDefaultInstance()))
        .getTenants()
        .getTenantsList();
  }

  private static Map<String, String> filters(Tenant tenant) {
    Map<String, String> filters = new LinkedHashMap<>();
    filters.put("device_type", tenant.getDeviceType());
    filters.put("device_vendor", tenant.getDeviceVendor());
    filters.put("device_name", tenant.getDeviceName());
    filters.put("node", tenant.getNode());
    filters.put("label", tenant.getLabel());
    return filters;
  }

  private static JsonObject json(Tenant tenant) {
    JsonObject json = new JsonObject();
    json.addProperty("name", tenant.getName());
    json.addProperty("weight", Tenants.shareOf(tenant).getWeight());
    json.addProperty("priority", StatusJson.word(tenant.getPriority()));
    json.addProperty("memory_bytes", limit(tenant.getMemoryLimitBytes()));
    json.addProperty("sessions", limit(tenant.getSessionLimit()));
    json.addProperty("kernel_time_ms", limit(tenant.getKernelTimeLimitMs()));
    json.addProperty("exclusive", !tenant.getExclusiveForbidden());
    json.addProperty("exclusive_time_ms", limit(tenant.getExclusiveTimeLimitMs()));
    filters(tenant).forEach((key, value) -> json.addProperty(key, value.isEmpty() ? null : value));
    return json;
  }

  private static @Nullable Long limit(long amount) {
    return amount == 0 ? null : Long.valueOf(amount);
  }

  private static String exclusive(Tenant tenant) {
    long limitMs = tenant.getExclusiveTimeLimitMs();
    return tenant.getExclusiveForbidden() ? "no" : limitMs == 0 ? "yes" : Text.duration(limitMs);
  }

  private static void print(List<Tenant> tenants) {
    Table table =
        new Table(
            "TENANT",
            "MEMORY",
            "SESSIONS",
            "KERNEL TIME",
            "DEVICES",
            "WEIGHT",
            "PRIORITY",
            "EXCLUSIVE");
    for (Tenant tenant : tenants) {
      String devices =
          filters(tenant).entrySet().stream()
              .filter(filter -> !filter.getValue().isEmpty())
              .map(filter -> filter.getKey().replace("device_", "") + " " + filter.getValue())
              .collect(Collectors.joining("; "));
      table.row(
          tenant.getName(),
          tenant.getMemoryLimitBytes() == 0 ? "" : Text.size(tenant.getMemoryLimitBytes()),
          tenant.getSessionLimit() == 0 ? "" : String.valueOf(tenant.getSessionLimit()),
          tenant.getKernelTimeLimitMs() == 0 ? "" : Text.duration(tenant.getKernelTimeLimitMs()),
          devices.isEmpty() ? "all" : devices,
          Tenants.shareOf(tenant).getWeight(),
          StatusJson.word(tenant.getPriority()),
          exclusive(tenant));
    }
    table.print();
  }
}
