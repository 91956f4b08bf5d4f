package org.clpool.agent.limits;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToIntFunction;

/** One way to hold tenants to their {@link Bounds}. One thread at a time. */
interface Enforcer {
  /** How it works, for people. */
  String means();

  /** Gets ready for a worker of the tenant, and gives the options for its launcher. */
  List<String> prepare(String tenant) throws IOException;

  /** Called about twice a second, with the workers of each tenant that has any. */
  void review(Map<String, Set<Member>> tenants, ToIntFunction<String> weights) throws IOException;

  /** The bound that the kernel has just held the tenant to, which can have ended a worker. */
  default Optional<String> recentHit(String tenant) throws IOException {
    return Optional.empty();
  }

  /** The tenant's last worker is gone. */
  default void forget(String tenant) throws IOException {}
}
