package org.clpool.broker.pool;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.proto.EndSessions;
import org.clpool.proto.Macs;
import org.clpool.proto.OpenJob;
import org.clpool.proto.RefusedException;
import org.clpool.proto.SessionReport;
import org.clpool.proto.StoredJob;
import org.clpool.proto.Text;
import org.clpool.proto.ToAgent;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.Traffic;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The life of jobs.
 *
 * <p>A job <i>ends</i> when it is closed or killed, or when all its processes were seen to leave;
 * that is final, and ends its sessions. It <i>lapses</i> when it has no holder and no session. Its
 * devices are free then too, but as the broker may be the one that was cut off, a claim or a
 * session that turns up later brings it back, if the devices can still be had. A <i>kept</i> job
 * belongs to a scheduler, and only ends when it is killed.
 */
final class Jobs {
  static final long GRACE_MS = 30_000;

  /** Lets the sessions of a program that exits end by themselves. */
  static final long HUNG_UP_MS = 300;

  private static final Logger LOG = LoggerFactory.getLogger(Jobs.class);
  private static final String RECORDS = "jobs/";
  private static final long SILENT_KEPT_MS = 24 * 3600_000L;
  private static final long HUNG_UP_KEPT_MS = 600_000;
  private static final int MAX_SILENT = 16_384;
  private static final int MAX_REMEMBERED = 256;
  private static final int DEVICES_LOGGED = 16;

  private record Kill(String tenant, String reason) {}

  private final Map<String, Job> running = new LinkedHashMap<>();
  private final Set<Job> moved = new LinkedHashSet<>();
  private final Map<Holder, Job> held = new HashMap<>();

  /** Lapsed jobs, oldest first: those whose links went silent, and those whose links closed. */
  private final Map<String, Job> silent = new LinkedHashMap<>();

  private final Map<String, Job> hungUp = new LinkedHashMap<>();
  private final Map<String, Kill> killed = new LinkedHashMap<>();
  private final Catalogue catalogue;
  private final Journal journal;
  private final Clock clock;
  private final Runnable devicesFreed;
  private Consumer<Job> onRunning = job -> {};
  private long started;

  Jobs(Catalogue catalogue, Records records, Journal journal, Clock clock, Runnable devicesFreed) {
    this.catalogue = catalogue;
    this.journal = journal;
    this.clock = clock;
    this.devicesFreed = devicesFreed;
    List<StoredJob> stored = new ArrayList<>(records.intact(RECORDS, StoredJob.parser()));
    // Newest first: if the store missed a job's end, the later holder of its devices wins.
    stored.sort((a, b) -> Long.compare(b.getStartedMs(), a.getStartedMs()));
    stored.forEach(this::restore);
  }

  Collection<Job> running() {
    return running.values();
  }

  /** Tells of each job that runs now, and of each that starts or comes back later. */
  void whenRunning(Consumer<Job> listener) {
    onRunning = listener;
    running.values().forEach(listener);
  }

  /** The running jobs that have ever moved. */
  Set<Job> moved() {
    return moved;
  }

  long started() {
    return started;
  }

  @Nullable Job heldBy(Holder holder) {
    return held.get(holder);
  }

  /** The running job that is kept under the name, if the name is not empty. */
  @Nullable Job keptAs(String name) {
    if (name.isEmpty()) {
      return null;
    }
    return running.values().stream()
        .filter(job -> job.about.getKeptAs().equals(name))
        .findFirst()
        .orElse(null);
  }

  boolean runs(String id) {
    return running.containsKey(id);
  }

  /** False also for a job that has lapsed, and come back as another object. */
  boolean runs(Job job) {
    return job.equals(running.get(job.id()));
  }

  /** An exclusive lease becomes a shared one after {@code exclusiveMs}, unless that is zero. */
  Job start(Holder holder, OpenJob request, List<Device> devices, long exclusiveMs) {
    boolean bounded = request.getRequest().getExclusive() && exclusiveMs != 0;
    StoredJob about =
        StoredJob.newBuilder()
            .setId(HexFormat.of().formatHex(Macs.random(6)))
            .setTenant(holder.token().getTenant())
            .addTokenIds(holder.token().getId())
            .setProgram(Text.harmless(request.getProgram(), 200))
            .setHost(Text.harmless(request.getHost(), 100))
            .setExclusive(request.getRequest().getExclusive())
            .setCounted(request.getRequest().getCount() != 0)
            .setRequest(request.getRequest().toBuilder().clearIds())
            .setExclusiveUntilMs(bounded ? Tally.plus(clock.wallMs(), exclusiveMs) : 0)
            .setKeptAs(holder.keptAs())
            .setStartedMs(clock.wallMs())
            .build();
    Map<Device, Integer> numbers = new LinkedHashMap<>();
    Map<Integer, Device> slots = new HashMap<>();
    for (Device device : devices) {
      numbers.put(device, device.index);
      slots.put(slots.size(), device);
    }
    Job job = new Job(about, slots, numbers);
    run(job);
    hold(job, holder);
    started++;
    LOG.info(
        "job {} started: tenant {}, token {}, program '{}' on host '{}', {} lease of {}",
        job.id(),
        about.getTenant(),
        job.opener(),
        about.getProgram(),
        about.getHost(),
        about.getExclusive() ? "exclusive" : "shared",
        list(devices));
    return job;
  }

