package org.clpool.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Each package, installed where the checkout cannot be seen, runs a program on a pool. */
class PackagesTest {
  /** Gives a mount namespace system directories of its own to change, and hides the checkout. */
  private static final String SCRATCH_SYSTEM =
      """
      mount -t tmpfs layers "$1"
      for directory in /etc /usr /var; do
        mkdir -p "$1/upper$directory" "$1/work$directory"
        mount -t overlay overlay "$directory" \\
          -o "lowerdir=$directory,upperdir=$1/upper$directory,workdir=$1/work$directory"
      done
      mount -t tmpfs run /run
      mount -t tmpfs hidden "$2"
      echo ready
      exec cat
      """;

  /** What the tarball brings for a host that lacks it. */
  private static final List<String> LIBRARIES =
      List.of("libOpenCL.so.1", "libgcc_s.so.1", "libseccomp.so.2", "libstdc++.so.6", "libz.so.1");

  /** Each part of `clpool check`, with few of the cases that BehaviourTest runs anyway. */
  private static final String SHORT_CHECK = "benchmark,random-model,fault,maps.,a_crashing_kernel";

  /**
   * A pool that is set up by hand, with a driver that tries to open the services' tokens, and that
   * `clpool init` then leaves as it is. At last its node joins again.
   */
  private static final String SERVICES =
      """
      cd /var/lib/clpool
      cp -a /run/test/state/. broker
      chown -R clpool: broker
      userdel clpool-broker
      find /etc/OpenCL/vendors -type f ! -name pocl.icd ! -name clpool.icd -delete
      install /run/test/snoop.so /usr/lib/
      echo /usr/lib/snoop.so >/etc/OpenCL/vendors/snoop.icd
      echo "CLPOOL_WORKER_TEST_FILES=$PWD/agent/agent.token:$PWD/broker/admin.token" \\
        >>/etc/default/clpool-agent
      printf '#!/bin/sh\\necho "modprobe as $(id -u): $*" >>/run/modprobe\\n' |
        install /dev/stdin /usr/local/bin/nvidia-modprobe

      systemctl start clpool-broker
      printf '# From the broker.\\r\\nCLPOOL_TOKEN=%s\\r\\n' "$(cat broker/agent.token)" |
        install -o clpool -m 600 /dev/stdin agent/agent.token
      systemctl start clpool-agent
      until grep -q 'joined the pool' /run/log; do
        systemctl -q is-active clpool-agent
        sleep 0.2
      done
      clpool run --broker unix:/run/clpool/broker.sock --token-file /run/test/state/client.token \\
        -- /run/test/scan
      stat -c '%U %n' /run/clpool/*
      cat /run/modprobe

      running() { cat /etc/default/clpool-*; systemctl show -p MainPID clpool-broker clpool-agent; }
      before=$(running)
      clpool init
      test "$(running)" = "$before"
      systemctl is-enabled clpool-broker clpool-agent

      systemctl stop clpool-agent
      clpool invite node --address 127.0.0.1 | sh >/run/joined
      grep "earlier token.* revoke $(cut -d . -f 2 broker/agent.token)" /run/joined
      """;

  @RegisterExtension static final Lab lab = new Lab();
  private static Path packages;
  private static Path scan;
  private static Path home;

  @BeforeAll
  static void makePackages() throws IOException {
    packages = lab.newDirectory("packages");
    lab.command(Project.root().resolve("packaging/assemble"), packages)
        .timeout(Duration.ofMinutes(10))
        .run()
        .succeeded();
    scan = Files.copy(Project.example("scan"), lab.directory().resolve("scan"));
    home = lab.newDirectory("with space");
    lab.command("tar", "-xf", file("*.tar.gz"), "--strip-components=1").in(home).run().succeeded();
  }

  @Test
  void tarballRunsFromAnyDirectoryThroughALink() throws IOException {
    Path link =
        Files.createSymbolicLink(lab.directory().resolve("link"), home.resolve("bin/clpool"));

    assertScans(
        lab.command(link, "run", "--local", "--", scan)
            .under("bwrap", "--dev-bind", "/", "/", "--tmpfs", Project.root()));
  }

