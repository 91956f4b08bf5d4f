package org.clpool.agent.spawn;

import static org.clpool.agent.sandbox.Sandbox.real;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/** The directories that a node's administrator grants to tenants, for their micro-programs. */
public final class TenantFiles {
  private final Map<String, Path> directories = new HashMap<>();

  /**
   * Checks the grants.
   *
   * @param secrets the node's own files, which no grant may hold or lie in
   */
  public TenantFiles(Map<String, Path> granted, Collection<Path> secrets) {
    granted.forEach(
        (tenant, given) -> {
          String option = "--tenant-files " + tenant + "=" + given;
          if (given.toString().isEmpty() || !Files.isDirectory(given)) {
            throw new UserException(option + ": there is no such directory; make it first");
          }
          Path directory = real(given);
          for (Path secret : secrets) {
            if (real(secret).startsWith(directory) || directory.startsWith(real(secret))) {
              throw new UserException(
                  option + ": it overlaps " + secret + ", which is the node's own; choose another");
            }
          }
          directories.put(tenant, directory);
        });
  }

  public Collection<Path> all() {
    return directories.values();
  }

  Optional<Path> of(@Nullable String tenant) {
    return Optional.ofNullable(directories.get(tenant));
  }
}