  /** A shared lease does not wait for the disk, as losing it to a power cut harms no other job. */
  CompletableFuture<Void> save(Job job) {
    return journal.put(RECORDS + job.id(), job.stored(false), job.about.getExclusive());
  }

  /** Waits for the disk: a broker that forgot a move would end the sessions at its destination. */
  void savePlaces(Job job) {
    moved.add(job);
    job.placesSaved = journal.put(RECORDS + job.id(), job.stored(false), true);
  }

  void giveUp(Job job, Device former) {
    job.giveUp(former);
    saveLater(job);
    devicesFreed.run();
  }

  void saveLater(Job job) {
    journal.putLater(RECORDS + job.id(), job.stored(false));
  }

  /** A running job of this tenant, or of any if it is null. */
  Job get(String id, @Nullable String tenant) {
    Job job = running.get(id);
    if (job == null || (tenant != null && !tenant.equals(job.about.getTenant()))) {
      throw gone(id, tenant);
    }
    return job;
  }

  RefusedException gone(String id, @Nullable String tenant) {
    Kill kill = killed.get(id);
    return kill != null && kill.tenant().equals(tenant)
        ? Refusals.forbidden(kill.reason())
        : Refusals.notFound(
            "there is no job " + Refusals.quoted(id) + ": it has ended, or is another tenant's");
  }

  /** The job, brought back if it had lapsed and passes the test. Null if it does not run. */
  @Nullable Job revive(String id, Predicate<Job> test) {
    Job lapsed = silent.getOrDefault(id, hungUp.get(id));
    if (lapsed != null && test.test(lapsed)) {
      silent.remove(id);
      hungUp.remove(id);
      if (lapsed.isOverdue(clock.wallMs())) {
        lapsed.share();
      }
      // Found anew, as a node may have come back with other devices.
      Job job = JobRecords.read(lapsed.stored(true), catalogue);
      if (job == null || job.slots.size() < lapsed.slots.size() || !fits(job)) {
        LOG.info("job {} is back, but its devices are not to be had", id);
        journal.deleteLater(RECORDS + id);
      } else {
        LOG.info("job {} is back", id);
        run(job);
        saveLater(job);
      }
    }
    return running.get(id);
  }

  /** Returns whether the holder's token is new to the job, which must then be saved. */
  boolean hold(Job job, Holder holder) {
    held.put(holder, job);
    job.holders.add(holder);
    job.activeAtMs = Math.max(job.activeAtMs, clock.nowMs());
    if (job.missing == 0) {
      job.silent = false;
      job.keptUntilMs = Long.MIN_VALUE;
    }
    job.abandonedAtMs = Long.MAX_VALUE;
    return addToken(job, holder.token());
  }

  /** Returns as {@link #hold} does. */
  boolean addToken(Job job, TokenInfo token) {
    if (!job.tokenIds.add(token.getId())) {
      return false;
    }
    job.devicesByNode.keySet().forEach(node -> node.rosterChanged = true);
    LOG.info("job {} joined by token {}", job.id(), token.getId());
    return true;
  }

  void release(Holder holder, Parting parting) {
    Job job = held.remove(holder);
    if (job != null) {
      job.holders.remove(holder);
      if (parting != Parting.LEFT) {
        job.silent = true;
        job.missing++;
      }
      // Sessions get their grace period from their nodes, which may also see the process die.
      if (parting == Parting.CUT_OFF && job.sessions.isEmpty()) {
        job.keptUntilMs = clock.nowMs() + GRACE_MS;
      }
      review(job);
    }
  }

  /** Sets a job's sessions on one node. */
  void report(Job job, Node node, List<SessionReport> sessions) {
    boolean wasIdle = job.sessions.isEmpty();
    if (sessions.isEmpty()) {
      job.sessions.remove(node);
    } else {
      job.sessions.put(node, sessions);
    }
    // Only an idle job makes way for an exclusive one.
    if (wasIdle != job.sessions.isEmpty()) {
      devicesFreed.run();
    }
    job.activeAtMs = clock.nowMs();
    boolean parked = job.sessions.isEmpty() && (node.leaving || !node.isUp());
    if (parked != job.parked) {
      job.parked = parked;
      saveLater(job);
    }
    job.weigh();
    review(job);
  }

  void kill(Job job, String why) {
    killed.put(job.id(), new Kill(job.about.getTenant(), "job " + job.id() + " " + why));
    if (killed.size() > MAX_REMEMBERED) {
      killed.remove(killed.keySet().iterator().next());
    }
    end(job, why);
  }

  /** Ends a job for good. The reason follows the job's name: "was closed". */
  void end(Job job, String why) {
    for (Node node : job.devicesByNode.keySet()) {
      order(node, job.id(), "", "job " + job.id() + " " + why);
    }
    for (Holder holder : job.holders) {
      held.remove(holder);
      holder.dismiss();
    }
    job.holders.clear();
    journal.deleteLater(RECORDS + job.id());
    stop(job, why);
  }

