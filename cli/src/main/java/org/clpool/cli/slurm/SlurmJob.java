package org.clpool.cli.slurm;

import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;

/**
 * The controller's record of a job.
 *
 * @param licences as the job's user typed them and the controller accepted them
 */
record SlurmJob(String id, String state, String licences) {
  /** The fields for squeue. The one that users choose comes last, so it can pose as no other. */
  static final String FORMAT = "%A %T %W";

  private static final String LICENCE = "clpool";
  private static final Pattern LINE = Pattern.compile("(\\d+) ([A-Z_]+) (.*)");
  private static final Pattern ITEM = Pattern.compile("([^:*]*)(?:[:*](.*))?");
  private static final Set<String> RUNNING =
      Set.of("RUNNING", "CONFIGURING", "SUSPENDED", "STOPPED", "RESIZING", "SIGNALING");

  static List<SlurmJob> parse(String listing) {
    return listing
        .lines()
        .map(LINE::matcher)
        .filter(Matcher::matches)
        .map(line -> new SlurmJob(line.group(1), line.group(2), line.group(3)))
        .toList();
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
        String count = item.group(2) == null ? "1" : item.group(2);
        // Slurm takes more forms, such as numbers that wrap around, and counts them its own way.
        if (!count.matches("\\d{1,5}")) {
          throw unclear();
        }
        devices += Integer.parseInt(count);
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
