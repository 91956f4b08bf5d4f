package org.clpool.system.node;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.clpool.system.api.Programs;
import org.clpool.system.api.StrictCard;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Network;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.clpool.system.node.SoakJudge.Kind;
import org.clpool.system.node.SoakJudge.Verdict;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Self-checking clients under random faults. scripts/soak runs it, and says what must hold. */
@SuppressWarnings("NullAway.Init") // startPool sets the fields, first in the test.
final class SoakLong {
  private static final int SECONDS = Integer.getInteger("clpool.soak.seconds", 600);
  private static final int CLIENTS = Integer.getInteger("clpool.soak.clients", 16);
  private static final long SEED = Long.getLong("clpool.soak.seed", 1);
  private static final Duration HANG = Duration.ofMinutes(4);

  /** Each tenant, with its claim on the devices' time. */
  private static final Map<String, List<String>> TENANTS =
      new TreeMap<>(
          Map.of(
              "default", List.of("--weight", "1"),
              "heavy", List.of("--weight", "3", "--sessions", "1000"),
              "meek", List.of("--priority", "low")));

  /** About six programs fill it. */
  private static final int CARD_MIB = 32;

  /** An agent may keep more spares, with two descriptors each, and a JVM opens some lazily. */
  private static final int DESCRIPTOR_SLACK = 2 + 4 * TENANTS.size();

  /** What a JVM's compiled code and grown heap may add, which it does not give back. */
  private static final long MEMORY_SLACK_KIB = 96 << 10;

  private record Client(
      Child process, String host, Instant started, CompletableFuture<Instant> ended) {}

  private record Footprint(long descriptors, long residentKib, int processes) {}

  @RegisterExtension final Lab lab = new Lab();
  private final Random random = new Random(SEED);
  private final SoakJudge judge = new SoakJudge();
  private final Map<String, Network.Host> hosts = new TreeMap<>();
  private final Set<Client> killed = new HashSet<>();
  private final List<Client> clients = new ArrayList<>();
  private final Map<String, Integer> tally = new TreeMap<>();

  /** Faults are dealt and not drawn, so that no kind is left out. */
  private final List<Integer> deck = new ArrayList<>();

  private final List<String> tokens = new ArrayList<>();
  private Pool pool;
  private Path program;

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void noWrongByteNoHangAndNoLeak() throws InterruptedException {
    startPool();
    // One program first, so that the servers have loaded what they need.
    startClient(1).process().await().succeeded();
    awaitRest();
    Map<Server, Footprint> before = footprints();

    Instant end = Instant.now().plusSeconds(SECONDS);
    while (Instant.now().isBefore(end)) {
      reap();
      while (clients.size() < CLIENTS) {
        clients.add(startClient(5 + random.nextInt(40)));
      }
      Thread.sleep(1000 + random.nextInt(4000));
      injectFault();
    }
    while (!clients.isEmpty()) {
      Thread.sleep(500);
      reap();
    }

    awaitRest();
    Map<Server, Footprint> after = footprints();
    System.out.println("seed " + SEED + ": " + tally);
    before.forEach((server, start) -> compare(server, start, after.getOrDefault(server, start)));
    assertThat(tally).containsKey(Verdict.MATCHED_THE_MODEL.name());
    requireContentionAndSwapping();
  }

  private void startPool() {
    program = Programs.get(lab, "random-model");
    Network network = lab.network();
    Network.Host control = network.host();
    hosts.put(SoakJudge.CONTROL, control);
    pool = new Pool(lab, lab.broker(control).start());
    for (int i = 1; i <= 2; i++) {
      hosts.put(SoakJudge.guest(i), network.host());
      node("cpu" + i, network)
          .env(i == 1 ? "CLPOOL_SLICING" : "CLPOOL_SWAPPING", "always")
          .launch();
      StrictCard.in(lab, node("card" + i, network))
          .env("POCL_STRICT_MEMORY_MIB", CARD_MIB)
          .env("POCL_STRICT_CONTEXT_MIB", 1)
          .launch();
    }
    TENANTS.forEach(
        (tenant, claim) -> {
          pool.admin("tenant", "set", tenant).args(claim.toArray()).run().succeeded();
          tokens.add(pool.tokenOf(tenant));
        });
    pool.agents().forEach(Server::awaitReady);
  }

