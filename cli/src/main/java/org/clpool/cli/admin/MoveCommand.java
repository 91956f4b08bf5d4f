package org.clpool.cli.admin;

import java.time.Duration;
import java.util.List;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.terminal.Progress;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.MoveJob;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.MoveText;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** `clpool move`. */
@Command(
    name = "move",
    description = {
      "Move a running job to other devices of the same model and driver.",
      "Its programs see a pause. If the move fails they go on where they were, and the exit status"
          + " is 1. A client token can move only its own tenant's jobs."
    })
public final class MoveCommand implements Runnable {
  /** Longer than a broker spends on a job, with all its attempts. */
  private static final Duration TIMEOUT = Duration.ofHours(2);

  @Mixin private BrokerOptions pool = new BrokerOptions();

  @Parameters(paramLabel = "JOB", description = "The job's id, from `clpool status`.")
  private String job = "";

  @Option(
      names = "--to",
      paramLabel = "NODE",
      description = "Where to (default: the best devices elsewhere, on another node if possible).")
  private String to = "";

  @Override
  public void run() {
    MoveJob.Builder request = MoveJob.newBuilder().setJob(job).setTo(to);
    for (MoveStatus move : await(pool, AdminRequest.newBuilder().setMoveJob(request))) {
      if (move.getState() != MoveStatus.State.STATE_DONE) {
        throw new UserException("job " + move.getJob() + " " + MoveText.of(move));
      }
      print(move);
    }
  }

  /** Sends a request that starts moves, and waits for their ends. */
  static List<MoveStatus> await(BrokerOptions pool, AdminRequest.Builder request) {
    return Progress.during(() -> underWay(pool), () -> pool.ask(request, TIMEOUT))
        .getMoves()
        .getMovesList();
  }

  private static String underWay(BrokerOptions pool) {
    List<MoveStatus> moves =
        pool.status().getMovesList().stream()
            .filter(move -> move.getState() == MoveStatus.State.STATE_UNDER_WAY)
            .toList();
    return moves.isEmpty()
        ? "waiting for the broker"
        : "%s under way: job %s %s"
            .formatted(
                Text.count(moves.size(), "move"), moves.get(0).getJob(), MoveText.of(moves.get(0)));
  }

  static void print(MoveStatus move) {
    System.out.println("Job " + move.getJob() + " " + MoveText.of(move) + ".");
  }
}
