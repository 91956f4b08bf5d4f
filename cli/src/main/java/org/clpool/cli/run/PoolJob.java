package org.clpool.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Stack;
import java.util.stream.Collectors;
import org.clpool.agent.sandbox.TemporaryDirectory;
import org.clpool.cli.local.LoaderSettings;
import org.clpool.cli.local.LocalPool;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.Address;
import org.clpool.proto.Host;
import org.clpool.proto.JoinJob;
import org.clpool.proto.Lease;
import org.clpool.proto.OpenJob;
import org.clpool.proto.PrivateFiles;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Text;
import org.clpool.proto.ToBroker;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IParameterPreprocessor;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/** The options that say where a job runs, and the job itself for as long as some work takes. */
public final class PoolJob {
  private static final int MAX_LOCAL_NODES = 256;

  @Option(
      names = "--local",
      paramLabel = "N",
      arity = "0..1",
      preprocessor = OptionalCount.class,
      description = "Use a private pool of N nodes (default: 1) on this host's own devices.")
  private @Nullable Integer localNodes;

  @Mixin private BrokerOptions pool = new BrokerOptions();
  @Mixin private JobOptions choice = new JobOptions();

  /** What is done while the job lasts. */
  public interface Work {

    /** Starts programs with this environment, and returns their status. */
    int run(Lease lease, Map<String, String> environment);

    /** The broker has ended the job, or no longer knows it. Called on another thread. */
    default void lost(RefusedException refusal) {
      System.err.println("clpool: " + Text.harmless(UserException.describe(refusal)));
    }
  }

  /** Does the work with all devices of a private pool of one node, whatever the user has set. */
  public static int runPrivately(String name, Work work) {
    PoolJob job = new PoolJob();
    job.localNodes = 1;
    return job.run(Settings.none(), name, work);
  }

  Settings settings() {
    return choice.over(pool.settings());
  }

  /** The name is the program's, for logs and status. */
  int run(Settings settings, String name, Work work) {
    Path shim = shim(settings);
    return localNodes == null
        ? runOnPool(name, work, settings, shim)
        : runLocally(name, work, settings, shim, localNodes);
  }

  private int runOnPool(String name, Work work, Settings settings, Path shim) {
    if (settings.brokers().isEmpty()) {
      throw new UserException(
          "no broker is set. Give --broker HOST:PORT or set CLPOOL_BROKER, or use --local for a"
              + " private pool");
    }
    try (TemporaryDirectory directory = TemporaryDirectory.create()) {
      return run(name, work, settings, shim, directory.path());
    }
  }

  private int runLocally(String name, Work work, Settings settings, Path shim, int nodes) {
    if (pool.isGiven()) {
      throw new UserException("--local starts its own broker; leave out --broker and --token-file");
    }
    if (nodes < 1 || nodes > MAX_LOCAL_NODES) {
      throw new UserException("--local takes 1 to " + MAX_LOCAL_NODES + " nodes");
    }
    try (LocalPool local = LocalPool.start(nodes)) {
      Settings own =
          settings
              .withFlag(Setting.BROKER, "--local", list(local.brokers()))
              .withFlag(Setting.TOKEN_FILE, "--local", local.clientTokenFile().toString());
      return run(name, work, own, shim, local.directory());
    }
  }

  private int run(String name, Work work, Settings settings, Path shim, Path directory) {
    List<Address> brokers = BrokerOptions.brokers(settings);
    Patience patience = new Patience(settings.duration(Setting.WAIT).orElse(Duration.ZERO));
    // A broker writes the token's file when it first starts.
    Token token =
        patience.retry(
            () -> BrokerOptions.token(settings),
            failure -> settings.path(Setting.TOKEN_FILE).isPresent());
    try (HeldJob job = new HeldJob(brokers, token, request(settings, name), patience, work::lost)) {
      Path leaseFile = directory.resolve("lease");
      Lease lease = job.hold(latest -> write(leaseFile, latest.toByteArray()));
      Map<String, String> environment = new HashMap<>(System.getenv());
      settings.exportFlags(environment);
      // Whole paths, as the program may change its directory or its HOME.
      environment.put(Setting.BROKER.key(), list(brokers));
      exportToken(settings, token, environment);
      environment.put(Setting.JOB.key(), lease.getJob());
      environment.put(Setting.LEASE_FILE.key(), leaseFile.toString());
      hideOtherPlatforms(shim, directory.resolve("vendors"), environment);
      return work.run(lease, environment);
    }
  }

  private ToBroker request(Settings settings, String name) {
    Optional<String> enclosing = settings.text(Setting.JOB);
    if (enclosing.isPresent() && localNodes == null && !pool.isGiven() && !choice.isGiven()) {
      return ToBroker.newBuilder().setJoinJob(JoinJob.newBuilder().setJob(enclosing.get())).build();
    }
    return ToBroker.newBuilder()
        .setOpenJob(
            OpenJob.newBuilder()
                .setRequest(settings.deviceRequest())
                .setHost(Host.name())
                .setBootId(Host.bootId())
                .setProgram(Text.harmless(name.substring(name.lastIndexOf('/') + 1), 200)))
        .build();
  }

  /** The token itself where its file is a pipe or a descriptor, which serves one reader. */
  private static void exportToken(Settings settings, Token token, Map<String, String> environment) {
    Optional<Path> file =
        settings
            .path(Setting.TOKEN_FILE)
            .map(Path::toAbsolutePath)
            .filter(path -> Files.isRegularFile(path) && !path.startsWith("/dev/fd"));
    environment.remove((file.isPresent() ? Setting.TOKEN : Setting.TOKEN_FILE).key());
    environment.put(
        (file.isPresent() ? Setting.TOKEN_FILE : Setting.TOKEN).key(),
        file.map(Path::toString).orElseGet(token::reveal));
  }

  private static void hideOtherPlatforms(Path shim, Path vendors, Map<String, String> environment) {
    write(vendors.resolve("clpool.icd"), (shim + "\n").getBytes(UTF_8));
    try {
      LoaderSettings.confine(environment, vendors);
    } catch (IOException e) {
      throw UserException.of("cannot write to " + vendors, e);
    }
  }

  private static Path shim(Settings settings) {
    Path built = Path.of(System.getProperty("clpool.home"), "native", "libclpool_icd.so");
    Path shim = settings.path(Setting.SHIM).orElse(built).toAbsolutePath();
    if (!Files.isRegularFile(shim)) {
      throw new UserException(
          "the shim " + shim + " is missing. Build or install clpool again, or mend CLPOOL_SHIM");
    }
    return shim;
  }

  private static void write(Path file, byte[] content) {
    try {
      PrivateFiles.directory(PrivateFiles.parent(file));
      PrivateFiles.write(file, content, false);
    } catch (IOException e) {
      throw UserException.of("cannot write " + file, e);
    }
  }

  private static String list(List<Address> brokers) {
    return brokers.stream()
        .map(a -> a.isUnix() ? Address.unix(Path.of(a.path()).toAbsolutePath()) : a)
        .map(Address::toString)
        .collect(Collectors.joining(","));
  }

  /** Keeps `--local clinfo` from taking the program for its number. */
  static final class OptionalCount implements IParameterPreprocessor {
    @Override
    @SuppressWarnings("JdkObsolete") // picocli's signature.
    public boolean preprocess(
        Stack<String> words, CommandSpec command, ArgSpec option, Map<String, Object> info) {
      if (" ".equals(info.get("separator")) && (words.isEmpty() || !words.peek().matches("\\d+"))) {
        words.push("1");
      }
      return false;
    }
  }
}
