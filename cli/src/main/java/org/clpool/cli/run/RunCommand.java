package org.clpool.cli.run;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.Lease;
import org.clpool.proto.Refusal;
import org.clpool.proto.RefusedException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** `clpool run`. */
@Command(
    name = "run",
    customSynopsis =
        "clpool run [--local[=N] | --broker HOST:PORT --token-file FILE] [OPTION...] -- CMD...",
    description = {
      "Run a program with the pool as its only OpenCL platform.",
      "CMD and its children are one job and see the same devices. Streams, signals and the exit"
          + " status pass through. Inside a job, and with no option that chooses devices, CMD joins"
          + " that job."
    })
public final class RunCommand implements Callable<Integer>, PoolJob.Work {
  private static final long KILL_DELAY_SECONDS = 10;

  @Mixin private PoolJob job = new PoolJob();

  @Option(names = "--fuse", description = "Show the job's like devices as one.")
  private boolean fuse;

  @Option(names = "--per-rank", description = "Give each MPI rank its own share of the devices.")
  private boolean perRank;

  @Parameters(paramLabel = "CMD", arity = "1..*", description = "The program and its arguments.")
  private List<String> command = new ArrayList<>();

  private @Nullable Program program;

  @Override
  public Integer call() {
    program = new Program(command.size());
    Settings settings =
        job.settings()
            .withFlag(Setting.FUSE, "--fuse", fuse ? "1" : null)
            .withFlag(Setting.PER_RANK, "--per-rank", perRank ? "1" : null);
    int status = job.run(settings, command.get(0), this);
    if (status < 0) {
      Program.dieOf(-status);
      return 128 - status;
    }
    return status;
  }

  @Override
  public int run(Lease lease, Map<String, String> environment) {
    return Objects.requireNonNull(program).run(environment);
  }

  @Override
  public void lost(RefusedException refusal) {
    PoolJob.Work.super.lost(refusal);
    if (refusal.reason() == Refusal.Reason.REASON_FORBIDDEN) {
      Program.signal(Program.SIGTERM);
      CompletableFuture.delayedExecutor(KILL_DELAY_SECONDS, TimeUnit.SECONDS)
          .execute(() -> Program.signal(Program.SIGKILL));
    }
  }
}
