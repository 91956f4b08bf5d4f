package org.clpool.broker.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.KeyValue;
import io.etcd.jetcd.common.exception.ErrorCode;
import io.etcd.jetcd.common.exception.EtcdExceptionFactory;
import io.etcd.jetcd.kv.TxnResponse;
import io.etcd.jetcd.op.Cmp;
import io.etcd.jetcd.op.CmpTarget;
import io.etcd.jetcd.op.Op;
import io.etcd.jetcd.options.DeleteOption;
import io.etcd.jetcd.options.GetOption;
import io.etcd.jetcd.options.PutOption;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The records of several brokers, and the key that says which of them leads. Every write is
 * conditional on that key, so a broker that has lost it unawares can grant nothing.
 */
public final class EtcdStore implements Store, AutoCloseable {
  /** How long the lead outlives a dead broker. */
  private static final Duration LEASE = Duration.ofSeconds(4);

  private static final Logger LOG = LoggerFactory.getLogger(EtcdStore.class);

  /** Enough for etcd to elect a leader of its own. */
  private static final Duration CALL_TIMEOUT = Duration.ofSeconds(5);

  private static final Duration LOAD_TIMEOUT = Duration.ofSeconds(20);
  private static final Duration RESIGN_TIMEOUT = Duration.ofMillis(1500);

  // Below etcd's defaults of 128 operations and 1.5 MiB a request.
  private static final int BATCH_OPERATIONS = 64;
  private static final int BATCH_BYTES = 256 << 10;

  private final EtcdMembers members;
  private final String records;
  private final ByteSequence leaderKey;

  /** The etcd lease under the leader's key, and the revision that made the key. Zero if none. */
  private volatile long lease;

  private volatile long ledSince;

  /** The lease holds at least until then. */
  private volatile long leadsUntilNs;

  /** The leader's key as this broker last wrote it. One thread writes at a time. */
  private volatile ByteSequence leaderName = ByteSequence.EMPTY;

  private volatile long leaderVersion;

  public EtcdStore(EtcdConfig config) {
    records = config.prefix() + "pool/";
    leaderKey = bytes(config.prefix() + "leader");
    members = new EtcdMembers(config);
  }

  /** Takes the lead if nobody has it. */
  public boolean tryToLead(String name) throws IOException {
    if (members.ask(CALL_TIMEOUT, etcd -> etcd.getKVClient().get(leaderKey)).getCount() > 0) {
      return false;
    }
    leadsUntilNs = System.nanoTime() + LEASE.toNanos();
    lease =
        members.ask(CALL_TIMEOUT, etcd -> etcd.getLeaseClient().grant(LEASE.toSeconds())).getID();
    leaderName = bytes(name);
    leaderVersion = 0;
    KeyValue claimed = writeWithLeaderKey(List.of(), createdAt(leaderKey, 0));
    ledSince = claimed == null ? 0 : claimed.getCreateRevision();
    return claimed != null;
  }

  /** Extends the lead. False if it is lost; an exception if it ran out before etcd would say. */
  public boolean renew() throws IOException {
    long held = lease;
    long askedAtNs = System.nanoTime();
    Duration left = Duration.ofNanos(leadsUntilNs - askedAtNs);
    if (ledSince == 0
        || !members.ask(left, etcd -> found(etcd.getLeaseClient().keepAliveOnce(held)))) {
      return false;
    }
    leadsUntilNs = askedAtNs + LEASE.toNanos();
    return true;
  }

  /** Gives up the lead at once, if etcd can be told. */
  public void resign() {
    long held = lease;
    ledSince = 0;
    lease = 0;
    try {
      if (held != 0) {
        members.ask(RESIGN_TIMEOUT, etcd -> found(etcd.getLeaseClient().revoke(held)));
      }
    } catch (IOException e) {
      LOG.debug("the lead is left to expire: {}", e.getMessage());
    }
  }

  @Override
  public byte @Nullable [] keys() throws IOException {
    List<KeyValue> found =
        members.ask(CALL_TIMEOUT, etcd -> etcd.getKVClient().get(bytes(records + KEYS))).getKvs();
    return found.isEmpty() ? null : unpack(found.get(0));
  }

  @Override
  public void create(List<Change> first) throws IOException {
    List<Op> puts = new ArrayList<>();
    for (Change change : first) {
      puts.add(operation(change.name(), pack(change.value())));
    }
    Cmp isNew = createdAt(bytes(records + KEYS), 0);
    Op[] all = puts.toArray(Op[]::new);
    members.ask(CALL_TIMEOUT, etcd -> etcd.getKVClient().txn().If(isNew).Then(all).commit());
  }