  /** Ends what revoked and expired tokens opened, and their sessions in other jobs. */
  void dropTokens(Predicate<String> isValid) {
    for (Job job : List.copyOf(running.values())) {
      if (!isValid.test(job.opener())) {
        kill(job, "was ended, as its token was revoked or has expired");
        continue;
      }
      for (String tokenId : job.tokenIds.stream().filter(isValid.negate()).toList()) {
        job.tokenIds.remove(tokenId);
        for (Node node : job.devicesByNode.keySet()) {
          order(node, job.id(), tokenId, "the session's token was revoked or has expired");
        }
        saveLater(job);
      }
    }
  }

  void tick() {
    for (Job job : running.values()) {
      if (job.isOverdue(clock.wallMs())) {
        LOG.info(
            "job {} has had its tenant's time for an exclusive lease, and shares now", job.id());
        job.freeDevices();
        job.share();
        job.takeDevices();
        saveLater(job);
        devicesFreed.run();
      }
    }
    running.values().stream().filter(job -> job.holders.isEmpty()).toList().forEach(this::review);
    trim(silent, MAX_SILENT, SILENT_KEPT_MS);
    trim(hungUp, MAX_REMEMBERED, HUNG_UP_KEPT_MS);
  }

  static void order(Node node, String job, String tokenId, String reason) {
    node.rosterChanged = true;
    node.send(
        ToAgent.newBuilder()
            .setEndSessions(
                EndSessions.newBuilder().setJob(job).setTokenId(tokenId).setReason(reason)));
  }

  private void review(Job job) {
    long now = clock.nowMs();
    if (!job.holders.isEmpty() || now < job.keptUntilMs || job.isKept()) {
      return;
    }
    if (job.sessions.isEmpty()) {
      lapse(job);
    } else if (job.silent || !job.allSessions().stream().allMatch(SessionReport::getHungUp)) {
      job.abandonedAtMs = Long.MAX_VALUE;
    } else if (job.abandonedAtMs == Long.MAX_VALUE) {
      job.abandonedAtMs = now;
    } else if (now - job.abandonedAtMs >= HUNG_UP_MS) {
      end(job, "was ended, as all its processes hung up");
    }
  }

  private void lapse(Job job) {
    job.lapsedAtMs = clock.nowMs();
    if (job.silent) {
      silent.put(job.id(), job);
      journal.putLater(RECORDS + job.id(), job.stored(true));
    } else {
      hungUp.put(job.id(), job);
      journal.deleteLater(RECORDS + job.id());
    }
    stop(job, job.silent ? "was not heard from for the grace period" : "has finished");
  }

  private void run(Job job) {
    running.put(job.id(), job);
    job.activeAtMs = clock.nowMs();
    job.takeDevices();
    if (job.edition != 0) {
      moved.add(job);
    }
    onRunning.accept(job);
  }

  private void stop(Job job, String why) {
    running.remove(job.id());
    moved.remove(job);
    job.freeDevices();
    Traffic traffic = job.traffic.with(job.allSessions());
    LOG.info(
        "job {} {}: tenant {}, program '{}', ran {}, memory seen on {}, {} launches, {} in, {} out",
        job.id(),
        why,
        job.about.getTenant(),
        job.about.getProgram(),
        Text.duration(Math.max(0, clock.wallMs() - job.about.getStartedMs())),
        list(job.used),
        traffic.getLaunches(),
        Text.size(traffic.getReceivedBytes()),
        Text.size(traffic.getSentBytes()));
    devicesFreed.run();
  }

  private void restore(StoredJob stored) {
    Job job = JobRecords.read(stored, catalogue);
    if (job == null) {
      journal.deleteLater(RECORDS + stored.getId());
      return;
    }
    job.silent = true;
    if (job.isOverdue(clock.wallMs())) {
      job.share();
    }
    if (stored.getLapsed() || !fits(job)) {
      job.lapsedAtMs = clock.nowMs();
      silent.put(job.id(), job);
    } else {
      job.keptUntilMs = clock.nowMs() + GRACE_MS;
      run(job);
    }
  }

  private static boolean fits(Job job) {
    return job.slots.values().stream().allMatch(device -> device.admits(job.about.getExclusive()));
  }

  private void trim(Map<String, Job> lapsed, int most, long keptMs) {
    while (!lapsed.isEmpty()) {
      Job oldest = lapsed.values().iterator().next();
      if (lapsed.size() <= most && clock.nowMs() - oldest.lapsedAtMs < keptMs) {
        return;
      }
      lapsed.remove(oldest.id());
      if (oldest.silent) {
        journal.deleteLater(RECORDS + oldest.id());
      }
    }
  }

  private static String list(Collection<Device> devices) {
    return devices.isEmpty()
        ? "no device"
        : Text.firstFew(devices, DEVICES_LOGGED, " ", Device::toString);
  }
}
