package org.clpool.system.guest;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Real containers and a real virtual machine, set up with the client package and the lines that
 * {@code clpool guest} prints. scripts/test-guests runs it, as root.
 */
class GuestsLong {
  private static final Path TOOLS = Project.root().resolve("system-tests/src/test/guests");
  private static final int FIRST_GUEST_ID = 100_000;

  @RegisterExtension final Lab lab = new Lab();

  private Path sockets;
  private Pool pool;
  private Server agent;
  private Path squares;

  @BeforeEach
  void startPool() {
    sockets = lab.directory().resolve("sockets");
    pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    agent = pool.agent("node1").args("--socket-dir", sockets).start();
    lab.command("cp", property("clpool.client.package"), ".").run().succeeded();
    squares = lab.compile("system-tests/src/test/guests/squares.c");
  }

  @Test
  void twoContainersComputeOnOneDeviceAtOnce() {
    defineContainer("privileged", "lxc.net.0.type = none");
    Path root =
        defineContainer(
            "unprivileged",
            "lxc.net.0.type = empty\nlxc.idmap = u 0 %1$d 65536\nlxc.idmap = g 0 %1$d 65536"
                .formatted(FIRST_GUEST_ID));
    lab.command("chown", "-hR", FIRST_GUEST_ID + ":" + FIRST_GUEST_ID, root).run().succeeded();
    Path script =
        lab.write(
            "scenario",
            """
            exec 3<&0 </dev/null
            for name in privileged unprivileged; do
              lxc-start -n $name -o /dev/stderr
              bash -e $name.host
              cat $name.guest | lxc-attach -n $name --clear-env -- sh -e | cat
            done
            for name in privileged unprivileged; do
              cat <&3 | lxc-attach -n $name --clear-env -- sh -c 'cat /proc/self/uid_map; guest' 2>&1 |
                sed -u "s/^ */($name) /" &
            done
            wait
            """);

    Child host =
        lab.command(TOOLS.resolve("lxc-host"), lab.directory().resolve("lxc"), script).start();
    host.awaitOutput("(privileged) right at first").awaitOutput("(unprivileged) right at first");
    List<JsonElement> jobs = pool.status().getAsJsonArray("jobs").asList();
    assertThat(jobs.stream().map(JsonElement::toString).filter(job -> job.contains("\"guest\"")))
        .hasSize(2)
        .allSatisfy(job -> assertThat(job).contains("node1/0"));

    assertThat(host.closeInput().await().succeeded().out())
        .contains(
            "Platform #0: Portable Computing Language",
            "(privileged) right at exit",
            "(unprivileged) right at exit")
        .containsPattern("\\(unprivileged\\) 0 +" + FIRST_GUEST_ID)
        .doesNotContain("Platform #1");
  }

  @Test
  void aVirtualMachineBehindNatRunsAnExample() throws IOException {
    Path root = makeRoot("vm");
    int port = pool.broker().port();
    String setUp = recipe("vm", "root@guest", "--broker", "10.0.2.100:" + port).get(1);
    // What the recipe's scp lines do.
    Files.copy(property("clpool.client.package"), root.resolve("root/clpool-client.deb"));
    Files.copy(pool.broker().tokenFile("client"), root.resolve("root/client.token"));
    lab.write("vm/root/job", setUp + "CLPOOL_LOG=debug scan --packets 2000\nguest </dev/null\n");

    String console =
        lab.command(
                TOOLS.resolve("boot-vm"), property("clpool.guest.kernel"), root, port, agent.port())
            .run()
            .succeeded()
            .out();

    assertThat(console)
        .contains(
            "Platform #0: Portable Computing Language",
            "at 10.0.2.100:" + agent.port() + " with TLS")
        .contains("correct: ", "right at exit", "job ended with 0");
  }

  private Path defineContainer(String name, String moreConfig) {
    Path root = makeRoot("lxc/" + name + "/rootfs");
    lab.write(
        "lxc/" + name + "/config",
        """
        lxc.rootfs.path = dir:%s
        lxc.init.cmd = /bin/sleep 600
        lxc.signal.halt = SIGKILL
        lxc.autodev = 1
        lxc.console.path = none
        lxc.mount.auto = proc
        lxc.cgroup.relative = 1
        lxc.apparmor.profile = unchanged
        %s
        """
            .formatted(root, moreConfig));
    List<String> parts = recipe("lxc", name, "--socket-dir", sockets);
    lab.write(name + ".host", parts.get(0));
    lab.write(name + ".guest", parts.get(1));
    return root;
  }

  private Path makeRoot(String name) {
    Path root = lab.directory().resolve(name);
    lab.command(
            TOOLS.resolve("make-root"), root, "/usr/bin/clinfo", squares, Project.example("scan"))
        .run()
        .succeeded();
    return root;
  }

  /** The lines for the host, and those for the guest. */
  private List<String> recipe(Object... words) {
    String text =
        lab.clpool("guest", "--token-file", pool.broker().tokenFile("client"))
            .args(words)
            .run()
            .succeeded()
            .out();
    return List.of(text.split("(?=# In the guest)", -1));
  }

  private static Path property(String name) {
    return Path.of(Objects.requireNonNull(System.getProperty(name), "run scripts/test-guests"));
  }
}
