package org.clpool.cli.check;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A device as clpool-describe prints it. */
record Device(String id, Map<String, String> facts) {
  static List<Device> parse(List<String> lines) {
    List<Device> devices = new ArrayList<>();
    for (String line : lines) {
      String[] parts = line.split(" ", 2);
      if (line.matches("device \\p{XDigit}{16}-\\d+")) {
        devices.add(new Device(parts[1], new HashMap<>()));
      } else if (parts.length == 2 && !devices.isEmpty()) {
        devices.get(devices.size() - 1).facts().putIfAbsent(parts[0], parts[1].strip());
      }
    }
    return devices;
  }

  String fact(String key) {
    return facts.getOrDefault(key, "");
  }

  boolean isCpu() {
    return fact("type").equals("CPU");
  }
}
