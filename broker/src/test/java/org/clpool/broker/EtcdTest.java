package org.clpool.broker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.KeyValue;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.clpool.broker.store.EtcdConfig;
import org.clpool.broker.store.EtcdStore;
import org.clpool.broker.store.Store;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The store and the election, on real members that stop, wake up and lose their leader. */
class EtcdTest {
  private static final Duration PATIENCE = Duration.ofMinutes(1);
  private static final ByteSequence LEADER = ByteSequence.from("/test/leader", UTF_8);

  @TempDir Path root;
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private final Semaphore begun = new Semaphore(0);
  private final Semaphore ended = new Semaphore(0);

  @AfterEach
  void closeAll() throws Exception {
    while (!opened.isEmpty()) {
      opened.pop().close();
    }
  }

  @Test
  void aStoppedMemberIsPassedOverAndUndoesNothingWhenItWakes() throws Exception {
    EtcdCluster etcd = cluster(3);
    // The first is not etcd's leader, whose stop would rightly fail calls on a busy machine.
    int follower = follower(etcd);
    List<URI> order = List.of(etcd.endpoints.get(follower), etcd.endpoints.get((follower + 1) % 3));
    EtcdStore store = store(order);
    elect(store, CompletableFuture.completedFuture(null));
    await(begun);
    etcd.signal(follower, "STOP");

    store.apply(List.of(new Store.Change("tokens/a", new byte[] {1}, true)));
    assertThat(store.load()).containsOnlyKeys("tokens/a");
    store.apply(List.of(new Store.Change("tokens/a", null, true)));
    assertThat(store(order).load()).isEmpty();
    etcd.signal(follower, "CONT");

    EtcdStore woken = store(order.subList(0, 1));
    until(() -> woken.keys() == null);
    store.apply(List.of(new Store.Change("tokens/b", new byte[] {2}, true)));
    assertThat(woken.load()).containsOnlyKeys("tokens/b");
    assertThat(ended.availablePermits()).isZero();
  }

  @Test
  void aMemberWithoutALeaderEndsTheLeadOnlyIfItIsTheLast() throws Exception {
    EtcdCluster broken = cluster(2);
    EtcdCluster sound = cluster(1);
    EtcdStore cutOff = store(broken.endpoints.subList(0, 1));
    elect(cutOff, CompletableFuture.completedFuture(null));
    await(begun);

    broken.signal(1, "STOP");

    await(ended);
    assertThatThrownBy(cutOff::keys).hasMessageContaining("no leader");
    EtcdStore store = store(List.of(broken.endpoints.get(0), sound.endpoints.get(0)));
    assertThat(store.tryToLead("b")).isTrue();
    assertThat(store.renew()).isTrue();
    assertThat(store.load()).isEmpty();
    broken.signal(1, "CONT");
    await(begun);
  }

  @Test
  void aLostLeaseIsALostLead() throws Exception {
    EtcdCluster etcd = cluster(1);
    Client client = client(etcd.endpoints.get(0));
    EtcdStore store = store(etcd.endpoints);
    assertThat(store.tryToLead("a")).isTrue();

    client.getLeaseClient().revoke(leader(client).getLease()).get();

    assertThat(store.renew()).isFalse();
    assertThat(store(etcd.endpoints).tryToLead("b")).isTrue();
    assertThatThrownBy(() -> store.apply(List.of(new Store.Change("a", new byte[1], true))))
        .hasMessageContaining("no longer leads");
    assertThat(store.load()).isEmpty();
  }

  @Test
  void theLeadOutlastsASlowStartOfItsTerm() throws Exception {
    EtcdCluster etcd = cluster(1);
    Client client = client(etcd.endpoints.get(0));
    CompletableFuture<Void> loaded = new CompletableFuture<>();
    elect(store(etcd.endpoints), loaded);
    opened.push(() -> loaded.complete(null));
    await(begun);
    long lease = leader(client).getLease();

    // A lead that began later and that nobody renews has run out.
    EtcdStore idle = open(new EtcdStore(new EtcdConfig(etcd.endpoints, "/b", null, null, null)));
    assertThat(idle.tryToLead("idle")).isTrue();
    until(() -> idle.tryToLead("again"));

    assertThat(leader(client).getLease()).isEqualTo(lease);
  }

  private void elect(EtcdStore store, CompletableFuture<?> loaded) {
    Election.Candidate candidate =
        new Election.Candidate() {
          @Override
          public void beginTerm() {
            begun.release();
            loaded.join();
          }

          @Override
          public void endTerm() {
            ended.release();
          }
        };
    open(new Election(store, "a", candidate)).start();
  }

  private EtcdCluster cluster(int size) throws Exception {
    EtcdCluster etcd = open(new EtcdCluster(root, size));
    for (URI member : etcd.endpoints) {
      EtcdStore store = store(List.of(member));
      until(() -> store.keys() == null);
    }
    return etcd;
  }

  private int follower(EtcdCluster etcd) throws Exception {
    URI first = etcd.endpoints.get(0);
    var status =
        client(first).getMaintenanceClient().statusMember("ip:///" + first.getAuthority()).get();
    return status.getLeader() == status.getHeader().getMemberId() ? 1 : 0;
  }

  private EtcdStore store(List<URI> endpoints) {
    return open(new EtcdStore(new EtcdConfig(endpoints, "/test", null, null, null)));
  }

  private Client client(URI endpoint) {
    return open(Client.builder().endpoints(endpoint).build());
  }

  private <T extends AutoCloseable> T open(T resource) {
    opened.push(resource);
    return resource;
  }

  private static KeyValue leader(Client client) throws Exception {
    return client.getKVClient().get(LEADER).get().getKvs().get(0);
  }

  private static void await(Semaphore event) throws InterruptedException {
    assertThat(event.tryAcquire(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
  }

  private static void until(Callable<Boolean> condition) throws Exception {
    for (long startNs = System.nanoTime(); ; Thread.sleep(100)) {
      boolean late = System.nanoTime() - startNs > PATIENCE.toNanos();
      try {
        if (condition.call()) {
          return;
        }
      } catch (IOException e) {
        if (late) {
          throw e;
        }
      }
      assertThat(late).as("gave up waiting").isFalse();
    }
  }
}
