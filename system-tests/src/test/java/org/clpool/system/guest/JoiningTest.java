package org.clpool.system.guest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Result;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The lines of `clpool invite`, on machines that can change nothing but an /etc of their own. */
class JoiningTest {
  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;
  private static Path sockets;

  private Path settings;
  private Path vendors;

  @BeforeAll
  static void startANodeWithTwoDevices() {
    assumeTrue(lab.command("bwrap", "--ro-bind", "/", "/", "true").run().status() == 0, "bwrap");
    sockets = lab.newDirectory("sockets");
    pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    pool.agent("node1")
        .env("POCL_DEVICES", "pthread pthread")
        .args("--socket-dir", sockets)
        .start();
  }

  @BeforeEach
  void makeAMachine() {
    settings = lab.newDirectory("settings");
    vendors = lab.newDirectory("vendors");
  }

  @Test
  void aGuestJoinsOnceAndThenLooksLikeAMachineWithOneCard() throws IOException {
    List<String> line = invite("guest", "web");
    String old = "# Mine.\r\nexport clpool_broker = old\r\nCLPOOL_SPIN=0";
    Files.writeString(settings.resolve("clpool.conf"), old);
    assertFailsCleanly(line, "does not find clpool's driver", "the line still works");
    Files.writeString(vendors.resolve("clpool.icd"), Project.shim() + "\n");

    Result joined = machine(line).run().succeeded();

    assertThat(joined.out()).contains("A kernel ran on node node1", "as tenant web");
    assertThat(settings.resolve("clpool.conf"))
        .hasContent(
            """
            # Mine.
            CLPOOL_SPIN=0
            CLPOOL_BROKER=%s
            CLPOOL_TOKEN_FILE=guest.token
            CLPOOL_DEVICES=1
            """
                .formatted(pool.broker().address()));
    machine(List.of("ffmpeg", "-v", "error", "-init_hw_device", "opencl"))
        .args("-f", "lavfi", "-i", "nullsrc=d=0.04", "-f", "null", "-")
        .run()
        .succeeded();
    assertFailsCleanly(line, "already used", "clpool invite guest web");

    Path token = settings.resolve("guest.token");
    String first = Files.readString(token);
    Set<PosixFilePermission> narrow = PosixFilePermissions.fromString("rw-r-----");
    Files.setPosixFilePermissions(token, narrow);
    Files.writeString(settings.resolve("clpool.conf"), "CLPOOL_NODE=gone\n");
    assertThat(joined.out()).doesNotContain("earlier token");
    assertThat(machine(invite("guest", "web")).run().succeeded().out())
        .contains("`clpool token revoke " + first.split("\\.", -1)[1] + "`");
    assertThat(token).content().isNotEqualTo(first);
    assertThat(Files.getPosixFilePermissions(token)).isEqualTo(narrow);
    assertThat(settings.resolve("clpool.conf")).content().doesNotContain("CLPOOL_NODE");
  }

  @Test
  void settingsBehindALinkStayThere() throws IOException {
    Path kept = Files.writeString(settings.resolve("kept.conf"), "CLPOOL_SPIN=0\n");
    Path link = Files.createSymbolicLink(settings.resolve("clpool.conf"), kept.getFileName());
    Files.writeString(vendors.resolve("clpool.icd"), Project.shim() + "\n");

    machine(invite("guest", "linked")).run().succeeded();

    assertThat(link).isSymbolicLink();
    assertThat(kept).content().contains("CLPOOL_SPIN=0", "CLPOOL_TOKEN_FILE=guest.token");
  }

  @Test
  void aGuestThatReachesNoNodeIsNotSetUp() throws IOException {
    Files.writeString(vendors.resolve("clpool.icd"), Project.shim() + "\n");
    // The broker's socket alone, under another directory, and no network.
    Path mount = lab.newDirectory("mount");
    Files.createLink(mount.resolve("broker.sock"), sockets.resolve("broker.sock"));
    List<String> line = invite("guest", "cut", "--address", "unix:" + mount + "/broker.sock");

    Result result = machine(line, "--unshare-net", "--tmpfs", sockets).run();

    assertThat(result.status()).isEqualTo(1);
    assertThat(result.err()).hasLineCount(1).contains("node1", "the line still works");
    assertThat(settings).isEmptyDirectory();
  }