  @Test
  @Tag("long")
  void tarballPassesItsCheckWhereThereIsNoJavaAndNoLoader() throws IOException {
    Path cache = Files.createDirectories(Project.root().resolve("system-tests/target/cache"));
    List<Object> bareHost = new ArrayList<>(List.of("bwrap", "--dev-bind", "/", "/"));
    bareHost.addAll(List.of("--tmpfs", Project.root(), "--bind", cache, cache));
    bareHost.addAll(List.of("--tmpfs", System.getProperty("java.home")));
    String java = "for d in /usr/lib/jvm /etc/java* /etc/ssl/certs/java; do test -d $d && echo $d;";
    output(lab.command("sh", "-c", java + " done; true"))
        .lines()
        .forEach(directory -> bareHost.addAll(List.of("--tmpfs", directory)));
    Path empty = lab.write("empty", "");
    for (String name : LIBRARIES) {
      Path library = Path.of(output(lab.command("cc", "-print-file-name=" + name)).strip());
      bareHost.addAll(List.of("--ro-bind", empty, library.toRealPath()));
    }
    assertThat(lab.command("java", "-version").under(bareHost.toArray()).run().status())
        .isNotZero();

    Command check = lab.command(home.resolve("bin/clpool"), "check").unset("JAVA_HOME");
    if (!Boolean.getBoolean("clpool.check.whole")) {
      check.args("--only", SHORT_CHECK);
    }
    Result result =
        check.under(bareHost.toArray()).timeout(Duration.ofMinutes(20)).run().succeeded();

    assertThat(result.out())
        .contains("Passed: the pool does no worse than the driver on 1 device.")
        .containsPattern("pool shm +\\d+ +0 +\\d+ us \\([\\d.]+x\\)")
        .containsPattern("pool tcp +\\d+ +0 +\\d+ us \\([\\d.]+x\\)");
    assertThat(result.err())
        .contains("ok     random-model", "ok     fault", "ok     process.a_crashing_kernel")
        .doesNotContain("cannot be preloaded");
  }

  @Test
  void tarballIsSmallAndHasItsLicences() throws IOException {
    assertThat(Files.size(file("*.tar.gz"))).isLessThan(60L << 20);
    assertThat(output(lab.command("find", home, "-lname", "/*", "-o", "-xtype", "l"))).isEmpty();
    assertThat(home.resolve("runtime/legal/java.base/LICENSE")).isNotEmptyFile();
    assertThat(home.resolve("licenses/libseccomp2")).isNotEmptyFile();
    assertThat(home.resolve("licenses/LGPL-2.1")).isNotEmptyFile();
    List<String> credited =
        Files.readAllLines(home.resolve("THIRD-PARTY")).stream()
            .filter(line -> line.matches("\\S+  +\\S.*"))
            .map(line -> line.substring(0, line.indexOf(' ')) + "-")
            .toList();
    assertThat(output(lab.command("ls", "-I", "clpool-*", home.resolve("lib"))).lines())
        .isNotEmpty()
        .allMatch(jar -> credited.stream().anyMatch(jar::startsWith), "is in THIRD-PARTY");
    assertThat(output(lab.command("ls", home.resolve("fallback"))).lines())
        .containsExactlyInAnyOrderElementsOf(LIBRARIES);
  }

  @Test
  void everyCommandHasAManualPageWithItsOptions() {
    Path pages = home.resolve("share/man/man1");
    assertThat(output(lab.command("zcat", pages.resolve("clpool.1.gz"))))
        .contains("clpool\\-init(1)")
        .doesNotContain("generate");
    assertThat(output(lab.command("zcat", pages.resolve("clpool-invite-guest.1.gz"))))
        .contains("\\-\\-expires=DURATION", "(default: 15m)");
  }

  @Test
  void tarballTakesJavaHomeUnlessThatIsTooOldAndLeavesTheHostItsLibraries() {
    // Stands for a Java, and shows whether the launcher has added libraries.
    Path java = lab.write("jdk/bin/java", "#!/bin/sh\necho \"theirs[$LD_LIBRARY_PATH]\"\n");
    assertThat(java.toFile().setExecutable(true)).isTrue();
    Command version =
        lab.command(home.resolve("bin/clpool"), "--version")
            .unset("LD_LIBRARY_PATH")
            .env("JAVA_HOME", lab.directory().resolve("jdk"));

    for (String release : List.of("17.0.2", "21")) {
      lab.write("jdk/release", "JAVA_VERSION=\"" + release + "\"\n");
      assertThat(output(version)).isEqualTo("theirs[]\n");
    }
    for (String release : List.of("1.8.0_402", "11.0.22")) {
      lab.write("jdk/release", "JAVA_VERSION=\"" + release + "\"\n");
      assertThat(output(version)).startsWith("clpool ");
    }
    assertThat(output(version.env("JAVA_HOME", "/absent"))).startsWith("clpool ");
  }

  @Test
  void clientPackageAloneServesAGuest() throws IOException {
    Child system = scratchSystem();
    Pool pool = lab.pool(1);
    in(system, "dpkg", "-i", file("clpool-client_*.deb")).run().succeeded();
    String settings =
        "CLPOOL_BROKER=%s\nCLPOOL_TOKEN_FILE=%s\n"
            .formatted(pool.broker().address(), pool.broker().tokenFile("client"));
    in(system, "tee", "-a", "/etc/clpool/clpool.conf").start().send(settings).closeInput().await();
    in(system, "find", "/etc/OpenCL/vendors", "-type", "f", "!", "-name", "clpool.icd", "-delete")
        .run()
        .succeeded();

    assertScans(in(system, scan).unset("OCL_ICD_VENDORS"));
    assertThat(output(lab.command("dpkg-deb", "-f", file("clpool-client_*.deb"))))
        .doesNotContain("jre", "java");
    assertThat(output(in(system, "clpool-join", "--help"))).contains("INVITATION");
    assertThat(output(lab.command("dpkg-deb", "-c", file("clpool-client_*.deb"))))
        .contains("/java/clpool-microprogram.jar", "/jni/libclpool_microprogram.so");
  }

