package org.clpool.cli.guest;

import static org.clpool.cli.setup.Cdi.MOUNT_POINT;
import static org.clpool.cli.setup.Shell.quoted;

import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.clpool.cli.settings.HostPool;
import org.jspecify.annotations.Nullable;

/**
 * The shell commands that connect each kind of guest.
 *
 * @param network the brokers' network addresses, or none if the guest gets the socket directory
 * @param tokenFile null invites the guest, as this tenant
 */
record Recipes(List<String> network, Path sockets, @Nullable Path tokenFile, String tenant) {
  private static final String HOST_HEADING =
      "# On the host, as root, in the directory that holds clpool-client_*.deb:\n";
  private static final String DELETE_MOUNT = "/^lxc.mount.entry.* mnt\\/clpool /d";

  /**
   * A container's file on its host, and the lines that add the sockets' mount to it and remove it.
   */
  private record Mount(String config, String add, String remove) {}

  Recipe lxc(String name) {
    String config = "/var/lib/lxc/" + name + "/config";
    String add =
        """
        if ! grep -q ' mnt/clpool ' %2$s; then
          printf '%%s\\n' %3$s >> %2$s
          lxc-stop -n %1$s || true
        fi
        lxc-start -n %1$s
        """
            .formatted(name, config, mountEntry(" ="));
    String remove = "sed -i '%s' %s\n".formatted(DELETE_MOUNT, config);
    return container(
        "lxc-attach -n " + name + " --clear-env --",
        "lxc-attach -n " + name,
        new Mount(config, add, remove));
  }

  Recipe proxmox(String id) {
    String config = "/etc/pve/lxc/" + id + ".conf";
    // Proxmox takes any such file for a container, so a mistyped id must not make one. The line
    // goes first, since the file may end in snapshots' sections.
    String add =
        """
        conf=%2$s
        if old=$(cat $conf); then
          sed '/^\\[/,$d' $conf | grep -q ' mnt/clpool ' || printf '%%s\\n' %3$s "$old" > $conf
          pct reboot %1$s || pct start %1$s
        else echo 'This host has no container %1$s; see pct list.' >&2; fi
        """
            .formatted(id, config, mountEntry(":"));
    String remove =
        "rest=$(sed '1,/^\\[/{%s}' %s)\nprintf '%%s\\n' \"$rest\" > %2$s\n"
            .formatted(DELETE_MOUNT, config);
    return container("pct exec " + id + " --", "pct enter " + id, new Mount(config, add, remove));
  }

  Recipe vm(String login) {
    String open =
        """
        # If the services are closed to the network, this opens them. Running programs wait meanwhile.
        if systemctl -q is-active clpool-broker 2>/dev/null &&
          grep -qs '^OPTIONS=.*--listen 127' /etc/default/clpool-broker; then clpool init --listen 0.0.0.0; fi
        """;
    String copy =
        send(
            "ssh " + login + " 'cat > %s'",
            network.isEmpty() ? "" : " --address " + quoted(broker()));
    String shell = "ssh " + login + (login.startsWith("root@") ? " sh -e" : " sudo sh -e");
    return new Recipe(
        HOST_HEADING
            + open
            + copy
            + heading("ssh " + login + ", and stay in that directory")
            + setUp("./"),
        // A guest that cannot be reached is no reason to open anything.
        "ssh " + login + " true\n" + open + copy + inGuest(shell, setUpOrUndo("./")),
        "true",
        "",
        inGuest(shell, tearDown("./")));
  }

  Recipe docker(String image) {
    String lines =
        """
        cat > Dockerfile.clpool <<'END'
        FROM %s
        COPY clpool-client_*.deb /tmp/
        RUN apt-get update && apt-get install -y /tmp/clpool-client_*.deb clinfo
        END
        docker build -t clpool-guest -f Dockerfile.clpool .
        CLPOOL_TOKEN=$(cat %s) docker run --rm -e CLPOOL_TOKEN \\
          %s-e CLPOOL_BROKER=%s \\
          clpool-guest clinfo -l
        """
            .formatted(
                image,
                sharedToken(),
                network.isEmpty() ? "-v " + quoted(sockets + ":" + MOUNT_POINT + ":ro") + " " : "",
                quoted(broker()));
    return new Recipe(
        HOST_HEADING
            + lines
            + "\n# In the guest: nothing more. To use an image as it is, see `clpool guest cdi`.\n",
        lines,
        "docker image inspect clpool-guest",
        "rm -f Dockerfile.clpool; docker image rm clpool-guest",
        "");
  }

