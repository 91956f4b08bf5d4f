package org.clpool.cli.slurm;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.clpool.agent.cards.Gpu;
import org.clpool.agent.cards.Gpus;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.Host;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code clpool slurm}. */
@Command(name = "slurm", description = "Work with Slurm; see docs/slurm.md.")
public final class SlurmCommand {
  private static final String TOKEN_FILE = "/etc/clpool/slurm.token";
  private static final long LAST_TRY_MS = 3_000;
  private static final Path ROOT = Path.of("/");

  @Command(description = "Print this node's lines for gres.conf: one for each GPU and its files.")
  void gres(
      @Option(
              names = "--node",
              paramLabel = "NAME",
              description = "Slurm's name for this node (default: the short host name).")
          @Nullable String node) {
    List<Gpu> gpus = Gpus.scan(ROOT);
    if (gpus.isEmpty()) {
      throw new UserException(
          "this host has no PCI device with a render node or an NVIDIA device file; check that the"
              + " GPUs' kernel driver is loaded");
    }
    String name = Objects.requireNonNullElseGet(node, () -> Host.name().replaceFirst("\\..*", ""));
    Gres.configuration(name, gpus).forEach(System.out::println);
  }

  @Command(
      description = {
        "End the leases of Slurm jobs that no longer run, and print their names.",
        "Run it as root. The token is CLPOOL_TOKEN_FILE from the environment, else " + TOKEN_FILE
      })
  void sweep() {
    try {
      if (!Files.getAttribute(Path.of("/proc/self"), "unix:uid").equals(0)) {
        throw new UserException("run this as root: Slurm may hide running jobs from other users");
      }
      new KeptJobs(settings(), Slurm.cluster()).sweep().forEach(System.out::println);
    } catch (IOException e) {
      throw UserException.of("cannot end the leases", e);
    }
  }

  @Command(hidden = true, description = "For the shipped prolog.")
  void prolog(
      @Option(names = "--deadline", paramLabel = "MS", description = "When it is killed, or 0.")
          long deadlineMs,
      @Parameters(paramLabel = "DIRECTORY") Path path)
      throws InterruptedException {
    String id = Slurm.variable("SLURM_JOB_ID");
    int uid = Integer.parseUnsignedInt(Slurm.variable("SLURM_JOB_UID"));
    JobDirectory directory = new JobDirectory(path);
    try {
      findCards(directory);
      List<SlurmJob> components = componentsOf(id);
      String leader = leader(components, id);
      if (!leader.equals(id)) {
        directory.linkFrom(leader);
      }
      if (components.stream().anyMatch(SlurmJob::holdsLicences)) {
        directory.markAsked();
      }
      int devices = components.stream().filter(SlurmJob::runs).mapToInt(SlurmJob::devices).sum();
      if (devices > 0) {
        Settings settings = settings();
        KeptJobs jobs = new KeptJobs(settings, Slurm.cluster());
        directory.writeGrant(
            jobs.open(leader, uid, devices, longestWait(deadlineMs)), uid, settings);
      }
    } catch (IOException e) {
      throw UserException.of("cannot write to " + path, e);
    }
  }

  @Command(hidden = true, description = "For the shipped epilog.")
  void epilog() {
    String id = Slurm.variable("SLURM_JOB_ID");
    // A job that shrinks runs the epilog on the nodes that it leaves.
    List<SlurmJob> components = Slurm.components(id);
    if (components.stream().anyMatch(SlurmJob::holdsLicences)) {
      return;
    }
    try {
      new KeptJobs(settings(), Slurm.cluster()).close(leader(components, id));
    } catch (IOException e) {
      throw UserException.of("cannot end the lease", e);
    }
  }

  /** Most jobs with a GPU do not render, so a failure here does not stop them. */
  private static void findCards(JobDirectory directory) throws IOException {
    String indices = System.getenv("SLURM_JOB_GPUS");
    if (indices == null || indices.isEmpty()) {
      return;
    }
    try {
      List<Gpu> gpus = Gpus.scan(ROOT);
      if (gpus.stream().anyMatch(gpu -> gpu.card() != null)) {
        String listing = Slurm.gresListing(Slurm.variable("SLURMD_NODENAME"));
        directory.writeCards(Gres.cards(indices, listing, gpus));
      }
    } catch (UserException e) {
      System.err.println("clpool: VGL_DISPLAY is not set: " + e.getMessage());
    }
  }

  /** A job whose record cannot be had may well want no device, so it runs without. */
  private static List<SlurmJob> componentsOf(String id) {
    try {
      return SlurmJob.fromProlog(System.getenv())
          .map(List::of)
          .orElseGet(() -> Slurm.components(id));
    } catch (UserException e) {
      System.err.println("clpool: this job gets no pool devices: " + e.getMessage());
      return List.of();
    }
  }

  private static String leader(List<SlurmJob> components, String id) {
    return components.isEmpty() ? id : components.get(0).leader();
  }

  /** Leaves time for a last try, so that the job learns the broker's reason for a failure. */
  private static Optional<Duration> longestWait(long deadlineMs) {
    return deadlineMs == 0
        ? Optional.empty()
        : Optional.of(Duration.ofMillis(deadlineMs - System.currentTimeMillis() - LAST_TRY_MS));
  }

  /** A token that the node's settings give to all programs is not the administrator's. */
  private static Settings settings() {
    String file = System.getenv().getOrDefault(Setting.TOKEN_FILE.key(), "");
    return Settings.load()
        .withFlag(Setting.TOKEN_FILE, Setting.TOKEN_FILE.key(), file.isEmpty() ? TOKEN_FILE : file);
  }
}
