package org.clpool.cli.guest;

import java.nio.file.Path;
import java.util.List;

/**
 * The shell commands that connect each kind of guest.
 *
 * @param network the brokers' network addresses, or none if the guest gets the socket directory
 */
record Recipes(List<String> network, Path sockets, Path tokenFile) {
  /** Not under /run, where a guest's init mounts a file system of its own over it. */
  private static final String MOUNT_POINT = "/mnt/clpool";

  private static final String HOST_HEADING =
      "# On the host, as root, in the directory that holds clpool-client_*.deb:\n";

  String lxc(String name) {
    String config = "/var/lib/lxc/" + name + "/config";
    String mount =
        """
        grep -q ' mnt/clpool ' %2$s || printf '%%s\\n' %3$s >> %2$s
        lxc-stop -n %1$s; lxc-start -n %1$s
        """
            .formatted(name, config, mountEntry(" ="));
    // Through pipes, as lxc-attach changes the owner of a file that is its standard input.
    return HOST_HEADING
        + (network.isEmpty() ? mount : "")
        + """
        cat clpool-client_*.deb | lxc-attach -n %1$s -- sh -c 'cat > /root/clpool-client.deb'
        cat %2$s | lxc-attach -n %1$s -- sh -c 'cat > /root/client.token'
        """
            .formatted(name, quoted(tokenFile))
        + inGuest("lxc-attach -n " + name, "/root/");
  }

  String proxmox(String id) {
    // Proxmox takes any such file for a container, so a mistyped id must not make one. The line
    // goes first, since the file may end in snapshots' sections.
    String mount =
        """
        conf=/etc/pve/lxc/%1$s.conf
        if old=$(cat $conf); then
          sed '/^\\[/,$d' $conf | grep -q ' mnt/clpool ' || printf '%%s\\n' %2$s "$old" > $conf
          pct reboot %1$s || pct start %1$s
        else echo 'This host has no container %1$s; see pct list.' >&2; fi
        """
            .formatted(id, mountEntry(":"));
    return HOST_HEADING
        + (network.isEmpty() ? mount : "")
        + """
        pct push %1$s clpool-client_*.deb /root/clpool-client.deb
        pct push %1$s %2$s /root/client.token
        """
            .formatted(id, quoted(tokenFile))
        + inGuest("pct enter " + id, "/root/");
  }

  String vm(String login) {
    return HOST_HEADING
        + """
        # The first two lines open the services to the network, and end the sessions that run.
        sed -i '/^OPTIONS=/s/--listen 127.0.0.1:/--listen 0.0.0.0:/' /etc/default/clpool-broker /etc/default/clpool-agent
        systemctl restart clpool-broker clpool-agent
        scp clpool-client_*.deb %1$s:clpool-client.deb
        scp %2$s %1$s:client.token
        """
            .formatted(login, quoted(tokenFile))
        + inGuest("ssh " + login + ", and stay in that directory", "./");
  }

  String docker(String image) {
    return HOST_HEADING
        + """
        cat > Dockerfile.clpool <<'END'
        FROM %s
        COPY clpool-client_*.deb /tmp/
        RUN apt-get update && apt-get install -y /tmp/clpool-client_*.deb clinfo
        END
        docker build -t clpool-guest -f Dockerfile.clpool .
        CLPOOL_TOKEN=$(cat %s) docker run --rm -e CLPOOL_TOKEN \\
          %s-e CLPOOL_BROKER=%s \\
          clpool-guest clinfo -l

        # In the guest: nothing more.
        """
            .formatted(
                image,
                quoted(tokenFile),
                network.isEmpty() ? "-v " + quoted(sockets + ":" + MOUNT_POINT + ":ro") + " " : "",
                quoted(broker()));
  }

  String apptainer(String image) {
    return """
        # On the host, where clpool-client is installed, as a user who can read the token:
        APPTAINERENV_CLPOOL_TOKEN=$(cat %s) apptainer exec --cleanenv \\
          --bind /usr/lib/clpool/native/libclpool_icd.so --bind /etc/OpenCL/vendors/clpool.icd \\
          %s--env %s \\
          %s clinfo -l

        # In the guest: nothing more, if the image has an OpenCL loader, clinfo for this trial, and
        # a glibc as new as the host's. For a broker or a node on another host, it also needs
        # libssl.so.3 or libssl.so.1.1 (Debian: libssl3).
        """
        .formatted(
            quoted(tokenFile),
            network.isEmpty() ? "--bind " + quoted(sockets + ":" + MOUNT_POINT) + " " : "",
            // Apptainer splits this option at commas.
            quoted("CLPOOL_BROKER=" + broker().replace(',', ' ')),
            image);
  }

  private String inGuest(String entrance, String directory) {
    return """

        # In the guest, as root (%1$s):
        apt-get update; apt-get install -y %2$sclpool-client.deb clinfo
        mv %2$sclient.token /etc/clpool/
        chmod 644 /etc/clpool/client.token
        printf '%%s\\n' %3$s CLPOOL_TOKEN_FILE=/etc/clpool/client.token > /etc/clpool/clpool.conf
        clinfo -l
        """
        .formatted(entrance, directory, quoted("CLPOOL_BROKER=" + broker()));
  }

  private String broker() {
    return network.isEmpty() ? "unix:" + MOUNT_POINT + "/broker.sock" : String.join(",", network);
  }

  /** Optional, so that the container still starts when the pool does not. */
  private String mountEntry(String separator) {
    return quoted(
        "lxc.mount.entry%s %s %s none bind,ro,create=dir,optional 0 0"
            .formatted(
                separator, sockets.toString().replace(" ", "\\040"), MOUNT_POINT.substring(1)));
  }

  private static String quoted(Object word) {
    String text = word.toString();
    return text.matches("[\\w@:/.,=+-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
  }
}
