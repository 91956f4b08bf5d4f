package org.clpool.cli.slurm;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;

/** Asks Slurm, through its own commands. */
final class Slurm {
  private static final Duration TIMEOUT = Duration.ofMinutes(2);
  private static final Pattern CLUSTER = Pattern.compile("(?m)^ClusterName\\s*=\\s*(\\S+)");

  private Slurm() {}

  /** A variable that slurmd gives to prologs and epilogs. No job's user can set it. */
  static String variable(String name) {
    String value = System.getenv(name);
    if (value == null || value.isEmpty()) {
      throw new UserException(
          name + " is not set; this command is for the prolog and epilog of docs/slurm.md");
    }
    return value;
  }

  static String cluster() {
    String given = System.getenv("SLURM_CLUSTER_NAME");
    if (given != null) {
      return given;
    }
    Matcher name = CLUSTER.matcher(output("scontrol", "show", "config"));
    if (!name.find()) {
      throw new UserException("`scontrol show config` gives no ClusterName");
    }
    return name.group(1);
  }

  static List<SlurmJob> jobs() {
    return SlurmJob.parse(output("squeue", "--all", "--noheader", "--format", SlurmJob.FORMAT));
  }

  /**
   * The job, or all components of its heterogeneous job. The leader is the controller's word, as a
   * prolog's SLURM_HET_JOB_ID may come from the user's srun.
   */
  static List<SlurmJob> components(String id) {
    // Asked for by the id of a job array or a leader, squeue lists all its tasks or components.
    List<SlurmJob> listed = jobs(id);
    String leader =
        listed.stream().filter(j -> j.id().equals(id)).map(SlurmJob::leader).findAny().orElse(id);
    return (leader.equals(id) ? listed : jobs(leader))
        .stream().filter(job -> job.leader().equals(leader)).toList();
  }

  private static List<SlurmJob> jobs(String id) {
    return SlurmJob.parse(
        output("squeue", "--all", "--noheader", "--format", SlurmJob.FORMAT, "--jobs", id));
  }

  static String gresListing(String node) {
    return output("slurmd", "-G", "-N", node);
  }

  private static String output(String... command) {
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    // A filter from the caller's shell would make running jobs look ended.
    builder.environment().keySet().removeIf(name -> name.matches("SQUEUE_.*|SLURM_CLUSTERS"));
    try {
      Process process = builder.start();
      CompletableFuture.delayedExecutor(TIMEOUT.toSeconds(), TimeUnit.SECONDS)
          .execute(process::destroyForcibly);
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      if (process.onExit().join().exitValue() != 0) {
        throw new UserException(command[0] + " failed: " + Text.harmless(output.strip(), 500));
      }
      return output;
    } catch (IOException e) {
      throw UserException.of("cannot run " + command[0], e);
    }
  }
}
