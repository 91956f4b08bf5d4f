package org.clpool.cli.setup;

import com.google.gson.GsonBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.clpool.agent.sandbox.Installation;
import org.clpool.cli.settings.Values;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/**
 * A device of the Container Device Interface, with which Podman, Docker and containerd give an
 * unmodified image the pool.
 */
public record Cdi(String name) {
  /** The device that shows every device of the pool. Any other shows one. */
  public static final String ALL = "all";

  /** Not under /run, where a guest's init mounts a file system of its own over it. */
  public static final String MOUNT_POINT = "/mnt/clpool";

  private static final String KIND = "clpool.org/pool";
  private static final Path SECRETS = Path.of("/etc/clpool/cdi");
  private static final String SHIM = "libclpool_icd.so";
  private static final String READABLE = "rw-r--r--";

  public Cdi {
    if (!name.matches("[A-Za-z0-9]([\\w.-]{0,62}[A-Za-z0-9])?")) {
      throw new UserException(
          "a device's name is letters and digits, with dots, dashes and underscores between them");
    }
  }

  public String tenant() {
    return name.equals(ALL) ? "containers" : name;
  }

  /** Tells its token from those of a guest, or of another device, that is the same tenant. */
  public String tokenComment() {
    return "device " + device();
  }

  /** What follows --device. */
  public String device() {
    return KIND + "=" + name;
  }

  public Path specificationFile() {
    return Path.of("/etc/cdi/clpool-" + name + ".json");
  }

  /** With a null socket directory, containers reach the brokers over the network. */
  public String specification(@Nullable Path sockets) {
    List<Object> mounts = new ArrayList<>();
    mounts.add(mount(directory(), "/etc/clpool"));
    if (sockets != null) {
      mounts.add(mount(sockets, MOUNT_POINT));
    }
    // A loader passes over the shim that is built for the other C library.
    shims()
        .forEach(
            (icd, shim) -> {
              mounts.add(mount(shim, inContainer(shim)));
              mounts.add(mount(directory().resolve(icd), "/etc/OpenCL/vendors/" + icd));
            });
    Object device = new TreeMap<>(Map.of("name", name, "containerEdits", Map.of("mounts", mounts)));
    Object all =
        new TreeMap<>(Map.of("cdiVersion", "0.5.0", "kind", KIND, "devices", List.of(device)));
    return new GsonBuilder().setPrettyPrinting().create().toJson(all) + "\n";
  }

  public void install(String brokers, @Nullable Path sockets, String token, Changes changes) {
    // Any user of a container may read the token, and on the host only root.
    changes.directory(SECRETS, "rwx------", null);
    String settings =
        "CLPOOL_BROKER=%s\nCLPOOL_TOKEN_FILE=guest.token\nCLPOOL_DEVICES=%s\n"
            .formatted(brokers, name.equals(ALL) ? "all" : "1");
    changes.write(directory().resolve("guest.token"), token + "\n", READABLE, null);
    changes.write(directory().resolve("clpool.conf"), settings, READABLE, null);
    shims()
        .forEach(
            (icd, shim) ->
                changes.write(directory().resolve(icd), inContainer(shim) + "\n", READABLE, null));
    changes.write(specificationFile(), specification(sockets), READABLE, null);
  }

  /** Whether it is there, with a token of the same pool as this one. */
  boolean isInstalledFor(Token other) {
    try {
      Token own = Values.tokenIn(directory().resolve("guest.token"));
      return Files.exists(specificationFile()) && own.isOfSamePool(other);
    } catch (UserException absentOrDamaged) {
      return false;
    }
  }

  public void remove() {
    try {
      Files.deleteIfExists(specificationFile());
      for (String file : List.of("guest.token", "clpool.conf", "clpool.icd", "clpool-musl.icd")) {
        Files.deleteIfExists(directory().resolve(file));
      }
      Files.deleteIfExists(directory());
    } catch (IOException e) {
      throw UserException.of("cannot remove the device " + device(), e);
    }
  }

  private Path directory() {
    return SECRETS.resolve(name);
  }

  /** Each installed shim, by the name of its .icd file. */
  private static Map<String, Path> shims() {
    Path glibc = Installation.nativeFile(SHIM).toAbsolutePath();
    Path musl = glibc.resolveSibling("../musl/" + SHIM).normalize();
    Map<String, Path> shims = new TreeMap<>(Map.of("clpool.icd", glibc));
    if (Files.exists(musl)) {
      shims.put("clpool-musl.icd", musl);
    }
    return shims;
  }

  private static String inContainer(Path shim) {
    return "/usr/lib/clpool/" + shim.subpath(shim.getNameCount() - 2, shim.getNameCount());
  }

  private static Object mount(Path host, String container) {
    List<String> options = List.of("bind", "ro", "nosuid", "nodev");
    return new TreeMap<>(
        Map.of("hostPath", host.toString(), "containerPath", container, "options", options));
  }
}
