package org.clpool.broker.pool;

import com.google.protobuf.ByteString;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.clpool.broker.access.Invitations;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.access.Restoration;
import org.clpool.broker.access.Tenants;
import org.clpool.broker.access.Tokens;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.proto.FindDevices;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.Lease;
import org.clpool.proto.MoveJob;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.OpenJob;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.Register;
import org.clpool.proto.Role;
import org.clpool.proto.SetTenant;
import org.clpool.proto.StoredAccess;
import org.clpool.proto.Tenant;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UsageQuery;
import org.clpool.proto.UsageReport;
import org.jspecify.annotations.Nullable;

/**
 * All that a broker knows during one term, from a start or an election until it stops or loses the
 * lead. It has no socket and no thread: every call, and every future's completion, is on the
 * broker's one thread. A request that cannot be met fails with a RefusedException.
 */
public final class Pool {
  /** How often {@link #tick} is to be called. */
  public static final long TICK_MS = 100;

  private static final long PAUSE_MS = 1_000;

  /** How long a job that a lookup has brought back has to start a session. */
  private static final long REVIVED_MS = 5_000;

  private final Tokens tokens;
  private final Tenants tenants;
  private final Invitations invitations;
  private final Catalogue catalogue;
  private final Leases leases;
  private final Jobs jobs;
  private final WaitingLine line;
  private final Agents agents;
  private final Moves moves;
  private final IdleJobs idleJobs;
  private final Balancer balancer;
  private final Meters meters;
  private final UsageLedger usage;
  private final Clock clock;
  private long tickedAtMs;

  public Pool(
      PoolKeys keys,
      Records records,
      Journal journal,
      Clock clock,
      long term,
      boolean plainDataLinks) {
    this.clock = clock;
    tickedAtMs = clock.nowMs();
    tokens = new Tokens(keys, records, journal, clock::wallMs);
    tenants = new Tenants(records, journal, tokens);
    invitations = new Invitations(keys, tokens, clock::wallMs);
    catalogue = new Catalogue(keys, records, journal, clock.nowMs());
    leases = new Leases(keys, term, plainDataLinks);
    jobs = new Jobs(catalogue, records, journal, clock, this::devicesFreed);
    line = new WaitingLine(catalogue, jobs, tenants, clock);
    agents = new Agents(catalogue, jobs, line, leases, tenants, tokens, clock);
    moves = new Moves(catalogue, jobs, line, leases, tenants, clock, agents::update);
    idleJobs = new IdleJobs(jobs, line, moves, clock);
    balancer = new Balancer(catalogue, moves, tenants, clock);
    meters = new Meters(catalogue, jobs, clock);
    usage = new UsageLedger(records, journal, clock);
  }

  public Tokens tokens() {
    return tokens;
  }

  public Tenants tenants() {
    return tenants;
  }

  public Invitations invitations() {
    return invitations;
  }

  /** Acts on time that has passed. */
  public void tick() {
    long sinceMs = clock.nowMs() - tickedAtMs;
    tickedAtMs += sinceMs;
    if (sinceMs > PAUSE_MS) {
      agents.excuse(sinceMs - TICK_MS);
    }
    tokens.dropWithTheirJobs(jobs::runs);
    jobs.dropTokens(tokens::isValid);
    agents.tick();
    jobs.tick();
    meters.tick();
    usage.tick();
    moves.review();
    idleJobs.review();
    balancer.tick();
    line.serve();
  }

  // ---- Jobs

  /** Completes once the job is stored, so that no later term gives its devices away. */
  public CompletableFuture<Lease> open(Holder holder, OpenJob request) {
    checkIdle(holder);
    checkReach(holder.token(), "");
    return line.enter(holder, request).thenCompose(job -> saveAndIssue(job, holder));
  }

  public CompletableFuture<Lease> join(Holder holder, String id) {
    checkIdle(holder);
    checkReach(holder.token(), id);
    Job job = jobs.get(id, holder.token().getTenant());
    if (job.slots.isEmpty()) {
      moves.rescue(job, List.of(job.lent.keySet().iterator().next()));
    }
    if (job.slots.isEmpty()) {
      throw Refusals.busy(
          "job "
              + id
              + " was idle, and exclusive jobs have its devices until they end."
              + " A job that is started with --devices keeps its own");
    }
    return hold(job, holder);
  }

  public CompletableFuture<Lease> reclaim(Holder holder, ByteString claim) {
    checkIdle(holder);
    Job job = claimed(holder.token(), claim);
    job.returned();
    return hold(job, holder);
  }

