package org.clpool.cli.guest;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.clpool.cli.settings.Values;
import org.clpool.proto.Address;
import org.clpool.proto.Host;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code clpool guest}. It changes nothing, asks no broker, and prints no secret. */
@Command(
    name = "guest",
    description = {
      "Print what to paste on the host and in a guest, so that the guest can use the pool.",
      "A container reaches this host's broker and agent through their Unix sockets, unless --broker"
          + " gives a network address."
    })
public final class GuestCommand implements Callable<Integer> {
  @Parameters(
      index = "0",
      paramLabel = "KIND",
      description = "lxc, proxmox (a container), vm (of any hypervisor), docker or apptainer.")
  private String kind = "";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "NAME",
      description = "The container's name or Proxmox id, the VM's USER@HOST, or the image.")
  private @Nullable String name;

  @Option(
      names = "--broker",
      paramLabel = "HOST:PORT",
      description = "The broker as the guest reaches it (default for a VM: this host's name).")
  private @Nullable String broker;

  @Option(
      names = "--socket-dir",
      paramLabel = "DIR",
      description = "The --socket-dir of the broker and the agent (default: ${DEFAULT-VALUE}).")
  private Path socketDirectory = Path.of("/run/clpool");

  // Not the setting of this name: on a host, that may well be the administrator's token.
  @Option(
      names = "--token-file",
      paramLabel = "FILE",
      description = "The token that the guest gets (default: ${DEFAULT-VALUE}).")
  private Path tokenFile = Path.of("/var/lib/clpool/broker/client.token");

  @Override
  public Integer call() {
    String brokers = broker == null && kind.equals("vm") ? Host.name() : broker;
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
    Recipes recipes =
        new Recipes(network, sockets.toAbsolutePath().normalize(), tokenFile.toAbsolutePath());
    System.out.print(
        switch (kind) {
          case "lxc" -> recipes.lxc(nameOr("guest"));
          case "proxmox" -> recipes.proxmox(nameOr("100"));
          case "vm" -> recipes.vm(nameOr("root@guest"));
          case "docker" -> recipes.docker(nameOr("debian:12"));
          case "apptainer" -> recipes.apptainer(nameOr("image.sif"));
          default ->
              throw new UserException(
                  "no kind of guest is named \"%s\"; choose lxc, proxmox, vm, docker or apptainer"
                      .formatted(kind));
        });
    return 0;
  }

  private String nameOr(String example) {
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
