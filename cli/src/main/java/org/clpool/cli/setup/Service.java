package org.clpool.cli.setup;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.clpool.cli.terminal.Progress;
import org.clpool.proto.Address;
import org.clpool.proto.Refusal;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/** One of the packaged systemd services. */
record Service(String name, int defaultPort) {
  static final Service BROKER = new Service("clpool-broker", Address.BROKER_PORT);
  static final Service AGENT = new Service("clpool-agent", Address.AGENT_PORT);

  /** A driver's first start may compile for minutes. */
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  private static final Duration PAUSE = Duration.ofMillis(250);

  private record Ended(boolean succeeded, String output) {}

  /** Refuses a host on which this service cannot be set up. */
  void require(String command) {
    if (!Files.isDirectory(Path.of("/run/systemd/system"))) {
      throw new UserException(
          "`clpool %s` needs systemd. Without it, start `%s` yourself, as docs/operations.md shows"
              .formatted(command, name.replace('-', ' ')));
    }
    if (!run("id", "-u").output().equals("0")) {
      throw new UserException("`clpool " + command + "` changes this host; run it with sudo");
    }
    if (!run("systemctl", "show", "--property=LoadState", name).output().endsWith("=loaded")) {
      throw new UserException(
          "systemd has no service %s, or it is masked. Install the clpool package, or the tarball's units as docs/install.md shows"
              .formatted(name));
    }
  }

  OptionsFile options() {
    try {
      return new OptionsFile(Files.exists(file()) ? Files.readString(file()) : "");
    } catch (IOException e) {
      throw UserException.of("cannot read " + file(), e);
    }
  }

  Address listen(OptionsFile options) {
    return Address.parse(options.option("--listen").orElse("127.0.0.1"), defaultPort);
  }

  /** Whether it is as installed, where it has never been told to serve anything but loopback. */
  boolean isUntouched() {
    return !isInUse() && listen(options()).equals(Address.tcp("127.0.0.1", defaultPort));
  }

  boolean isInUse() {
    return is("enabled") || is("active");
  }

  /**
   * Enables and starts it. One that runs is restarted only if it gets other options or a new token.
   *
   * @param newToken writes that token
   */
  void start(OptionsFile options, @Nullable Runnable newToken, Changes changes) {
    boolean hasNewOptions = !options.equals(options());
    boolean wasActive = is("active");
    boolean restarts = !wasActive || hasNewOptions || newToken != null;
    if (restarts && wasActive) {
      // When the files are back.
      changes.onFailure(() -> control("start"));
    }
    if (newToken != null) {
      newToken.run();
    }
    if (hasNewOptions) {
      changes.write(file(), options.text(), mode(), null);
    }
    if (!is("enabled")) {
      changes.onFailure(() -> control("disable"));
      control("enable");
    }
    if (restarts) {
      changes.onFailure(() -> control("stop"));
      run("systemctl", "reset-failed", name);
      Progress.during(() -> "starting " + name, () -> control("restart"));
    }
  }

  /** Tries until the attempt is no longer refused as unavailable, or the service has failed. */
  <T> T await(Supplier<T> attempt) {
    long deadlineNs = System.nanoTime() + PATIENCE.toNanos();
    return Progress.during(
        () -> "waiting for " + name,
        () -> {
          while (true) {
            try {
              return attempt.get();
            } catch (RefusedException e) {
              if (e.reason() != Refusal.Reason.REASON_UNAVAILABLE) {
                throw e;
              }
              if (!is("active")) {
                throw failure("stopped");
              }
              if (System.nanoTime() - deadlineNs > 0) {
                throw failure("does not serve after " + Text.duration(PATIENCE.toMillis()));
              }
            }
            LockSupport.parkNanos(PAUSE.toNanos());
          }
        });
  }

  /** With the service's own last words, which name the mend. */
  private UserException failure(String what) {
    String start = run("systemctl", "show", "--property=InvocationID", "--value", name).output();
    ProcessBuilder journal =
        new ProcessBuilder("journalctl", "-q", "--output=cat", "_SYSTEMD_INVOCATION_ID=" + start);
    Optional<String> last =
        run(journal.redirectError(ProcessBuilder.Redirect.DISCARD))
            .output()
            .lines()
            .reduce((earlier, later) -> later);
    return new UserException(
        "%s %s%s. Its log is in `journalctl -u %s`"
            .formatted(
                name,
                what,
                last.map(line -> ": " + line.replace("clpool: ", "")).orElse(""),
                name));
  }

  private Path file() {
    return Path.of("/etc/default", name);
  }

  /** The administrator may have closed the file. */
  private String mode() {
    try {
      return PosixFilePermissions.toString(Files.getPosixFilePermissions(file()));
    } catch (IOException absent) {
      return "rw-r--r--";
    }
  }

  private boolean is(String state) {
    return run("systemctl", "--quiet", "is-" + state, name).succeeded();
  }

  private Ended control(String verb) {
    Ended ended = run("systemctl", verb, name);
    if (!ended.succeeded()) {
      throw new UserException("cannot " + verb + " " + name + ": " + ended.output());
    }
    return ended;
  }

  private static Ended run(String... words) {
    return run(new ProcessBuilder(words).redirectErrorStream(true));
  }

  private static Ended run(ProcessBuilder command) {
    try {
      Process process = command.start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
      return new Ended(process.onExit().join().exitValue() == 0, output);
    } catch (IOException e) {
      throw UserException.of("cannot run " + command.command().get(0), e);
    }
  }
}