  /** The job's lease as it is now, for a caller that does not hold the job. */
  public CompletableFuture<Lease> find(TokenInfo token, FindDevices request) {
    boolean ran = jobs.runs(leases.claimedJob(request.getClaim()));
    Job job = claimed(token, request.getClaim());
    if (!ran) {
      job.keptUntilMs = clock.nowMs() + REVIVED_MS;
    }
    if (jobs.addToken(job, token)) {
      jobs.saveLater(job);
    }
    if (request.getUnreachableCount() > 0) {
      job.activeAtMs = clock.nowMs();
    }
    moves.rescue(job, request.getUnreachableList());
    return issue(job, token, () -> true);
  }

  /** The Lease.edition of the job that this holder has, if any. */
  public long edition(Holder holder) {
    Job job = jobs.heldBy(holder);
    return job == null ? 0 : job.edition;
  }

  public void close(Holder holder) {
    Job job = jobs.heldBy(holder);
    if (job == null) {
      throw Refusals.badRequest("this connection holds no job");
    }
    if (job.isKept()) {
      throw Refusals.forbidden("job " + job.id() + " is its scheduler's to end");
    }
    if (job.holders.stream().anyMatch(Holder::hasHeirs)) {
      jobs.release(holder, Parting.LEFT);
      holder.dismiss();
    } else {
      jobs.end(job, "has finished");
    }
    line.serve();
  }

  /** A holder's connection is gone. */
  public void release(Holder holder, Parting parting) {
    line.leave(holder);
    jobs.release(holder, parting);
    line.serve();
  }

  // ---- Agents

  public Node register(AgentLink link, TokenInfo token, Register registration) {
    Node node = agents.register(link, token.getId(), registration);
    meters.hear(node, registration.getState(), true);
    heard(node, registration.getState(), false);
    return node;
  }

  public void heartbeat(AgentLink link, Node node, Heartbeat heartbeat) {
    if (link.equals(node.link)) {
      boolean wasLeaving = node.leaving;
      agents.heartbeat(node, heartbeat);
      meters.hear(node, heartbeat, false);
      heard(node, heartbeat, wasLeaving);
    }
  }

  public void disconnected(AgentLink link, Node node) {
    if (link.equals(node.link)) {
      agents.lost(node, "its connection closed");
    }
  }

  /** The id of the token with which this node is up, or null if it is not. */
  public @Nullable String tokenOfLiveNode(String name) {
    Node node = catalogue.find(name);
    return node != null && node.isUp() ? node.tokenId : null;
  }

  // ---- Operators

  public PoolStatus status(TokenInfo caller) {
    Tenant tenant = caller.getRole() == Role.ROLE_ADMIN ? null : tenants.get(caller.getTenant());
    return new StatusView(tenants, meters, clock.nowMs())
        .of(catalogue.nodes(), jobs.running(), tenant)
        .addAllMoves(
            moves.status().stream()
                .filter(move -> tenant == null || move.getTenant().equals(tenant.getName()))
                .toList())
        .setWaitingRequests(line.size())
        .setPlainDataLinks(leases.plainDataLinks())
        .build();
  }

  /** For an administrator. */
  public History history() {
    return meters.history();
  }

  public UsageReport usage(TokenInfo caller, UsageQuery query) {
    return usage.report(query, caller.getRole() == Role.ROLE_ADMIN ? null : caller.getTenant());
  }

  public void kill(TokenInfo caller, String id) {
    Job job = jobOf(caller, id);
    String how = job.isKept() ? "was ended" : "was killed with `clpool kill`";
    jobs.kill(job, how + " by token " + caller.getId());
    line.serve();
  }

  /** Completes with the job's id once it is stored. To stop waiting, release the keeper. */
  public CompletableFuture<String> keep(Keeper keeper, OpenJob request) {
    Job older = jobs.keptAs(keeper.keptAs());
    if (older != null
        && (!older.about.getTenant().equals(keeper.token().getTenant())
            || older.slots.size() < request.getRequest().getCount())) {
      jobs.kill(older, "was ended, as its scheduler gave its name to another job");
    }
    return line.enter(keeper, request)
        .thenCompose(job -> jobs.save(job).thenApply(saved -> job.id()))
        .whenComplete((id, failure) -> jobs.release(keeper, Parting.LEFT));
  }

  /** Completes when the move has ended, well or not. */
  public CompletableFuture<MoveStatus> move(TokenInfo caller, MoveJob request) {
    Job job = jobOf(caller, request.getJob());
    Node to = request.getTo().isEmpty() ? null : catalogue.get(request.getTo());
    return moves.move(job, to, "asked for by token " + caller.getId());
  }

  /** Completes once each of the node's jobs has moved, or failed to. */
  public CompletableFuture<List<MoveStatus>> drain(String name) {
    Node node = catalogue.get(name);
    return agents
        .drain(node, true)
        .thenCompose(saved -> moves.evacuate(node, "node " + name + " was drained"));
  }

