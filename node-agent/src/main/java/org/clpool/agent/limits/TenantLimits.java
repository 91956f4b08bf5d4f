package org.clpool.agent.limits;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.regex.Pattern;
import org.clpool.proto.Macs;
import org.clpool.proto.Text;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Holds each tenant's workers and compiler cache to the node's bounds. Any thread may call. */
public final class TenantLimits implements AutoCloseable {
  /** Starts a worker whose launcher gets these options. */
  public interface Starter<T extends Member> {
    T start(List<String> options) throws IOException;
  }

  private static final Logger LOG = LoggerFactory.getLogger(TenantLimits.class);
  private static final Pattern PLAIN_NAME = Pattern.compile("[A-Za-z0-9_.-]{1,64}");
  private static final long PERIOD_MILLIS = 500;

  /** Two threads, so that a large cache never holds up the review. */
  private final ScheduledExecutorService threads =
      Executors.newScheduledThreadPool(2, new DefaultThreadFactory("limits", true));

  private final Map<String, Set<Member>> tenants = new HashMap<>();

  /** Those whose caches may have grown since they were last checked. */
  private final Set<String> growing = new HashSet<>();

  private final Function<String, Path> caches;
  private final long cacheBytes;
  private @Nullable Enforcer enforcer;
  private String lastComplaint = "";

  /** Only caches are bounded until {@link #enforce}. */
  public TenantLimits(Function<String, Path> caches, long cacheBytes) {
    this.caches = caches;
    this.cacheBytes = cacheBytes;
    repeat(this::trimCaches);
  }

  /** A name for something of the tenant's in a directory. */
  public static String fileName(String tenant) {
    return PLAIN_NAME.matcher(tenant).matches()
        ? "tenant-" + tenant
        : "hashed-" + HexFormat.of().formatHex(Macs.sha256(tenant.getBytes(UTF_8)));
  }

  /**
   * Bounds the workers that start from now on, and says how. Call it once.
   *
   * @param cgroup a control group for the tenants' own, if the agent has one
   */
  public synchronized String enforce(
      Bounds bounds, @Nullable Path cgroup, ToIntFunction<String> weights) {
    Enforcer chosen = cgroup == null ? new Census(bounds) : new ControlGroups(cgroup, bounds);
    enforcer = chosen;
    repeat(() -> review(chosen, weights));
    if (cgroup != null) {
      Census ofNode = new Census(bounds.ofNodeAlone());
      repeat(() -> review(ofNode, weights));
    }
    return "a tenant may have %s of RAM and %d processes, through %s"
        .formatted(Text.size(bounds.ramBytes()), bounds.processes(), chosen.means());
  }

  /** Starts a worker of the tenant. {@link #ended} must follow. */
  public synchronized <T extends Member> T start(String tenant, Starter<T> starter)
      throws IOException {
    T member = starter.start(enforcer == null ? List.of() : enforcer.prepare(tenant));
    tenants.computeIfAbsent(tenant, name -> new HashSet<>()).add(member);
    return member;
  }

  /** The worker and all that it started are gone. Gives the bound that may be why. */
  public synchronized Optional<String> ended(String tenant, Member member) {
    Optional<String> hit = Optional.empty();
    Set<Member> members = tenants.getOrDefault(tenant, new HashSet<>());
    members.remove(member);
    tenants.values().removeIf(Set::isEmpty);
    if (member.isServing()) {
      growing.add(tenant);
    }
    try {
      if (enforcer != null) {
        hit = enforcer.recentHit(tenant);
        if (members.isEmpty()) {
          enforcer.forget(tenant);
        }
      }
    } catch (IOException e) {
      complain(e);
    }
    return hit;
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }

  private void repeat(Runnable task) {
    var unused =
        threads.scheduleWithFixedDelay(task, PERIOD_MILLIS, PERIOD_MILLIS, TimeUnit.MILLISECONDS);
  }

  private synchronized void review(Enforcer chosen, ToIntFunction<String> weights) {
    try {
      chosen.review(tenants, weights);
    } catch (IOException | RuntimeException e) {
      complain(e);
    }
  }

  private synchronized boolean isServed(String tenant) {
    return tenants.getOrDefault(tenant, Set.of()).stream().anyMatch(Member::isServing);
  }

  private synchronized List<String> takeGrowing() {
    tenants.keySet().stream().filter(this::isServed).forEach(growing::add);
    List<String> due = growing.stream().filter(t -> CompilerCache.isDue(caches.apply(t))).toList();
    due.forEach(growing::remove);
    return due;
  }

  private void trimCaches() {
    for (String tenant : takeGrowing()) {
      try {
        long freed = CompilerCache.trim(caches.apply(tenant), cacheBytes, () -> isServed(tenant));
        if (freed > 0) {
          LOG.info(
              "the compiler cache of tenant {} passed {} (--cache-size); deleted its oldest {}",
              Text.harmless(tenant),
              Text.size(cacheBytes),
              Text.size(freed));
        }
      } catch (IOException | RuntimeException e) {
        complain(e);
      }
    }
  }

  private synchronized void complain(Exception e) {
    String complaint = Text.harmless(e.toString());
    if (!complaint.equals(lastComplaint) && !threads.isShutdown()) {
      LOG.warn("cannot keep a tenant to its bounds: {}", complaint);
    }
    lastComplaint = complaint;
  }
}
