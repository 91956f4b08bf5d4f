package org.clpool.cli.guest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.clpool.broker.access.Invitations;
import org.clpool.cli.setup.Cdi;
import org.clpool.proto.Role;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UserException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

/** Runs the host's lines in a shell in which the container tools only print their arguments. */
class RecipesTest {
  @TempDir Path directory;

  @Test
  void proxmoxAddsItsMountOnceAndBeforeAnySnapshot() throws Exception {
    Path config = Files.writeString(directory.resolve("101.conf"), "arch: amd64\n\n[old]\na: b\n");
    Path token = Files.writeString(directory.resolve("it's"), "secret");
    Recipe recipe = new Recipes(List.of(), Path.of("/run/my pool"), token, "").proxmox("101");
    String lines = recipe.text().replace("/etc/pve/lxc/", directory + "/");

    runOnHost(lines);
    assertThat(runOnHost(lines)).contains("<cat > /root/client.token>secret");
    assertThat(config)
        .hasContent(
            """
            lxc.mount.entry: /run/my\\040pool mnt/clpool none bind,ro,create=dir,optional 0 0
            arch: amd64

            [old]
            a: b
            """);

    runOnHost(recipe.removeOnHost().replace("/etc/pve/lxc/", directory + "/"));
    assertThat(config).hasContent("arch: amd64\n\n[old]\na: b\n");
  }

  @Test
  void aMistypedProxmoxIdMakesNoContainer() throws Exception {
    assertThat(runOnHost(proxmox("110"))).contains("no container 110").doesNotContain("<reboot>");
    assertThat(directory).isEmptyDirectory();
  }

  @Test
  void aMountInASnapshotAloneDoesNotCount() throws Exception {
    String before = "arch: amd64\n[old]\nlxc.mount.entry: /run/clpool mnt/clpool none\n";
    Path config = Files.writeString(directory.resolve("101.conf"), before);
    runOnHost(proxmox("101"));
    assertThat(config).content().startsWith("lxc.mount.entry: /run/clpool").endsWith(before);
    runOnHost(recipes().proxmox("101").removeOnHost().replace("/etc/pve/lxc/", directory + "/"));
    assertThat(config).hasContent(before);
  }

  @Test
  void aVirtualMachineGetsItsInvitationAndItsLinesOverSsh() throws Exception {
    Recipes recipes = new Recipes(List.of("[::2]:7470"), Path.of("/run/clpool"), null, "web");

    assertThat(runOnHost(recipes.vm("me@web").apply()))
        .contains("<me@web><cat > clpool-invitation><invite><guest><web><--address><[::2]:7470>")
        .containsSubsequence("<me@web><sudo><sh><-e>{", "\nsh ./clpool-invitation\n");
  }

  @Test
  void onlyARunningBrokerIsOpenedAndOnlyForAMachineThatAnswers() throws Exception {
    Files.writeString(directory.resolve("clpool-broker"), "OPTIONS=\"--listen 127.0.0.1\"\n");
    String lines = recipes().vm("root@web").apply().replace("/etc/default", directory.toString());

    assertThat(runOnHost("systemctl() { true; }\n" + lines))
        .containsSubsequence("<root@web><true>", "<init><--listen><0.0.0.0>");
    assertThat(runOnHost(lines)).doesNotContain("<init>");
  }

  @Test
  void theClientStaysOnAHostThatHasAPoolsState() throws Exception {
    Files.createDirectories(directory.resolve("etc/OpenCL/vendors/clpool.icd"));
    String lines =
        "apt() { echo \"$@\"; }\n"
            + Recipes.tearDown("./").replace(" /", " " + directory + "/").replace("apt-get", "apt");

    assertThat(runOnHost(lines)).contains("purge");
    Files.createDirectories(directory.resolve("var/lib/clpool"));
    assertThat(runOnHost(lines)).isEmpty();
  }

  @Test
  void aDeviceAndAGuestOfOneNameKeepTheirTokensApart() {
    TokenInfo.Builder token = TokenInfo.newBuilder().setTenant("web").setRole(Role.ROLE_CLIENT);
    TokenInfo ofDevice = token.setComment(new Cdi("web").tokenComment()).build();
    TokenInfo ofGuest = token.setComment(Invitations.guestComment("web")).build();
    TokenInfo invitation = token.setRole(Role.ROLE_INVITATION).clearComment().build();
    List<TokenInfo> all = List.of(ofDevice, ofGuest, invitation);

    assertThat(all).filteredOn(new GuestTokens(new Cdi("web"))::includes).containsExactly(ofDevice);
    assertThat(all)
        .filteredOn(new GuestTokens("web")::includes)
        .containsExactly(ofGuest, invitation);
  }

  private String proxmox(String id) {
    return recipes().proxmox(id).text().replace("/etc/pve/lxc/", directory + "/");
  }

  private static Recipes recipes() {
    return new Recipes(List.of(), Path.of("/run/clpool"), null, "web");
  }

  @Test
  void aContainerGetsEitherTheSocketsOrTheAddresses() throws Exception {
    Path token = Files.writeString(directory.resolve("a token"), "secret\n");
    Recipes local = new Recipes(List.of(), Path.of("/run/clpool"), token, "");
    Recipes remote =
        new Recipes(List.of("a:7470", "[::2]:7470"), Path.of("/run/clpool"), token, "");

    assertThat(runOnHost(local.docker("debian:12").text()))
        .contains("</run/clpool:/mnt/clpool:ro>", "<CLPOOL_BROKER=unix:/mnt/clpool/broker.sock>")
        .doesNotContain("secret");
    assertThat(runOnHost(remote.docker("debian:12").text()))
        .contains("<CLPOOL_BROKER=a:7470,[::2]:7470>")
        .doesNotContain("/mnt/clpool");
    assertThat(runOnHost(remote.apptainer("a.sif").text()))
        .contains("<CLPOOL_BROKER=a:7470 [::2]:7470>");
    assertThat(remote.apptainer("a.sif").text()).contains("libssl.so.3");
  }

  @Test
  void whatCannotWorkIsRefused() {
    assertRefused("cannot reach 127.0.0.1:7470", "vm", "--broker", "127.0.0.1");
    assertRefused("named by its id", "proxmox", "web");
    assertRefused("may hold only", "lxc", "a; b");
    assertRefused("say which guest", "lxc", "--apply");
    assertRefused("choose lxc", "jail", "a");
  }

  private static void assertRefused(String message, String... words) {
    GuestCommand command = CommandLine.populateCommand(new GuestCommand(), words);
    assertThatThrownBy(command::run)
        .isInstanceOf(UserException.class)
        .hasMessageContaining(message);
  }

  private String runOnHost(String recipe) throws IOException, InterruptedException {
    String tools =
        """
        pct() { printf '<%s>' "$@"; cat; }
        docker() { pct "$@"; }
        apptainer() { pct "$@"; }
        ssh() { pct "$@"; }
        clpool() { pct "$@"; }
        systemctl() { false; }
        """;
    Process shell =
        new ProcessBuilder("sh", "-ec", tools + recipe.split("# In the guest", -1)[0])
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .start();
    shell.getOutputStream().close();
    String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
    assertThat(shell.waitFor()).as(output).isZero();
    return output;
  }
}
