package org.clpool.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.junit.jupiter.api.BeforeAll;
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

  @RegisterExtension static final Lab lab = new Lab();
  private static Path packages;
  private static Path scan;

  @BeforeAll
  static void makePackages() throws IOException {
    packages = lab.newDirectory("packages");
    lab.command(Project.root().resolve("packaging/assemble"), packages).run().succeeded();
    scan = Files.copy(Project.example("scan"), lab.directory().resolve("scan"));
  }

  @Test
  void tarballRunsFromAnyDirectoryThroughALink() throws IOException {
    Path home = lab.newDirectory("with space");
    lab.command("tar", "-xf", file("*.tar.gz"), "--strip-components=1").in(home).run().succeeded();
    Path link =
        Files.createSymbolicLink(lab.directory().resolve("link"), home.resolve("bin/clpool"));

    assertScans(
        lab.command(link, "run", "--local", "--", scan)
            .under("bwrap", "--dev-bind", "/", "/", "--tmpfs", Project.root()));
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
  }

  @Test
  void serverPackageInstallsRunsAsItsUserAndPurges() throws IOException {
    Child system = scratchSystem();
    in(system, "dpkg", "-i", file("clpool-client_*.deb"), file("clpool_*.deb")).run().succeeded();

    assertThat(output(in(system, "stat", "-c", "%U %a", "/var/lib/clpool/broker")))
        .isEqualTo("clpool 700\n");
    assertScans(
        in(system, "setpriv", "--reuid=clpool", "--regid=clpool", "--init-groups", "--reset-env")
            .args("env", "OCL_ICD_VENDORS=" + Project.POCL, "HOME=/var/lib/clpool/agent")
            .args("clpool", "run", "--local", "--", scan));
    String completion = ". /usr/share/bash-completion/completions/clpool; complete -p clpool";
    assertThat(output(in(system, "bash", "-c", completion))).contains("-F");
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
