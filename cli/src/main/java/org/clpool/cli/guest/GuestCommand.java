package org.clpool.cli.guest;

import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import org.clpool.cli.settings.HostPool;
import org.clpool.cli.settings.Values;
import org.clpool.cli.setup.Cdi;
import org.clpool.cli.setup.Changes;
import org.clpool.proto.Address;
import org.clpool.proto.Host;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code clpool guest}. Unless it applies or removes, it changes nothing and asks no broker. */
@Command(
    name = "guest",
    description = {
      "Connect one of this host's guests to the pool, or print the lines that do so.",
      "A container reaches this host's broker and agent through their Unix sockets, unless --broker"
          + " gives a network address."
    })
public final class GuestCommand implements Runnable {
  @Parameters(
      index = "0",
      paramLabel = "KIND",
      description =
          "lxc, proxmox (a container), vm (of any hypervisor), cdi (a device for Podman, Docker and containerd), docker or apptainer.")
  private String kind = "";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "NAME",
      description =
          "The container's name or Proxmox id, the VM's USER@HOST, the device's name, or the image.")
  private @Nullable String name;

  @Option(
      names = "--broker",
      paramLabel = "HOST:PORT",
      description = "The broker as the guest reaches it (default for a VM: this host's addresses).")
  private @Nullable String broker;

  @Option(
      names = "--socket-dir",
      paramLabel = "DIR",
      description = "The --socket-dir of the broker and the agent (default: ${DEFAULT-VALUE}).")
  private Path socketDirectory = HostPool.SOCKETS;

  // Not the setting of this name: on a host, that may well be the administrator's token.
  @Option(
      names = "--token-file",
      paramLabel = "FILE",
      description = "The token that the guest gets (default: one of its own).")
  private @Nullable Path tokenFile;

  @Option(names = "--apply", description = "Run the lines, on the host and in the guest.")
  private boolean apply;

  @Option(names = "--remove", description = "Undo them, and revoke the guest's own tokens.")
  private boolean remove;

  @Override
  public void run() {
    if (apply && remove) {
      throw new UserException("give --apply or --remove, not both");
    }
    switch (kind) {
      case "lxc" -> follow(nameOr("guest"), Recipes::lxc);
      case "proxmox" -> follow(nameOr("100"), Recipes::proxmox);
      case "vm" -> follow(nameOr("root@guest"), Recipes::vm);
      case "docker" -> follow(nameOr("debian:12"), Recipes::docker);
      case "apptainer" -> follow(nameOr("image.sif"), Recipes::apptainer);
      case "cdi" -> describe(new Cdi(name == null ? Cdi.ALL : name));
      default ->
          throw new UserException(
              "no kind of guest is named \"%s\"; choose lxc, proxmox, vm, cdi, docker or apptainer"
                  .formatted(kind));
    }
  }

  private void follow(String guest, BiFunction<Recipes, String, Recipe> cook) {
    Recipe recipe = cook.apply(recipes(guest), guest);
    if (!apply && !remove) {
      System.out.print(recipe.text());
      return;
    }
    boolean isInvited = tokenFile == null && kind.matches("lxc|proxmox|vm");
    Optional<GuestTokens> tokens =
        Optional.of(new GuestTokens(tenant(guest))).filter(t -> isInvited);
    if (remove) {
      tokens.ifPresent(own -> own.revokeAllBut(List.of()));
      if (!Recipe.run(recipe.removeOnHost() + recipe.removeInGuest(), System.out)) {
        throw new UserException("the guest's files are not all removed. Start it, and try again");
      }
      return;
    }
    requireFiles();
    try (Changes changes = new Changes()) {
      tokens.ifPresent(own -> revokeNewOnFailure(own, changes));
      if (!Recipe.run(recipe.isOnHost(), OutputStream.nullOutputStream())) {
        changes.onFailure(() -> Recipe.run(recipe.removeOnHost(), OutputStream.nullOutputStream()));
      }
      if (!Recipe.run(recipe.apply(), System.out)) {
        throw new UserException("the guest is not connected; the line above says why");
      }
      changes.keep();
    }
  }

  private void describe(Cdi device) {
    Recipes recipes = recipes(device.name());
    Path sockets = recipes.network().isEmpty() ? recipes.sockets() : null;
    GuestTokens tokens = new GuestTokens(device);
    if (remove) {
      if (tokenFile == null) {
        tokens.revokeAllBut(List.of());
      }
      device.remove();
    } else if (apply) {
      try (Changes changes = new Changes()) {
        if (tokenFile == null) {
          revokeNewOnFailure(tokens, changes);
        }
        String token = tokenFile == null ? tokens.create() : Values.tokenIn(tokenFile).reveal();
        device.install(recipes.broker(), sockets, token, changes);
        changes.keep();
      }
      System.out.println("Use it with: podman run --device " + device.device() + " IMAGE");
    } else {
      System.err.printf(
          "With --apply, this goes to %s, and its token and settings to /etc/clpool/cdi.%n",
          device.specificationFile());
      System.out.print(device.specification(sockets));
    }
  }

  private static void revokeNewOnFailure(GuestTokens tokens, Changes changes) {
    List<String> before = tokens.ids();
    changes.onFailure(() -> tokens.revokeAllBut(before));
  }

  /** The lines send these through pipes, which would hide their absence. */
  private void requireFiles() {
    if (tokenFile != null) {
      Values.tokenIn(tokenFile);
    }
    String onePackage = "set -- clpool-client_*.deb; test $# = 1 -a -r \"$1\"";
    if (!kind.equals("apptainer") && !Recipe.run(onePackage, System.out)) {
      throw new UserException("run this in a directory that holds one clpool-client_*.deb");
    }
  }

  private String tenant(String guest) {
    return kind.equals("proxmox")
        ? "ct" + guest
        : guest.replaceAll(".*@", "").replaceAll("[^\\w.-]|^[.-]", "_");
  }

  private Recipes recipes(String guest) {
    // An invitation finds this host's addresses by itself.
    String brokers =
        broker == null && kind.equals("vm") && tokenFile != null ? Host.name() : broker;
    Path sockets = socketDirectory;
    List<String> network = List.of();
    if (brokers != null) {
      List<String> addresses = Values.parseBrokers(brokers);
      Address first = Address.parse(addresses.get(0), Address.BROKER_PORT);
      if (first.isUnix() && !kind.equals("vm")) {
        sockets = Path.of(first.path()).resolveSibling("");
      } else {
        // Apptainer alone shares the host's loopback.
        addresses.stream()
            .filter(unused -> !kind.equals("apptainer"))
            .forEach(GuestCommand::requireOutward);
        network = addresses;
      }
    }
    return new Recipes(
        network,
        sockets.toAbsolutePath().normalize(),
        tokenFile == null ? null : tokenFile.toAbsolutePath(),
        tenant(guest));
  }

  private String nameOr(String example) {
    if (name == null && (apply || remove)) {
      throw new UserException("say which guest: clpool guest " + kind + " NAME");
    }
    if (name == null) {
      System.out.printf(
          "# Replace \"%s\" below, or give it: clpool guest %s NAME%n", example, kind);
      return example;
    }
    // What is printed gets pasted into root's shell.
    if (!name.matches(kind.equals("proxmox") ? "[0-9]+" : "[\\w/.][\\w@:/.+-]*")) {
      throw new UserException(
          kind.equals("proxmox")
              ? "a Proxmox container is named by its id, such as 100; for a VM, use `guest vm`"
              : "a guest's name may hold only letters, digits and @:/.+-_");
    }
    return name;
  }

  private static void requireOutward(String address) {
    if (address.matches("(unix:|localhost:|127\\.[0-9.]+:|0\\.0\\.0\\.0:|\\[::1?\\]:).*")) {
      throw new UserException(
          "a guest cannot reach "
              + address
              + "; give --broker an address of the host that the guest can reach (under QEMU's"
              + " user-mode network, 10.0.2.2)");
    }
  }
}