  @Test
  void serverPackageInstallsRunsAsItsUserAndPurges() throws IOException {
    Child system = scratchSystem();
    in(system, "dpkg", "-i", file("clpool-client_*.deb"), file("clpool_*.deb")).run().succeeded();

    assertThat(output(in(system, "stat", "-c", "%U %a", "/var/lib/clpool/broker")))
        .isEqualTo("clpool-broker 700\n");
    assertScans(
        in(system, "setpriv", "--reuid=clpool", "--regid=clpool", "--init-groups", "--reset-env")
            .args("env", "OCL_ICD_VENDORS=" + Project.POCL, "HOME=/var/lib/clpool/agent")
            .args("clpool", "run", "--local", "--", scan));
    String completion = ". /usr/share/bash-completion/completions/clpool; complete -p clpool";
    assertThat(output(in(system, "bash", "-c", completion))).contains("-F");
    Command check = in(system, "clpool", "check", "--only", "start");
    assertThat(output(check.env("XDG_CACHE_HOME", "/var/cache"))).contains("Passed: ");
    Command verify = in(system, "systemd-analyze", "verify", "--man=no");
    assertThat(verify.args("clpool-broker.service", "clpool-agent.service").run().succeeded().err())
        .doesNotContain("clpool");

    in(system, "dpkg", "--purge", "clpool", "clpool-client").run().succeeded();
    assertThat(
            output(
                in(system, "find", "/etc", "/usr/bin", "/usr/lib", "/var/lib", "-maxdepth", 3)
                    .args("-name", "clpool*")))
        .isEmpty();
  }

  @Test
  void unitsConfineWorkersWithoutLandlockAndTakeOverTheBrokersState() throws IOException {
    Child system = scratchSystem();
    assumeTrue(lab.command("findmnt", "-t", "cgroup2", "-O", "rw").run().status() == 0, "cgroups");
    in(system, "dpkg", "-i", file("clpool-client_*.deb"), file("clpool_*.deb")).run().succeeded();
    // The state of a broker that ran as clpool, on a host that has no other user.
    Server earlier = lab.broker().start();
    earlier.stop();
    Path files = lab.newDirectory("files");
    lab.command("cp", "-a", earlier.stateDirectory(), scan, files).run().succeeded();
    Files.copy(
        lab.compile("system-tests/src/test/c/drivers/snoop.c", "-shared", "-fPIC"),
        files.resolve("snoop.so"));
    Path boot = lab.directory().resolve("systemd-host");
    lab.command("cp", Project.root() + "/system-tests/src/test/guests/systemd-host", boot).run();
    Path without = lab.compile("node-agent/src/test/c/without.c", "-lseccomp");

    Result result =
        in(system, without, "landlock", "--", boot, files, SERVICES)
            .unset("OCL_ICD_VENDORS")
            .unset("XDG_CACHE_HOME")
            .timeout(Duration.ofMinutes(4))
            .run()
            .succeeded();

    assertThat(result.out())
        .contains("correct: ", "modprobe as 0: -c 255", "modprobe as 0: -c 0 -u")
        .contains("127.0.0.1:7470 (this host only)", "No check failed.", "The pool is up.")
        .contains("clpool /run/clpool/node-", "clpool-broker /run/clpool/broker.sock");
    assertThat(result.err())
        .contains("tenant-default/own: opened")
        .contains("agent/agent.token: No such file", "broker/admin.token: No such file");
  }

  private static Child scratchSystem() {
    assumeTrue(lab.command("unshare", "-m", "dpkg", "--version").run().status() == 0, "needs root");
    return lab.command("unshare", "-m", "sh", "-ec", SCRATCH_SYSTEM, "sh")
        .args(lab.newDirectory("layers"), Project.root())
        .start()
        .awaitOutput("ready");
  }

  private static Command in(Child system, Object... words) {
    return lab.command(words).under("nsenter", "-m", "-t", system.pid());
  }

  private static Path file(String pattern) throws IOException {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(packages, pattern)) {
      return files.iterator().next();
    }
  }

  private static void assertScans(Command command) {
    assertThat(output(command)).contains("scanned 20000 packets", "correct: ");
  }

  private static String output(Command command) {
    return command.run().succeeded().out();
  }
}