  private Server node(String name, Network network) {
    hosts.put(name, network.host());
    return pool.agent(name, host(name))
        .spares(name.endsWith("1") ? 1 : 0)
        .env("CLPOOL_JAVA_OPTS", "");
  }

  /** Else the soak would have passed without what it is there for. */
  private void requireContentionAndSwapping() {
    String usage = pool.admin("usage", "--json").run().succeeded().out();
    JsonArray tenants = JsonParser.parseString(usage).getAsJsonObject().getAsJsonArray("tenants");
    System.out.println(tenants);
    for (String figure : List.of("waiting_seconds", "swapped_in_bytes")) {
      assertThat(tenants)
          .as(figure)
          .anyMatch(t -> t.getAsJsonObject().get(figure).getAsDouble() > 0);
    }
  }

  private Client startClient(int seconds) {
    String host = SoakJudge.guest(1 + random.nextInt(2));
    Instant started = Instant.now();
    Child process =
        pool.guestOf(pick(tokens), program, "--seed", random.nextInt(1 << 30), "--seconds", seconds)
            .args("--largest", 4000)
            .env("CLPOOL_DEVICE_TYPE", random.nextBoolean() ? "gpu" : "all")
            .env("CLPOOL_DEVICES", 1 + random.nextInt(2))
            .env("CLPOOL_WAIT", "30s")
            .on(host(host))
            .start()
            .closeInput();
    CompletableFuture<Instant> ended =
        ProcessHandle.of(process.pid())
            .map(handle -> handle.onExit().thenApply(unused -> Instant.now()))
            .orElse(CompletableFuture.completedFuture(Instant.now()));
    return new Client(process, host, started, ended);
  }

  private Network.Host host(String name) {
    return requireNonNull(hosts.get(name));
  }

  private void injectFault() throws InterruptedException {
    Instant began = Instant.now();
    String name = pick(List.copyOf(hosts.keySet()));
    if (deck.isEmpty()) {
      IntStream.range(0, 15).forEach(deck::add);
      Collections.shuffle(deck, random);
    }
    switch (deck.remove(0)) {
      case 0, 1, 2 -> {
        host(name).shell("ss -Kt state established >/dev/null 2>&1 || true");
        injected(Kind.RESET, name, began);
      }
      case 3, 4 -> {
        host(name).unplug();
        Thread.sleep(500 + random.nextInt(12_000));
        host(name).plug();
        injected(Kind.CUT, name, began);
      }
      case 5, 6 -> killWorker();
      case 7, 8 -> killClient();
      case 9 -> killBroker();
      case 10, 11, 12 -> moveJobs();
      case 13 -> drain(pick(pool.agents()));
      default -> restart(pick(pool.agents()));
    }
  }

  private void killWorker() {
    Instant began = Instant.now();
    Server agent = pick(pool.agents());
    List<ProcessHandle> workers = Processes.workers(agent.process());
    if (!workers.isEmpty() && pick(workers).destroyForcibly()) {
      injected(Kind.WORKER_KILLED, agent.name(), began);
    }
  }

  private void killClient() {
    Client victim = pick(clients);
    killed.add(victim);
    ProcessHandle.of(victim.process().pid())
        .filter(p -> victim.process().isAlive())
        .ifPresent(ProcessHandle::destroyForcibly);
  }

  private void killBroker() {
    Instant began = Instant.now();
    pool.broker().kill();
    pool.broker().start();
    injected(Kind.BROKER_KILLED, SoakJudge.CONTROL, began);
  }

