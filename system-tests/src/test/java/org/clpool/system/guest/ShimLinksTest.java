package org.clpool.system.guest;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.clpool.system.fixture.Await;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** How a guest reaches a pool on its own host, and what it and the doctor say when it cannot. */
class ShimLinksTest {
  @RegisterExtension static final Lab lab = new Lab();

  private static Path sockets;
  private static Pool pool;
  private static Server agent;
  private static Path squares;
  private static String token;

  @BeforeAll
  static void startPool() throws IOException {
    sockets = lab.directory().resolve("sockets");
    pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    agent = pool.agent("node1").args("--socket-dir", sockets).start();
    squares = lab.compile("system-tests/src/test/guests/squares.c");
    token = Files.readString(pool.broker().tokenFile("client"), ISO_8859_1).strip();
    // A broker's first TLS handshake is slow, and on a loaded machine outlasts a shim's patience.
    Command listing = pool.guest("clinfo", "-l").env("CLPOOL_TLS", "always");
    Await.until("the broker serves TLS", () -> listing.run().out().contains("Device #0"));
  }

  @Test
  void takesTheUnixSocketAndLoadsNoOpenSsl() throws IOException {
    Child guest = pool.guest(squares).env("CLPOOL_LOG", "debug").start().awaitOutput("at first");

    assertThat(Files.readString(Path.of("/proc/" + guest.pid() + "/maps")))
        .contains("libclpool_icd")
        .doesNotContain("libssl");
    assertThat(guest.closeInput().await().succeeded().err()).contains("node1 at unix:" + sockets);
  }

  @Test
  void encryptsLoopbackOnRequest() {
    Result result =
        pool.guest(squares)
            .env("CLPOOL_TRANSPORT", "tcp")
            .env("CLPOOL_TLS", "always")
            .env("CLPOOL_LOG", "debug")
            .run()
            .succeeded();

    assertThat(result.err()).contains(agent.address() + " with TLS");
    assertThat(result.out()).contains("right at exit");
  }

  @Test
  void readsAFileSavedOnWindows() {
    String text = "\ufeffexport clpool_broker = \"localhost:%d\"\r\nCLPOOL_TOKEN='%s'\r\n";
    lab.write("ann/.config/clpool/clpool.conf", text.formatted(pool.broker().port(), token));

    Result result =
        lab.command("clinfo", "-l").withShim().env("HOME", lab.directory().resolve("ann")).run();

    assertThat(result.out()).contains("Device #0");
    assertThat(result.err()).isEmpty();
  }

  @Test
  void withNoBrokerSaysNothing() {
    Result result = lab.command(squares).withShim().run();

    assertThat(result.out()).contains("no platform");
    assertThat(result.err()).isEmpty();
  }

  @Test
  void aWrongTokenGivesOneLine() {
    assertNoDevice(withToken(pool.guest(squares), changed(2)), "token");
  }

  @Test
  void aWrongAuthorityGivesOneLine() {
    assertNoDevice(
        withToken(pool.guest(squares), changed(3)).env("CLPOOL_TLS", "always"),
        "not from the authority that the token names");
  }

  @Test
  void anAgentsPortGivesOneLine() {
    assertNoDevice(pool.guest(squares).env("CLPOOL_BROKER", agent.address()), "check the port");
  }

  @Test
  void brokersThatAreSilentOrDownGiveOneLine() {
    String brokers = pool.broker().address() + ",127.0.0.1:" + Lab.freePort();
    pool.broker().process().signal("STOP");
    try {
      assertNoDevice(pool.guest(squares).env("CLPOOL_BROKER", brokers), "no answer in time");
    } finally {
      pool.broker().process().signal("CONT");
    }
  }

  @Test
  void theDoctorPassesASoundPool() {
    assertThat(withToken(pool.client("doctor"), token).run().succeeded().out())
        .contains("ok    drivers", "ok    token", "reached node node1", "from 1 of 1 device")
        .doesNotContain(token);
  }

  @Test
  void theDoctorNamesEachFault() {
    assertDiagnosis(withToken(pool.client("doctor"), changed(2)), "FAIL  token");
    assertDiagnosis(
        pool.client("doctor", "--broker", "127.0.0.1:" + Lab.freePort()),
        "FAIL  broker .*clpool broker");
    assertDiagnosis(pool.client("doctor").env("CLPOOL_WAIT", "30"), "FAIL  settings .*give a unit");
    assertDiagnosis(
        pool.client("doctor").env("CLPOOL_MIN_MEMORY", "900T"), "FAIL  transport  no devices: ");
    Path broken = lab.write("broken/gone.icd", "/gone/driver.so\n");
    assertDiagnosis(
        lab.clpool("doctor").env("OCL_ICD_VENDORS", broken.resolveSibling("")),
        "(?s)/gone/driver.so, which is missing.*FAIL  drivers .*pocl-opencl-icd");
  }

  private static void assertDiagnosis(Command doctor, String pattern) {
    Result result = doctor.run();
    assertThat(result.out()).containsPattern(pattern);
    assertThat(result.status()).isEqualTo(1);
  }

  private static void assertNoDevice(Command guest, String cause) {
    Result result = guest.run();
    assertThat(result.out()).contains("no device");
    assertThat(result.err()).hasLineCount(1).contains(cause).doesNotContain("clpool1.");
  }

  private static Command withToken(Command command, String text) {
    return command.unset("CLPOOL_TOKEN_FILE").env("CLPOOL_TOKEN", text);
  }

  /** The client token with zeros for its secret (2) or its authority's fingerprint (3). */
  private static String changed(int part) {
    String[] parts = token.split("\\.", -1);
    parts[part] = "0".repeat(parts[part].length());
    return String.join(".", parts);
  }
}
