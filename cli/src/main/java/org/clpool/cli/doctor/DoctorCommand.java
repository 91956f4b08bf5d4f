package org.clpool.cli.doctor;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.UserException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code clpool doctor}. */
@Command(
    name = "doctor",
    description = {
      "Check this machine and its way to the pool, and name the mend for each fault.",
      "Checks the settings, the OpenCL loader, local drivers, the sandbox, the broker, the token"
          + " and the nodes, and then sends a word to each of up to eight devices and back. Exits"
          + " with 1 if a check fails."
    })
public final class DoctorCommand implements Callable<Integer> {
  /** Variables that the launcher script and workers read, and that are no settings. */
  private static final String OTHER_VARIABLES = "CLPOOL_(JAVA_OPTS|WORKER_.*)";

  @Mixin private BrokerOptions options = new BrokerOptions();

  @Override
  public Integer call() {
    Report report = new Report();
    Map<String, String> environment = System.getenv();
    Optional<Settings> settings = checkSettings(report, environment);
    boolean usesPool = settings.isEmpty() || !settings.get().brokers().isEmpty();
    HostChecks host = new HostChecks(report, environment);
    host.run(usesPool);
    if (settings.isEmpty()) {
      report.skip("broker", "the settings are wrong");
    } else if (!usesPool) {
      report.warn("broker", "none is set; to use a pool, give --broker or set CLPOOL_BROKER");
    } else if (new PoolChecks(report).run(settings.get()) && host.hasLoader()) {
      TransportCheck.run(report, settings.get(), environment);
    } else {
      report.skip("transport", "no job can start");
    }
    return report.conclude();
  }

  private Optional<Settings> checkSettings(Report report, Map<String, String> environment) {
    environment.keySet().stream()
        .filter(name -> name.matches("(?i)CLPOOL_.*") && !name.matches(OTHER_VARIABLES))
        .filter(name -> Setting.named(name).filter(s -> s.key().equals(name)).isEmpty())
        .sorted()
        .forEach(
            name ->
                report.warn("settings", "the variable " + name + " is ignored; " + advice(name)));
    try {
      Settings settings = options.settings();
      if (settings.brokers().isEmpty()) {
        report.ok("settings", "they are well formed");
      }
      for (Setting setting : Setting.values()) {
        settings
            .shown(setting)
            .map(
                value ->
                    setting.key()
                        + "="
                        + value
                        + " ("
                        + settings.origin(setting).orElseThrow()
                        + ")")
            .ifPresent(line -> report.ok("settings", line));
      }
      return Optional.of(settings);
    } catch (UserException e) {
      report.fail("settings", String.valueOf(e.getMessage()));
      return Optional.empty();
    }
  }

  private static String advice(String variable) {
    return Setting.named(variable)
        .map(setting -> "write " + setting.key())
        .orElse("docs/settings.md lists the settings");
  }
}
