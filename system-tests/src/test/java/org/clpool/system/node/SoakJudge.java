package org.clpool.system.node;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.clpool.system.fixture.Result;

/**
 * Decides whether the injected faults explain how a run of random-model ended. Each complaint of
 * the shim needs a fault of a kind that causes it, on a host that it concerns, while the program
 * ran. An OpenCL error needs a complaint that leads to it.
 */
final class SoakJudge {
  /** The name of the broker's host. */
  static final String CONTROL = "control";

  enum Kind {
    RESET,
    CUT,
    WORKER_KILLED,
    BROKER_KILLED,
    DRAINED,
    RESTARTED
  }

  record Fault(Kind kind, String host, Instant began, Instant ended) {}

  record Run(String host, Instant began, Instant ended, boolean wasKilled, Result result) {}

  enum Verdict {
    MATCHED_THE_MODEL,
    WAS_KILLED,
    LOST_A_KILLED_WORKER,
    COULD_NOT_REACH_A_NODE,
    GOT_NO_DEVICES_IN_AN_OUTAGE
  }

  private static final int OPENCL_ERROR = 2;
  private static final int SIGKILLED = 128 + 9;

  /** Until a host is found again on its link, or an agent hears that its spare is dead. */
  private static final Duration AFTERMATH = Duration.ofSeconds(4);

  /** Until the agents are back with the broker. TCP pauses for as long as a cut has lasted. */
  private static final Duration REGISTRATION = Duration.ofSeconds(20);

  /** CL_DEVICE_NOT_FOUND and CL_PLATFORM_NOT_FOUND_KHR. */
  private static final Set<Integer> ERRORS_OF_NO_DEVICES = Set.of(-1, -1001);

  /** No device, no resources, a failed dependency, and a program not built for that device. */
  private static final Set<Integer> ERRORS_OF_A_LOST_NODE = Set.of(-2, -5, -14, -45);

  private static final Pattern COMPLAINT = Pattern.compile("(?m)^clpool: (.*)$");
  private static final Pattern ERROR = Pattern.compile("OpenCL error (-?\\d+) from");
  private static final Pattern ABOUT_NODE = Pattern.compile(" node ([^\\s:]+)");
  private static final Pattern CLOSED =
      Pattern.compile(
          "was closed|reset by peer|connection abort|Broken pipe|worker did not answer");
  private static final Pattern SILENT =
      Pattern.compile("in time|timed out|No route to host|is unreachable|worker did not answer");
  private static final Pattern SHORT_OF_NODES =
      Pattern.compile("asked for .*(no nodes|none|only \\d|on a node that is)");

  private final List<Fault> faults = new ArrayList<>();

  /** Faults come in the order of their ends. */
  void injected(Fault fault) {
    faults.add(fault);
  }

  /** Throws AssertionError for what no fault explains. Runs come in the order of their ends. */
  Verdict judge(Run run) {
    Result result = run.result();
    require(!result.err().contains("WRONG BYTE"), "a wrong byte", run);
    List<Verdict> causes = new ArrayList<>();
    List<String> complaints = firstGroups(COMPLAINT, result.err());
    boolean lostSession = complaints.stream().anyMatch(line -> line.startsWith("lost the session"));
    for (String complaint : complaints) {
      // What another node was fetching from the lost one.
      if (!(lostSession && complaint.startsWith("a command failed"))) {
        causes.add(explain(complaint, run));
      }
    }
    List<String> errors = firstGroups(ERROR, result.err());
    if (!errors.isEmpty()) {
      int status = result.status();
      require(status == OPENCL_ERROR || wasKilled(run), "the status " + status, run);
      int error = Integer.parseInt(errors.get(0));
      return causes.stream()
          .filter(cause -> errorsOf(cause).contains(error))
          .findFirst()
          .orElseThrow(() -> unexplained("the error " + error, run));
    }
    if (wasKilled(run)) {
      return Verdict.WAS_KILLED;
    }
    require(
        result.status() == 0 && result.out().contains("matched the model"),
        "an end with the status " + result.status() + " and no result",
        run);
    return Verdict.MATCHED_THE_MODEL;
  }

