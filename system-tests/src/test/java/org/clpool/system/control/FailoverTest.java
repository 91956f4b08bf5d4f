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

/** Brokers on a real etcd. */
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

    // The member that both brokers ask first stays connected, and says nothing.
    members.get(0).signal("STOP");
    brokers.get(0).kill();
    long killedAtNs = System.nanoTime();
    brokers.get(1).process().awaitOutput("node n is up");
    System.out.printf("failover took %.1f s%n", (System.nanoTime() - killedAtNs) / 1e9);
    exclusive("sh", "-c", "echo up; cat").start().awaitOutput("up");
    assertThat(exclusive("true").run().err()).contains("2 held exclusively");

    members.get(0).signal("KILL").await();
    holder.closeInput().await().succeeded();
    Await.until("the device is granted again", () -> exclusive("true").run().status() == 0);
  }

  @Test
  void aBrokerAndEtcdCheckEachOthersCertificates() {
    for (String name : List.of("ca", "stranger")) {
      certificate(name).run().succeeded();
    }
    for (String name : List.of("member", "broker")) {
      certificate(name)
          .args("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
          .args("-addext", "basicConstraints=CA:FALSE")
          .args("-addext", "extendedKeyUsage=serverAuth,clientAuth")
          .run()
          .succeeded();
    }
    String url = "https://127.0.0.1:" + Lab.freePort();
    String peer = urls().get(0);
    lab.command("etcd", "--listen-client-urls", url, "--advertise-client-urls", url)
        .args("--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer)
        .args("--initial-cluster", "default=" + peer, "--client-cert-auth")
        .args("--cert-file", "member.pem", "--key-file", "member.key")
        .args("--trusted-ca-file", "ca.pem")
        .start()
        .awaitOutput("ready to serve client requests");

    Child trusted = secured(url, "ca", "broker");
    Child wrongAuthority = secured(url, "stranger", "broker");
    Child wrongName = secured(url.replace("127.0.0.1", "localhost"), "ca", "broker");
    Child unknown = secured(url, "ca", "stranger");

    trusted.awaitOutput("this broker leads");
    wrongAuthority.awaitOutput("unable to find valid certification path");
    wrongName.awaitOutput("No name matching localhost");
    // How the member's refusal reads depends on how far the handshake had come.
    assertThat(unknown.awaitOutput("waiting for etcd").err()).doesNotContain("standing by");
  }

  private Command certificate(String name) {
    return lab.command("openssl", "req", "-x509", "-noenc", "-subj", "/CN=" + name)
        .args("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
        .args("-keyout", name + ".key", "-out", name + ".pem");
  }

  private Child secured(String url, String authority, String own) {
    return lab.broker()
        .args("--etcd", url, "--etcd-ca", authority + ".pem")
        .args("--etcd-cert", own + ".pem", "--etcd-key", own + ".key")
        .launch()
        .process();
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