  @Test
  void eachFaultOfALineGivesOneMessageThatNamesTheMend() throws IOException {
    List<String> guest = invite("guest", "db");
    String secret = guest.get(1);
    String broker = pool.broker().address();
    String expired = invite("guest", "db", "--expires", "1ms").get(1);

    assertFailsCleanly(with(guest, expired, broker), "expired", "clpool invite guest db");
    assertFailsCleanly(with(guest, mistyped(secret, 30), broker), "mistyped", "Copy the whole");
    assertFailsCleanly(with(guest, mistyped(secret, 100), broker), "mistyped", "Copy the whole");
    assertFailsCleanly(with(guest, secret.substring(0, 90), broker), "cut short", "Copy the whole");
    String nobody = "127.0.0.1:" + Lab.freePort();
    assertFailsCleanly(with(guest, secret, nobody), "no broker serves at " + nobody, "Check that");

    List<String> node = invite("node", "--address", nobody, "--address", broker);
    assertFailsCleanly(with(guest, node.get(2), broker), "for a node", "clpool join");
    assertFailsCleanly(node, "no OpenCL device", "install the vendor's OpenCL driver");
    assertFailsCleanly(with(node, expired, broker), "expired", "clpool invite");
    assertFailsCleanly(with(node, node.get(2), nobody), "no broker serves at " + nobody, "Check");
  }

  @Test
  void noLineIsMadeWithAWildcardAddress() {
    assertThat(pool.admin("invite", "node", "--address", "0.0.0.0:7470").run().err())
        .contains("wildcard");
  }

  private static List<String> invite(Object... words) {
    String line = pool.admin("invite").args(words).run().succeeded().out();
    assertThat(line).hasLineCount(1);
    return List.of(line.strip().split(" ", -1));
  }

  /** The line's command, with another invitation and address. */
  private static List<String> with(List<String> line, String secret, String broker) {
    List<String> changed = new ArrayList<>(line.subList(0, line.get(0).equals("clpool") ? 2 : 1));
    changed.addAll(List.of(secret, broker));
    return changed;
  }

  private static String mistyped(String secret, int at) {
    return secret.substring(0, at) + (secret.charAt(at) == '0' ? 1 : 0) + secret.substring(at + 1);
  }

  private void assertFailsCleanly(List<String> line, String... words) {
    Command contents = lab.command("grep", "-r", "", settings);
    String before = contents.run().out();

    Result result = machine(line).run();

    assertThat(result.status()).as(result.toString()).isEqualTo(1);
    assertThat(result.err()).hasLineCount(1).contains(words).doesNotContain("clpool1.");
    assertThat(contents.run().out()).isEqualTo(before);
  }

  private Command machine(List<String> line, Object... moreOptions) {
    Path programs = Project.shim().resolveSibling("");
    return lab.command(line.toArray())
        .unset("OCL_ICD_VENDORS")
        .env("PATH", programs + ":" + Project.root() + "/bin:" + System.getenv("PATH"))
        .under(moreOptions)
        .under("--bind", settings, "/etc/clpool", "--ro-bind", vendors, "/etc/OpenCL/vendors")
        .under(keptOfEtc())
        .under("--dev", "/dev", "--tmpfs", "/run", "--tmpfs", "/etc", "--unshare-user", "--uid", 0)
        .under("bwrap", "--ro-bind", "/", "/", "--bind", "/tmp", "/tmp");
  }

  /** What Java and FFmpeg need of it. */
  private static Object[] keptOfEtc() {
    List<Object> options = new ArrayList<>();
    for (String name : Objects.requireNonNull(new File("/etc").list())) {
      if (name.matches("alternatives|ld\\.so\\.cache|java.*")) {
        options.addAll(List.of("--ro-bind", "/etc/" + name, "/etc/" + name));
      }
    }
    return options.toArray();
  }
}