  @Override
  public Map<String, byte[]> load() throws IOException {
    GetOption all = GetOption.builder().isPrefix(true).build();
    Map<String, byte[]> found = new TreeMap<>();
    for (KeyValue record :
        members.ask(LOAD_TIMEOUT, etcd -> etcd.getKVClient().get(bytes(records), all)).getKvs()) {
      found.put(record.getKey().toString(UTF_8).substring(records.length()), unpack(record));
    }
    return found;
  }

  @Override
  public void apply(List<Change> changes) throws IOException {
    List<Op> batch = new ArrayList<>();
    int size = 0;
    for (Change change : changes) {
      ByteSequence value = pack(change.value());
      batch.add(operation(change.name(), value));
      size += value == null ? 0 : value.size();
      if (batch.size() == BATCH_OPERATIONS || size >= BATCH_BYTES) {
        applyAsLeader(batch);
        batch.clear();
        size = 0;
      }
    }
    if (!batch.isEmpty()) {
      applyAsLeader(batch);
    }
  }

  @Override
  public void close() {
    resign();
    members.close();
  }

  /** A write whose fate is unknown ends the lead: the next term reads what is really there. */
  private void applyAsLeader(List<Op> batch) throws IOException {
    long since = ledSince;
    try {
      Cmp isNext = new Cmp(leaderKey, Cmp.Op.EQUAL, CmpTarget.version(leaderVersion));
      if (since == 0 || writeWithLeaderKey(batch, createdAt(leaderKey, since), isNext) == null) {
        throw new IOException("this broker no longer leads");
      }
    } catch (IOException e) {
      ledSince = 0;
      throw e;
    }
  }

  /**
   * Each write raises the version of the leader's key, so a second copy of it fails its conditions
   * and cannot undo a later write. Returns that key if one copy succeeded, else null.
   */
  private @Nullable KeyValue writeWithLeaderKey(List<Op> operations, Cmp... conditions)
      throws IOException {
    long held = lease;
    Op put = Op.put(leaderKey, leaderName, PutOption.builder().withLeaseId(held).build());
    Op get = Op.get(leaderKey, GetOption.DEFAULT);
    Op[] all = Stream.concat(operations.stream(), Stream.of(put, get)).toArray(Op[]::new);
    TxnResponse answer =
        members.ask(
            CALL_TIMEOUT,
            etcd -> etcd.getKVClient().txn().If(conditions).Then(all).Else(get).commit());
    for (KeyValue key : answer.getGetResponses().get(0).getKvs()) {
      if (key.getLease() == held && key.getVersion() == leaderVersion + 1) {
        leaderVersion = key.getVersion();
        return key;
      }
    }
    return null;
  }

  private Op operation(String name, @Nullable ByteSequence value) {
    return value == null
        ? Op.delete(bytes(records + name), DeleteOption.DEFAULT)
        : Op.put(bytes(records + name), value, PutOption.DEFAULT);
  }

  private static Cmp createdAt(ByteSequence key, long revision) {
    return new Cmp(key, Cmp.Op.EQUAL, CmpTarget.createRevision(revision));
  }

  /** jetcd reports a lease that is gone as a failure, in one of two forms. */
  private static CompletableFuture<Boolean> found(CompletableFuture<?> callOnLease) {
    return callOnLease
        .thenApply(answer -> true)
        .exceptionallyCompose(
            error ->
                EtcdExceptionFactory.toEtcdException(EtcdMembers.root(error)).getErrorCode()
                        == ErrorCode.NOT_FOUND
                    ? CompletableFuture.completedFuture(false)
                    : CompletableFuture.failedFuture(error));
  }

  // A node's devices are mostly alike, and etcd keeps every old value until it is compacted.
  private static @Nullable ByteSequence pack(byte @Nullable [] value) throws IOException {
    if (value == null) {
      return null;
    }
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(packed)) {
      out.write(value);
    }
    return ByteSequence.from(packed.toByteArray());
  }

  private static byte[] unpack(KeyValue record) throws IOException {
    try (InputStream in =
        new GZIPInputStream(new ByteArrayInputStream(record.getValue().getBytes()))) {
      return in.readAllBytes();
    }
  }

  private static ByteSequence bytes(String text) {
    return ByteSequence.from(text, UTF_8);
  }
}
