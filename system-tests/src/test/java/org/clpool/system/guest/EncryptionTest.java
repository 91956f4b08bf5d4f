package org.clpool.system.guest;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Network;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What crosses the network, as relays on a host between a guest and the pool record it. */
@SuppressWarnings("NullAway.Init") // startPool sets the fields, first in each test.
class EncryptionTest {
  /** From squares.c: the start of its buffer, and a part of its kernel. */
  private static final String[] PROGRAM_BYTES = {"the program's own data", "kernel void square"};

  @RegisterExtension final Lab lab = new Lab();

  private Pool pool;
  private Network.Host middle;
  private Network.Host guestHost;
  private Path squares;
  private String[] token;

  @Test
  void byDefaultNothingCrossesInClear() throws IOException {
    startPool();

    assertThat(guest().run().succeeded().out()).contains("right at exit");
    assertThat(recorded("data")).hasSizeGreaterThan(1 << 20);
    assertThat(recorded("data").contains(PROGRAM_BYTES[0])).isFalse();
    assertThat(recorded("data").contains(PROGRAM_BYTES[1])).isFalse();

    Result otherPool = guestWith(token[2], "0".repeat(64)).run();
    assertThat(otherPool.out()).contains("no device");
    assertThat(otherPool.err()).hasLineCount(1).contains("not from the authority");
    assertNoTokenCrossed();
  }

  @Test
  void plainDataLinksKeepAuthentication() throws IOException {
    startPool("--unencrypted-data-links");

    assertThat(guest().run().succeeded().out()).contains("right at exit");
    assertThat(recorded("data").contains(PROGRAM_BYTES[0])).isTrue();
    assertThat(recorded("data").contains(PROGRAM_BYTES[1])).isTrue();

    Result wrongSecret = guestWith("0".repeat(token[2].length()), token[3]).run();
    assertThat(wrongSecret.out()).contains("no device");
    assertThat(wrongSecret.err()).hasLineCount(1).contains("token");

    Result insisting = guest().env("CLPOOL_TLS", "always").run();
    assertThat(insisting.status()).isEqualTo(1);
    assertThat(insisting.err()).contains("turned encryption of the data links off");
    assertNoTokenCrossed();
  }

  private void startPool(Object... brokerOptions) throws IOException {
    Network network = lab.network();
    Network.Host servers = network.host();
    middle = network.host();
    guestHost = network.host();
    guestHost.separateFrom(servers);
    pool = new Pool(lab, lab.broker(servers).args(brokerOptions).start());
    Server agent = pool.agent("node1", servers);
    agent.args("--advertise", middle.address() + ":" + agent.port()).launch();
    relay("control", pool.broker());
    relay("data", agent);
    squares = lab.compile("system-tests/src/test/guests/squares.c");
    token = Files.readString(pool.broker().tokenFile("client")).strip().split("\\.", -1);
    agent.awaitReady();
  }

  private void relay(String name, Server server) {
    var relay =
        lab.command("socat", "-d", "-d", "-r", name + ".up", "-R", name + ".down")
            .args("TCP-LISTEN:" + server.port() + ",fork", "TCP:" + server.address())
            .on(middle)
            .start();
    relay.awaitThat("the relay listens", () -> relay.err().contains("listening on"));
  }

  private Command guest() {
    return pool.guest(squares)
        .env("CLPOOL_BROKER", middle.address() + ":" + pool.broker().port())
        .on(guestHost);
  }

  private Command guestWith(String secret, String fingerprint) {
    return guest()
        .unset("CLPOOL_TOKEN_FILE")
        .env("CLPOOL_TOKEN", String.join(".", token[0], token[1], secret, fingerprint));
  }

  private String recorded(String name) throws IOException {
    return Files.readString(lab.directory().resolve(name + ".up"), ISO_8859_1)
        + Files.readString(lab.directory().resolve(name + ".down"), ISO_8859_1);
  }

  private void assertNoTokenCrossed() throws IOException {
    assertThat(recorded("control")).isNotEmpty();
    String all = recorded("control") + recorded("data");
    String rawSecret = new String(HexFormat.of().parseHex(token[2]), ISO_8859_1);
    assertThat(all.contains(token[2]) || all.contains(rawSecret))
        .as("the secret crossed")
        .isFalse();
  }
}
