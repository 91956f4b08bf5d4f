package org.clpool.broker.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.ClientBuilder;
import io.etcd.jetcd.KeyValue;
import io.etcd.jetcd.kv.TxnResponse;
import io.etcd.jetcd.op.Cmp;
import io.etcd.jetcd.op.CmpTarget;
import io.etcd.jetcd.op.Op;
import io.etcd.jetcd.options.DeleteOption;
import io.etcd.jetcd.options.GetOption;
import io.etcd.jetcd.options.PutOption;
import io.grpc.netty.GrpcSslContexts;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The records of several brokers, and the key that says which of them leads. Every write is
 * conditional on that key, so a broker that has lost it unawares can grant nothing.
 */
public final class EtcdStore implements Store, AutoCloseable {
  /** How long the lead outlives a dead broker. */
  public static final long LEASE_SECONDS = 4;

  private static final Logger LOG = LoggerFactory.getLogger(EtcdStore.class);
  private static final long CALL_TIMEOUT_MS = 1500;
  private static final long LOAD_TIMEOUT_MS = 10_000;
  private static final int ATTEMPTS = 3;

  // Below etcd's defaults of 128 operations and 1.5 MiB a request.
  private static final int BATCH_OPERATIONS = 64;
  private static final int BATCH_BYTES = 256 << 10;

  private final Client client;
  private final String records;
  private final ByteSequence leaderKey;

  /** The etcd lease under the leader's key, and the revision that made the key. Zero if none. */
  private volatile long lease;

  private volatile long ledSince;

  public EtcdStore(EtcdConfig config) {
    records = config.prefix() + "pool/";
    leaderKey = bytes(config.prefix() + "leader");
    ClientBuilder builder =
        Client.builder()
            .endpoints(config.endpoints())
            .loadBalancerPolicy("round_robin")
            .waitForReady(false)
            .retryMaxAttempts(0)
            .maxInboundMessageSize(Integer.MAX_VALUE);
    if (config.endpoints().get(0).getScheme().equals("https")) {
      secure(builder, config);
    }
    client = builder.build();
  }

  /** Takes the lead if nobody has it. */
  public boolean tryToLead(String name) throws IOException {
    if (call(() -> client.getKVClient().get(leaderKey)).getCount() > 0) {
      return false;
    }
    lease = call(() -> client.getLeaseClient().grant(LEASE_SECONDS)).getID();
    Op claim = Op.put(leaderKey, bytes(name), PutOption.builder().withLeaseId(lease).build());
    TxnResponse answer = transact(createdAt(leaderKey, 0), List.of(claim));
    ledSince = answer.isSucceeded() ? answer.getHeader().getRevision() : 0;
    return answer.isSucceeded();
  }

  /** Extends the lead. False if it is lost; an exception if etcd does not say. */
  public boolean renew() throws IOException {
    return ledSince != 0
        && await(client.getLeaseClient().keepAliveOnce(lease), CALL_TIMEOUT_MS).getTTL() > 0;
  }

  /** Gives up the lead at once, if etcd can be told. */
  public void resign() {
    long held = lease;
    ledSince = 0;
    lease = 0;
    try {
      if (held != 0) {
        await(client.getLeaseClient().revoke(held), CALL_TIMEOUT_MS);
      }
    } catch (IOException e) {
      LOG.debug("the lead is left to expire: {}", e.getMessage());
    }
  }

  @Override
  public byte @Nullable [] keys() throws IOException {
    List<KeyValue> found = call(() -> client.getKVClient().get(bytes(records + KEYS))).getKvs();
    return found.isEmpty() ? null : unpack(found.get(0));
  }

  @Override
  public void create(List<Change> first) throws IOException {
    List<Op> puts = new ArrayList<>();
    for (Change change : first) {
      puts.add(operation(change.name(), pack(change.value())));
    }
    transact(createdAt(bytes(records + KEYS), 0), puts);
  }

  @Override
  public Map<String, byte[]> load() throws IOException {
    GetOption all = GetOption.builder().isPrefix(true).build();
    Map<String, byte[]> found = new TreeMap<>();
    for (KeyValue record :
        await(client.getKVClient().get(bytes(records), all), LOAD_TIMEOUT_MS).getKvs()) {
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
    client.close();
  }

  /** A write whose fate is unknown ends the lead: the next term reads what is really there. */
  private void applyAsLeader(List<Op> batch) throws IOException {
    long since = ledSince;
    try {
      if (since == 0 || !transact(createdAt(leaderKey, since), batch).isSucceeded()) {
        throw new IOException("this broker no longer leads");
      }
    } catch (IOException e) {
      ledSince = 0;
      throw e;
    }
  }

  private TxnResponse transact(Cmp condition, List<Op> operations) throws IOException {
    Op[] all = operations.toArray(Op[]::new);
    return call(() -> client.getKVClient().txn().If(condition).Then(all).commit());
  }

  private Op operation(String name, @Nullable ByteSequence value) {
    return value == null
        ? Op.delete(bytes(records + name), DeleteOption.DEFAULT)
        : Op.put(bytes(records + name), value, PutOption.DEFAULT);
  }

  private static Cmp createdAt(ByteSequence key, long revision) {
    return new Cmp(key, Cmp.Op.EQUAL, CmpTarget.createRevision(revision));
  }

  /** Each attempt goes to the next member. */
  private static <T> T call(Supplier<CompletableFuture<T>> request) throws IOException {
    for (int attempt = 1; ; attempt++) {
      try {
        return await(request.get(), CALL_TIMEOUT_MS);
      } catch (IOException e) {
        if (attempt == ATTEMPTS || e instanceof InterruptedIOException) {
          throw e;
        }
      }
    }
  }

  private static <T> T await(CompletableFuture<T> answer, long timeoutMs) throws IOException {
    try {
      return answer.get(timeoutMs, TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      Throwable root = e;
      while (root.getCause() != null) {
        root = root.getCause();
      }
      throw new IOException("etcd: " + UserException.describe(root), e);
    } catch (TimeoutException e) {
      answer.cancel(false);
      throw new IOException("etcd does not answer", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("the broker is stopping");
    }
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

  private static void secure(ClientBuilder builder, EtcdConfig config) {
    Path authority = config.authority();
    Path certificate = config.certificate();
    Path key = config.key();
    try {
      SslContextBuilder tls = GrpcSslContexts.forClient();
      if (authority != null) {
        tls.trustManager(authority.toFile());
      }
      if (certificate != null && key != null) {
        tls.keyManager(certificate.toFile(), key.toFile());
      }
      builder.sslContext(tls.build());
    } catch (IOException | IllegalArgumentException e) {
      throw new UserException(
          "cannot use the certificates for etcd (PEM, with a PKCS #8 key): " + e.getMessage(), e);
    }
  }
}
