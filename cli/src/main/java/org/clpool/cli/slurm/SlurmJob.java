package org.clpool.cli.slurm;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;

/**
 * The controller's record of a job.
 *
 * @param leader the first component of its heterogeneous job, else its own id. The components share
 *     one lease, under that id.
 * @param licences as the job's user typed them and the controller accepted them
 */
record SlurmJob(String id, String leader, String state, String licences) {
  /** The fields for squeue. The one that users choose comes last, so it can pose as no other. */
  static final String FORMAT = "%A %i %T %W";

  private static final String LICENCE = "clpool";
  private static final Pattern LINE =
      Pattern.compile("(\\d+) (?:(\\d+)\\+\\d+|\\S+) ([A-Z_]+) (.*)");

  /** A name, the server of a remote licence, and the rest. */
  private static final Pattern ITEM = Pattern.compile("([^@:=*(]*)(?:@[^:=*(]*)?(.*)");

  private static final Set<String> RUNNING =
      Set.of("RUNNING", "CONFIGURING", "SUSPENDED", "STOPPED", "RESIZING", "SIGNALING");

  static List<SlurmJob> parse(String listing) {
    return listing
        .lines()
        .map(LINE::matcher)
        .filter(Matcher::matches)
        .map(
            line ->
                new SlurmJob(
                    line.group(1),
                    Objects.requireNonNullElse(line.group(2), line.group(1)),
                    line.group(3),
                    line.group(4)))
        .toList();
  }

  /** What a prolog's variables say, where that is all there is to know. */
  static Optional<SlurmJob> fromProlog(Map<String, String> variables) {
    String id = variables.getOrDefault("SLURM_JOB_ID", "");
    // Both came with Slurm 23.02, since when only the leader of a heterogeneous job has licences.
    String licences = variables.get("SLURM_JOB_LICENSES");
    boolean isComplete =
        variables.containsKey("SLURM_JOB_START_TIME")
            && (licences != null || variables.getOrDefault("SLURM_HET_JOB_ID", id).equals(id));
    return isComplete
        ? Optional.of(new SlurmJob(id, id, "RUNNING", Objects.requireNonNullElse(licences, "")))
        : Optional.empty();
  }

  boolean runs() {
    return RUNNING.contains(state);
  }

  /** A user may give up a running job's licences, which Slurm then grants to another. */
  boolean holdsLicences() {
    return runs() && namesPool();
  }

  private boolean namesPool() {
    return licences.contains(LICENCE);
  }

  /** How many pool devices Slurm has set aside for the job. */
  int devices() {
    if (namesPool() && licences.contains("|")) {
      throw unclear();
    }
    int devices = 0;
    for (String text : licences.split("[,;]", -1)) {
      Matcher item = ITEM.matcher(text);
      if (item.matches() && item.group(1).equals(LICENCE)) {
        String count = item.group(2).isEmpty() ? ":1" : item.group(2);
        // Slurm takes more forms, such as numbers that wrap around, and counts them its own way.
        if (!count.matches("[:=*]\\d{1,5}")) {
          throw unclear();
        }
        devices += Integer.parseInt(count.substring(1));
      }
    }
    return devices;
  }

  private UserException unclear() {
    return new UserException(
        "cannot tell how many devices the licences '%s' grant; ask with -L clpool:N"
            .formatted(Text.harmless(licences)));
  }
}
