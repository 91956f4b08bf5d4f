package org.clpool.system.control;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Three etcd members and two brokers. */
class FailoverTest {
  @RegisterExtension final Lab lab = new Lab();
  private final List<Server> brokers = new ArrayList<>();

  @Test
  void theOtherBrokerTakesOverAndGrantsNoDeviceTwice() {
    List<String> clients = urls();
    List<String> peers = urls();
    String cluster =
        IntStream.range(0, 3)
            .mapToObj(i -> "m" + i + "=" + peers.get(i))
            .collect(Collectors.joining(","));
    List<Child> members = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      members.add(
          lab.command("etcd", "--name", "m" + i, "--initial-cluster", cluster)
              .args(
                  "--listen-peer-urls", peers.get(i), "--initial-advertise-peer-urls", peers.get(i))
              .args(
                  "--listen-client-urls", clients.get(i), "--advertise-client-urls", clients.get(i))
              .start());
    }
    for (String state : List.of("this broker leads", "standing by")) {
      Server broker = lab.broker().args("--etcd", String.join(",", clients)).start();
      broker.process().awaitOutput(state);
      brokers.add(broker);
    }
    clpool("agent", "agent", "--name", "n", "--listen", "127.0.0.1:0", "--state-dir", "n")
        .env("POCL_DEVICES", "pthread pthread")
        .start();
    Child holder = exclusive("--wait", "1m", "sh", "-c", "echo up; cat").start().awaitOutput("up");

    brokers.get(0).kill();
    long killedAtNs = System.nanoTime();
    brokers.get(1).process().awaitOutput("node n is up");
    System.out.printf("failover took %.1f s%n", (System.nanoTime() - killedAtNs) / 1e9);
    exclusive("sh", "-c", "echo up; cat").start().awaitOutput("up");
    assertThat(exclusive("true").run().err()).contains("2 held exclusively");

    // One member may fail too.
    members.get(0).signal("KILL").await();
    holder.closeInput().await().succeeded();
    Await.until("the device is granted again", () -> exclusive("true").run().status() == 0);
  }

  private Command exclusive(Object... words) {
    return clpool("client", "run", "--exclusive", "--devices", 1).args(words);
  }

  /** With the tokens that the second broker wrote, which must be the first one's too. */
  private Command clpool(String role, Object... words) {
    return lab.clpool(words)
        .env("CLPOOL_BROKER", brokers.get(0).address() + "," + brokers.get(1).address())
        .env("CLPOOL_TOKEN_FILE", brokers.get(1).tokenFile(role));
  }

  private static List<String> urls() {
    return IntStream.range(0, 3).mapToObj(i -> "http://127.0.0.1:" + Lab.freePort()).toList();
  }
}
