package org.clpool.broker.pool;

import java.util.List;
import java.util.Map;
import org.clpool.proto.Rates;

/** The last minutes, oldest step first, by the name of each that was active in them. */
public record History(
    Map<String, List<Rates>> devices,
    Map<String, List<Rates>> tenants,
    Map<String, List<Rates>> jobs) {
  public static final long STEP_MS = 5_000;
  public static final int STEPS = 60;
}
