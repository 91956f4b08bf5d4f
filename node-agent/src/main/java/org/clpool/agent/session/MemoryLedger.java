package org.clpool.agent.session;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.clpool.proto.DeviceRight;

/** The device memory that each tenant holds on this node, over all its sessions. One thread. */
final class MemoryLedger {
  private record Holding(String tenant, String device) {}

  private final Map<Holding, Long> totals = new HashMap<>();

  Account open(String tenant, List<DeviceRight> rights) {
    return new Account(tenant, rights);
  }

  /** One session's part. Amounts come from its worker, and may be anything. */
  final class Account {
    private final Map<Integer, Holding> holdings = new HashMap<>();
    private final Map<Integer, Long> limits = new HashMap<>();
    private final Map<Integer, Long> held = new HashMap<>();

    private Account(String tenant, List<DeviceRight> rights) {
      for (DeviceRight right : rights) {
        holdings.put(right.getIndex(), new Holding(tenant, right.getId()));
        long limit = right.getMemoryLimitBytes();
        limits.put(right.getIndex(), limit <= 0 ? Long.MAX_VALUE : limit);
      }
    }

    boolean reserve(int device, long bytes) {
      Long limit = limits.get(device);
      if (limit == null
          || bytes < 0
          || bytes > limit - totals.getOrDefault(holdings.get(device), 0L)) {
        return false;
      }
      change(device, bytes);
      return true;
    }

    /** Gives back no more than this session holds. */
    void release(int device, long bytes) {
      if (bytes > 0 && held.containsKey(device)) {
        change(device, -Math.min(bytes, held.getOrDefault(device, 0L)));
      }
    }

    /** Gives back everything, and grants nothing from now on. */
    void close() {
      Map.copyOf(held).forEach(this::release);
      limits.clear();
    }

    private void change(int device, long bytes) {
      Holding holding = Objects.requireNonNull(holdings.get(device));
      held.merge(device, bytes, Long::sum);
      held.remove(device, 0L);
      totals.merge(holding, bytes, Long::sum);
      totals.remove(holding, 0L);
    }
  }
}
