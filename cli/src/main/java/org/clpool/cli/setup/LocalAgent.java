package org.clpool.cli.setup;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.clpool.cli.doctor.HostChecks;
import org.clpool.cli.settings.Values;
import org.clpool.proto.Host;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/** This host's packaged agent. */
final class LocalAgent {
  private static final String USER = "clpool";
  private static final Path STATE = Path.of("/var/lib/clpool/agent");
  private static final Path TOKEN = STATE.resolve("agent.token");

  private LocalAgent() {}

  /** Why the agent would have no device to serve, and the mend. */
  static Optional<String> lackOfDevices() {
    Map<String, String> environment = new HashMap<>(System.getenv());
    environment.putAll(Service.AGENT.options().variables());
    return HostChecks.lackOfDevices(environment);
  }

  static String name(OptionsFile options) {
    return options.option("--name").orElseGet(Host::name);
  }

  /** The token that it has, unless that is damaged. */
  static Optional<Token> token() {
    try {
      return Optional.of(Values.tokenIn(TOKEN));
    } catch (UserException e) {
      return Optional.empty();
    }
  }

  /** A null token leaves the one that it has. */
  static void start(OptionsFile options, @Nullable String token, Changes changes) {
    Service.AGENT.start(options, token == null ? null : () -> install(token, changes), changes);
  }

  private static void install(String token, Changes changes) {
    // The agent fills its directory, so that stays.
    try (Changes lasting = new Changes()) {
      lasting.directory(STATE, "rwx------", USER);
      lasting.keep();
    }
    changes.write(TOKEN, token + "\n", "rw-------", USER);
  }
}
