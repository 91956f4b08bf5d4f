package org.clpool.broker.access;

import com.google.protobuf.Descriptors.FieldDescriptor;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.proto.Priority;
import org.clpool.proto.SetTenant;
import org.clpool.proto.Share;
import org.clpool.proto.Tenant;
import org.clpool.proto.TokenInfo;

/** Tenants' limits. A tenant that a token names and that has no record has none. */
public final class Tenants {
  /** The tenant of a token that names none. */
  public static final String DEFAULT = "default";

  public static final int MAX_WEIGHT = 1000;

  public static final String RECORDS = "tenants/";

  private final Map<String, Tenant> byName = new TreeMap<>();
  private final Set<String> beingSaved = new HashSet<>();
  private final Journal journal;
  private final Tokens tokens;

  public Tenants(Records records, Journal journal, Tokens tokens) {
    this.journal = journal;
    this.tokens = tokens;
    for (Tenant tenant : records.all(RECORDS, Tenant.parser())) {
      byName.put(tenant.getName(), tenant);
    }
  }

  public Tenant get(String name) {
    Tenant tenant = byName.get(name);
    return tenant != null ? tenant : Tenant.newBuilder().setName(name).build();
  }

  public static Share shareOf(Tenant tenant) {
    return Share.newBuilder()
        .setWeight(Math.max(1, tenant.getWeight()))
        .setPriority(tenant.getPriority())
        .build();
  }

  /** Those with limits or tokens, by name. */
  public List<Tenant> list() {
    Map<String, Tenant> all = new TreeMap<>(byName);
    for (TokenInfo token : tokens.list()) {
      if (!token.getTenant().isEmpty()) {
        all.computeIfAbsent(token.getTenant(), this::get);
      }
    }
    return List.copyOf(all.values());
  }

  /** The tenant as it would be after this change. */
  public Tenant changed(SetTenant change) {
    Tenant wanted = change.getTenant();
    Tenant.Builder tenant = get(Refusals.checkName("tenant", wanted.getName())).toBuilder();
    for (int number : change.getFieldsList()) {
      FieldDescriptor field = Tenant.getDescriptor().findFieldByNumber(number);
      if (field == null) {
        throw Refusals.badRequest("this broker does not know one of the limits; upgrade it");
      }
      tenant.setField(field, wanted.getField(field));
    }
    if (tenant.getMemoryLimitBytes() < 0
        || tenant.getSessionLimit() < 0
        || tenant.getExclusiveTimeLimitMs() < 0
        || tenant.getKernelTimeLimitMs() < 0) {
      throw Refusals.badRequest("a limit is too large");
    }
    if (Integer.compareUnsigned(tenant.getWeight(), MAX_WEIGHT) > 0) {
      throw Refusals.badRequest("a weight is a number from 1 to " + MAX_WEIGHT);
    }
    if (tenant.getPriority() == Priority.UNRECOGNIZED) {
      throw Refusals.badRequest("this broker does not know that priority; upgrade it");
    }
    return tenant.build();
  }

  public CompletableFuture<Void> save(Tenant tenant) {
    String name = tenant.getName();
    // A second change would be made from the old limits, and undo this one.
    if (!beingSaved.add(name)) {
      throw Refusals.busy("tenant " + name + " is being changed by another command; try again");
    }
    return journal
        .put(RECORDS + name, tenant, true)
        .whenComplete((saved, failure) -> beingSaved.remove(name))
        .thenRun(() -> byName.put(name, tenant));
  }

  /** Any other tenant loses its limits. */
  CompletableFuture<Void> replaceAll(List<Tenant> wanted) {
    Set<String> others = new HashSet<>(byName.keySet());
    wanted.forEach(tenant -> others.remove(Refusals.checkName("tenant", tenant.getName())));
    if (!beingSaved.isEmpty()) {
      throw Refusals.busy("a tenant is being changed by another command; try again");
    }
    return CompletableFuture.allOf(
        Stream.concat(wanted.stream().map(this::save), others.stream().map(this::delete))
            .toArray(CompletableFuture<?>[]::new));
  }

  public CompletableFuture<Void> remove(String name) {
    if (tokens.list().stream()
        .anyMatch(t -> t.getTenant().equals(name) && tokens.isValid(t.getId()))) {
      throw Refusals.busy(
          "tenant "
              + Refusals.quoted(name)
              + " has tokens, which would lose their limits. Revoke them first");
    }
    if (!byName.containsKey(name)) {
      throw Refusals.notFound(
          "there is no tenant " + Refusals.quoted(name) + "; see `clpool tenant list`");
    }
    return delete(name);
  }

  private CompletableFuture<Void> delete(String name) {
    return journal.delete(RECORDS + name, true).thenRun(() -> byName.remove(name));
  }
}