  /** A move may fail, as long as its program is none the worse. */
  private void moveJobs() throws InterruptedException {
    List<JsonElement> jobs = new ArrayList<>(pool.status().getAsJsonArray("jobs").asList());
    Collections.shuffle(jobs, random);
    List<Child> orders =
        jobs.stream()
            .limit(3)
            .map(job -> pool.admin("move", job.getAsJsonObject().get("id").getAsString()))
            .map(order -> order.timeout(HANG).start())
            .toList();
    killMeanwhile();
    for (Child order : orders) {
      Result result = order.await();
      // Without ids and numbers, so that like causes are counted together.
      String cause = result.err().strip().replaceAll("[0-9a-f]*[0-9][0-9a-f]*", "N");
      count(result.status() == 0 ? "move" : "move that failed (" + cause + ")");
    }
  }

  private void drain(Server agent) throws InterruptedException {
    Instant began = Instant.now();
    Child order = pool.admin("node", "drain", agent.name()).timeout(HANG).start();
    killMeanwhile();
    order.await();
    Await.until(
        "the node is undrained",
        () -> pool.admin("node", "undrain", agent.name()).run().status() == 0);
    injected(Kind.DRAINED, agent.name(), began);
  }

  private void restart(Server agent) throws InterruptedException {
    Instant began = Instant.now();
    Child stopping = agent.process().signal("TERM");
    killMeanwhile();
    stopping.await().succeeded();
    agent.start();
    injected(Kind.RESTARTED, agent.name(), began);
  }

  private void killMeanwhile() throws InterruptedException {
    Thread.sleep(1000 + random.nextInt(5000));
    switch (random.nextInt(6)) {
      case 0, 1, 2 -> killWorker();
      case 3 -> killClient();
      case 4 -> killBroker();
      default -> {}
    }
  }

  private void injected(Kind kind, String host, Instant began) {
    count("fault " + kind);
    judge.injected(new SoakJudge.Fault(kind, host, began, Instant.now()));
  }

  private void reap() {
    List<Client> done =
        clients.stream()
            .filter(client -> client.ended().isDone())
            .sorted(Comparator.comparing((Client client) -> client.ended().join()))
            .toList();
    clients.removeAll(done);
    for (Client client : done) {
      SoakJudge.Run run =
          new SoakJudge.Run(
              client.host(),
              client.started(),
              client.ended().join(),
              killed.remove(client),
              client.process().await());
      count(judge.judge(run).name());
    }
    for (Client client : clients) {
      assertThat(Instant.now())
          .as("hangs: %s", client.process())
          .isBefore(client.started().plus(HANG));
    }
  }

  private void awaitRest() {
    Await.until("no job is left", () -> pool.status().getAsJsonArray("jobs").isEmpty());
    for (Server agent : pool.agents()) {
      // Up to two spares for each tenant, each with its launcher.
      int most = 4 * TENANTS.size();
      agent
          .process()
          .awaitThat("only spares are left", () -> agent.process().descendants().size() <= most);
    }
  }

  private Map<Server, Footprint> footprints() {
    Map<Server, Footprint> all = new LinkedHashMap<>();
    List<Server> servers = new ArrayList<>(pool.agents());
    servers.add(pool.broker());
    for (Server server : servers) {
      long pid = server.process().pid();
      int processes = server.process().descendants().size();
      all.put(
          server,
          new Footprint(Processes.descriptors(pid), Processes.status(pid, "VmRSS"), processes));
    }
    return all;
  }

  private static void compare(Server server, Footprint start, Footprint end) {
    System.out.println(server.name() + ": from " + start + " to " + end);
    assertThat(end.descriptors()).isLessThanOrEqualTo(start.descriptors() + DESCRIPTOR_SLACK);
    assertThat(end.residentKib()).isLessThanOrEqualTo(start.residentKib() + MEMORY_SLACK_KIB);
  }

  private <T> T pick(List<T> from) {
    return from.get(random.nextInt(from.size()));
  }

  private void count(String what) {
    tally.merge(what, 1, Integer::sum);
  }
}