  public CompletableFuture<Void> undrain(String node) {
    return agents.drain(catalogue.get(node), false);
  }

  public void forget(String node) {
    agents.forget(catalogue.get(node));
  }

  public CompletableFuture<Void> revoke(String tokenId) {
    return tokens.revoke(tokenId).thenRun(() -> jobs.dropTokens(tokens::isValid));
  }

  public CompletableFuture<Void> restore(TokenInfo caller, StoredAccess backup) {
    backup.getTenantsList().forEach(DeviceFilter::of);
    return Restoration.apply(backup, caller, tokens, tenants)
        .thenRun(line::changed)
        .thenRun(() -> agents.tenantsChanged(any -> true));
  }

  public CompletableFuture<Void> setTenant(SetTenant change) {
    Tenant tenant = tenants.changed(change);
    // Refuses a bad filter now, and not at each of the tenant's jobs.
    DeviceFilter.of(tenant);
    return tenants
        .save(tenant)
        .thenRun(line::changed)
        .thenRun(() -> agents.tenantsChanged(tenant.getName()::equals));
  }

  public long jobsStarted() {
    return jobs.started();
  }

  public long jobsRefused() {
    return line.refused();
  }

  public long movesDone() {
    return moves.log().done();
  }

  public long movesFailed() {
    return moves.log().failed();
  }

  private void heard(Node node, Heartbeat heartbeat, boolean wasLeaving) {
    moves.noteCutOff(node, heartbeat);
    usage.hear(node, heartbeat.getUsageList());
    if (node.leaving && !wasLeaving) {
      var unused = moves.evacuate(node, "the agent of node " + node.name + " is stopping");
    }
    moves.review();
    line.serve();
  }

  /** A running job that the caller may act on. */
  private Job jobOf(TokenInfo caller, String id) {
    checkReach(caller, id);
    return jobs.get(id, caller.getRole() == Role.ROLE_ADMIN ? null : caller.getTenant());
  }

  /** The job of a Lease.claim, brought back if it had lapsed. */
  private Job claimed(TokenInfo token, ByteString claim) {
    String id = leases.claimedJob(claim);
    checkReach(token, id);
    String tenant = token.getTenant();
    jobs.revive(id, job -> job.about.getTenant().equals(tenant) && tokens.isValid(job.opener()));
    return jobs.get(id, tenant);
  }

  private void devicesFreed() {
    line.changed();
  }

  private static void checkReach(TokenInfo token, String job) {
    if (!token.getJob().isEmpty() && !token.getJob().equals(job)) {
      throw Refusals.forbidden(
          "this token may only join job %s, which a scheduler set up. Leave CLPOOL_JOB as it was, and ask the scheduler for other devices"
              .formatted(token.getJob()));
    }
  }

  private void checkIdle(Holder holder) {
    if (jobs.heldBy(holder) != null || line.has(holder)) {
      throw Refusals.badRequest("this connection holds a job already; open another for the next");
    }
  }

  private CompletableFuture<Lease> hold(Job job, Holder holder) {
    return jobs.hold(job, holder) ? saveAndIssue(job, holder) : issue(job, holder);
  }

  private CompletableFuture<Lease> saveAndIssue(Job job, Holder holder) {
    agents.introduce(job);
    return jobs.save(job)
        .whenComplete(
            (saved, failure) -> {
              if (failure != null) {
                jobs.release(holder, Parting.LEFT);
              }
            })
        .thenCompose(saved -> issue(job, holder));
  }

  private CompletableFuture<Lease> issue(Job job, Holder holder) {
    return issue(job, holder.token(), () -> job.holders.contains(holder));
  }

  /** Signs once the job's latest places are stored. */
  private CompletableFuture<Lease> issue(Job job, TokenInfo token, BooleanSupplier stillWanted) {
    // A ticket signed after its job ended would be newer than the rosters that leave the job out.
    if (!jobs.runs(job) || !stillWanted.getAsBoolean() || !tokens.isValid(token.getId())) {
      throw jobs.gone(job.id(), job.about.getTenant());
    }
    if (job.placesSaved.isCompletedExceptionally()) {
      jobs.savePlaces(job);
    }
    if (!job.placesSaved.isDone() || job.placesSaved.isCompletedExceptionally()) {
      return job.placesSaved.thenCompose(saved -> issue(job, token, stillWanted));
    }
    long expiresMs = tokens.firstExpiryMs(token.getId(), job.opener());
    Tenant tenant = tenants.get(job.about.getTenant());
    return CompletableFuture.completedFuture(
        leases.issue(job, tenant, token.getId(), expiresMs, clock.wallMs()));
  }
}
