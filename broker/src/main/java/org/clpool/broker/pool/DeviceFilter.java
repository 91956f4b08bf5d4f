package org.clpool.broker.pool;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.clpool.broker.access.Refusals;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.Tenant;
import org.clpool.proto.Text;

/** Which devices a job asks for, or a tenant may have. Letter case never matters. Immutable. */
final class DeviceFilter {
  private static final int MAX_CHARACTERS = 4096;
  private static final int MAX_WORDS = 256;

  private final Set<DeviceType> types = EnumSet.noneOf(DeviceType.class);
  private final List<String> vendors;
  private final List<String> names;
  private final List<String> nodes;
  private final List<String> labels;
  private final List<String> conditions = new ArrayList<>();

  private DeviceFilter(String type, String vendor, String name, String node, String label) {
    for (String word : words("type", type, ",")) {
      types.addAll(typesNamed(word));
    }
    // Drivers' names hold commas, always with a space after: "Advanced Micro Devices, Inc.".
    vendors = words("vendor", vendor, ",(?! )");
    names = words("name", name, ",(?! )");
    nodes = words("node", node, ",");
    labels = words("label", label, ",");
    if (vendors.contains("amd")) {
      vendors.add("advanced micro devices");
    }
  }

  static DeviceFilter of(DeviceRequest r) {
    return new DeviceFilter(r.getType(), r.getVendor(), r.getName(), r.getNode(), r.getLabel());
  }

  static DeviceFilter of(Tenant t) {
    return new DeviceFilter(
        t.getDeviceType(), t.getDeviceVendor(), t.getDeviceName(), t.getNode(), t.getLabel());
  }

  boolean allows(Device device) {
    return allows(device.node) && allows(device.facts);
  }

  boolean allows(Node node) {
    return (nodes.isEmpty() || nodes.stream().anyMatch(pattern -> names(pattern, node.name)))
        && labels.stream().allMatch(label -> has(node.registration.getLabelsMap(), label));
  }

  boolean allows(DeviceFacts device) {
    return (types.isEmpty() || types.contains(device.type))
        && holdsAny(device.vendor, vendors)
        && holdsAny(device.name, names);
  }

  /** Such as "type 'gpu'", for a refusal. */
  List<String> conditions() {
    return conditions;
  }

  private List<String> words(String field, String text, String separator) {
    List<String> words = new ArrayList<>();
    if (text.isEmpty()) {
      return words;
    }
    for (String word : text.split(separator, -1)) {
      if (!word.isBlank()) {
        words.add(word.strip().toLowerCase(Locale.ROOT));
      }
    }
    if (words.isEmpty() || words.size() > MAX_WORDS || text.length() > MAX_CHARACTERS) {
      throw Refusals.badRequest(
          "the "
              + field
              + " filter "
              + Refusals.quoted(text)
              + " needs 1 to 256 words, in 4096 characters");
    }
    conditions.add(field + " '" + Text.harmless(text, 80) + "'");
    return words;
  }

  private static List<DeviceType> typesNamed(String word) {
    List<DeviceType> named =
        Arrays.stream(DeviceType.values())
            .filter(type -> word.equals("all") || word.equals(type.word()))
            .toList();
    if (named.isEmpty()) {
      throw Refusals.badRequest(
          Refusals.quoted(word)
              + " is not a device type; write gpu, cpu, accelerator, custom or all");
    }
    return named;
  }

  private static boolean names(String pattern, String name) {
    return pattern.endsWith("*")
        ? name.regionMatches(true, 0, pattern, 0, pattern.length() - 1)
        : name.equalsIgnoreCase(pattern);
  }

  private static boolean has(Map<String, String> labels, String wanted) {
    String[] parts = wanted.split("=", 2);
    return labels.entrySet().stream()
        .anyMatch(
            label ->
                label.getKey().equalsIgnoreCase(parts[0].strip())
                    && (parts.length == 1 || label.getValue().equalsIgnoreCase(parts[1].strip())));
  }

  private static boolean holdsAny(String text, List<String> parts) {
    return parts.isEmpty() || parts.stream().anyMatch(text.toLowerCase(Locale.ROOT)::contains);
  }
}