  private static boolean wasKilled(Run run) {
    return run.wasKilled() && run.result().status() == SIGKILLED;
  }

  private static Set<Integer> errorsOf(Verdict cause) {
    return cause == Verdict.GOT_NO_DEVICES_IN_AN_OUTAGE
        ? ERRORS_OF_NO_DEVICES
        : ERRORS_OF_A_LOST_NODE;
  }

  private Verdict explain(String complaint, Run run) {
    String node = firstGroups(ABOUT_NODE, complaint).stream().findFirst().orElse("");
    boolean namesKill = complaint.contains("SIGKILL");
    // No cut lasts for the grace period, so a session outlives every fault but its worker's death.
    if (complaint.startsWith("lost the session") && namesKill && takeKill(node, run)) {
      return Verdict.LOST_A_KILLED_WORKER;
    }
    if (complaint.startsWith("cannot use node")) {
      if (linkExplains(complaint, node, run)) {
        return Verdict.COULD_NOT_REACH_A_NODE;
      }
      // A worker that dies before its Welcome leaves only a closed connection, and no cause.
      if ((namesKill || CLOSED.matcher(complaint).find()) && takeKill(node, run)) {
        return Verdict.LOST_A_KILLED_WORKER;
      }
    }
    if (complaint.startsWith("no devices") && outageExplains(complaint, run)) {
      return Verdict.GOT_NO_DEVICES_IN_AN_OUTAGE;
    }
    throw unexplained('"' + complaint + '"', run);
  }

  private boolean linkExplains(String complaint, String peer, Run run) {
    return during(run, AFTERMATH).stream()
        .filter(fault -> fault.host().equals(peer) || fault.host().equals(run.host()))
        .anyMatch(
            fault ->
                (fault.kind() == Kind.RESET && CLOSED.matcher(complaint).find())
                    || (fault.kind() == Kind.CUT && SILENT.matcher(complaint).find()));
  }

  private boolean outageExplains(String complaint, Run run) {
    if (SHORT_OF_NODES.matcher(complaint).find()) {
      return during(run, REGISTRATION).stream()
          .anyMatch(fault -> fault.kind() != Kind.WORKER_KILLED && !isGuest(fault.host()));
    }
    boolean isDown = complaint.contains("Connection refused") || CLOSED.matcher(complaint).find();
    return linkExplains(complaint, CONTROL, run)
        || (isDown
            && during(run, Duration.ZERO).stream()
                .anyMatch(fault -> fault.kind() == Kind.BROKER_KILLED));
  }

  static String guest(int number) {
    return "guest" + number;
  }

  private static boolean isGuest(String host) {
    return host.startsWith("guest");
  }

  /** A worker serves one program, so its death explains no second one. */
  private boolean takeKill(String node, Run run) {
    return during(run, AFTERMATH).stream()
        .filter(fault -> fault.kind() == Kind.WORKER_KILLED && fault.host().equals(node))
        .findFirst()
        .map(faults::remove)
        .orElse(false);
  }

  private List<Fault> during(Run run, Duration aftermath) {
    return faults.stream()
        .filter(fault -> !fault.began().isAfter(run.ended()))
        .filter(fault -> !fault.ended().plus(aftermath).isBefore(run.began()))
        .toList();
  }

  private void require(boolean holds, String what, Run run) {
    if (!holds) {
      throw unexplained(what, run);
    }
  }

  private AssertionError unexplained(String what, Run run) {
    return new AssertionError(
        "no fault explains %s\n%s\n--- faults\n%s".formatted(what, run, during(run, REGISTRATION)));
  }

  private static List<String> firstGroups(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(match -> match.group(1)).toList();
  }
}