  Recipe apptainer(String image) {
    String lines =
        """
        # On the host, where clpool-client is installed, as a user who can read the token:
        APPTAINERENV_CLPOOL_TOKEN=$(cat %s) apptainer exec --cleanenv \\
          --bind /usr/lib/clpool/native/libclpool_icd.so --bind /etc/OpenCL/vendors/clpool.icd \\
          %s--env %s \\
          %s clinfo -l

        # In the guest: nothing more, if the image has an OpenCL loader, clinfo for this trial, and
        # glibc 2.17 or newer. For a broker or a node on another host, it also needs
        # libssl.so.3 or libssl.so.1.1 (Debian: libssl3).
        """
            .formatted(
                sharedToken(),
                network.isEmpty() ? "--bind " + quoted(sockets + ":" + MOUNT_POINT) + " " : "",
                // Apptainer splits this option at commas.
                quoted("CLPOOL_BROKER=" + broker().replace(',', ' ')),
                image);
    return new Recipe(lines, lines, "true", "", "");
  }

  /** `attach` runs a command in the container, and `entrance` gives a person a shell there. */
  private Recipe container(String attach, String entrance, Mount mount) {
    String shell = attach + " sh -e";
    String host =
        (network.isEmpty() ? mount.add() : "")
            + send(attach + " sh -c 'cat > /root/%s'", " --address " + quoted(broker()));
    return new Recipe(
        HOST_HEADING + host + heading(entrance) + setUp("/root/"),
        host + inGuest(shell, setUpOrUndo("/root/")),
        "grep -q ' mnt/clpool ' " + mount.config(),
        mount.remove(),
        inGuest(shell, tearDown("/root/")));
  }

  /**
   * Gives the guest the package, and a token or an invitation. They go through pipes, as lxc-attach
   * changes the owner of a file that is its standard input.
   *
   * @param receiver writes its input to the guest's file that is put in place of %s
   */
  private String send(String receiver, String inviteOptions) {
    String secret =
        tokenFile != null
            ? "cat %s | %s\n".formatted(quoted(tokenFile), receiver.replace("%s", "client.token"))
            : "line=$(clpool invite guest %s%s)\necho \"$line\" | %s\n"
                .formatted(tenant, inviteOptions, receiver.replace("%s", "clpool-invitation"));
    return secret
        + "cat clpool-client_*.deb | "
        + receiver.replace("%s", "clpool-client.deb")
        + "\n";
  }

  private String setUp(String directory) {
    String install =
        "apt-get update || true\napt-get install -y %sclpool-client.deb clinfo\n"
            .formatted(directory);
    String join =
        tokenFile == null
            ? "sh %sclpool-invitation\n".formatted(directory)
            : """
            mv %sclient.token /etc/clpool/
            chmod 644 /etc/clpool/client.token
            printf '%%s\\n' %s CLPOOL_TOKEN_FILE=/etc/clpool/client.token > /etc/clpool/clpool.conf
            """
                .formatted(directory, quoted("CLPOOL_BROKER=" + broker()));
    return install + join + tidy(directory) + "clinfo -l\n";
  }

  /** A guest that had a client before keeps it. */
  private String setUpOrUndo(String directory) {
    return "trap %s EXIT\ntest -e /etc/clpool || trap %s EXIT\n%strap - EXIT\n"
        .formatted(quoted(tidy(directory)), quoted(tearDown(directory)), setUp(directory));
  }

  static String tearDown(String directory) {
    return tidy(directory)
        + """
        rm -f %sclient.token /etc/clpool/client.token /etc/clpool/guest.token
        # Purging the client of a broker or a node would take its package and its keys along.
        ! test -e /etc/OpenCL/vendors/clpool.icd || test -e /var/lib/clpool || apt-get purge -y clpool-client
        """
            .formatted(directory);
  }

  private static String tidy(String directory) {
    return "rm -f %1$sclpool-client.deb %1$sclpool-invitation\n".formatted(directory);
  }

  private static String heading(String entrance) {
    return "\n# In the guest, as root (" + entrance + "):\n";
  }

  /** The braces keep the commands from reading the script as their input. */
  private static String inGuest(String shell, String lines) {
    return "printf '%%s\\n' %s | %s\n".formatted(quoted("{\n" + lines + "\n} </dev/null"), shell);
  }

  private String sharedToken() {
    return quoted(Objects.requireNonNullElse(tokenFile, HostPool.CLIENT_TOKEN));
  }

  String broker() {
    return network.isEmpty() ? "unix:" + MOUNT_POINT + "/broker.sock" : String.join(",", network);
  }

  /** Optional, so that the container still starts when the pool does not. */
  private String mountEntry(String separator) {
    return quoted(
        "lxc.mount.entry%s %s %s none bind,ro,create=dir,optional 0 0"
            .formatted(
                separator, sockets.toString().replace(" ", "\\040"), MOUNT_POINT.substring(1)));
  }
}
