package org.clpool.agent.limits;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.clpool.agent.Eventually;
import org.clpool.agent.sandbox.Installation;
import org.clpool.agent.spawn.WorkerProcess;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The real launcher around shell commands, under each way to bound them. */
final class TenantLimitsTest {
  private static final Bounds BOUNDS = new Bounds(64 << 20, 20, true, 1 << 30);

  /** Reads so many MiB into its memory, and then waits to write them. */
  private static final String HOLD = "dd if=/dev/zero bs=%dM count=1 iflag=fullblock | sleep 100";

  private static final String SPAWN = "for i in $(seq %d); do sleep 100 & done; wait";

  @TempDir private Path root;

  private final TenantLimits limits = new TenantLimits(tenant -> root.resolve(tenant), 1 << 20);
  private final List<Shell> started = new ArrayList<>();
  private final AtomicInteger weight = new AtomicInteger(1);
  private @Nullable Path group;

  private record Shell(String tenant, WorkerProcess process, CompletableFuture<String> stoppedFor)
      implements Member {
    @Override
    public long pid() {
      return process.pid();
    }

    @Override
    public boolean isServing() {
      return true;
    }

    @Override
    public void stop(String why) {
      stoppedFor.complete(why);
      process.kill();
    }
  }

  @AfterEach
  void endAll() throws IOException {
    List.copyOf(started).forEach(this::end);
    limits.close();
    if (group != null) {
      Files.delete(group);
    }
  }

  @Test
  void endsTheLargestWorkerOfATenantWhoseRamAddsUpToTooMuch() throws Exception {
    assertThat(limits.enforce(BOUNDS, null, tenant -> 1)).contains("64.0 MiB", "resource limits");
    Shell other = start("b", HOLD.formatted(55));
    Shell small = start("a", HOLD.formatted(25));
    Shell large = start("a", HOLD.formatted(45));

    assertThat(large.stoppedFor().get(60, TimeUnit.SECONDS)).contains("64.0 MiB", "--tenant-ram");
    assertThat(small.stoppedFor()).isNotDone();
    assertThat(other.stoppedFor()).isNotDone();
  }

  @Test
  void endsTheLargestWorkerOfATenantWithTooManyProcesses() throws Exception {
    limits.enforce(BOUNDS, null, tenant -> 1);
    Shell other = start("b", SPAWN.formatted(17));
    Shell small = start("a", SPAWN.formatted(5));
    Shell large = start("a", SPAWN.formatted(16));

    assertThat(large.stoppedFor().get(60, TimeUnit.SECONDS)).contains("20", "--tenant-processes");
    assertThat(small.stoppedFor()).isNotDone();
    assertThat(other.stoppedFor()).isNotDone();
  }

  @Test
  void aFullNodeEndsAWorkerOfTheTenantThatHasMostForItsWeight() throws Exception {
    limits.enforce(new Bounds(1 << 30, 20, false, 130 << 20), null, t -> t.equals("c") ? 4 : 1);
    Shell largest = start("b", HOLD.formatted(30));
    Shell weighty = start("c", HOLD.formatted(60));
    Shell small = start("a", HOLD.formatted(20));
    Shell larger = start("a", HOLD.formatted(25));

    assertThat(larger.stoppedFor().get(60, TimeUnit.SECONDS)).contains("130.0 MiB", "used up");
    assertThat(List.of(largest, weighty, small)).noneMatch(shell -> shell.stoppedFor().isDone());
  }

  @Test
  void refusesADirectoryThatIsNoControlGroup() {
    assertThatThrownBy(() -> limits.enforce(BOUNDS, root, tenant -> 1))
        .hasMessageContaining("--cgroup");
  }

  @Test
  void aControlGroupBoundsAndWeighsEachTenant() throws Exception {
    Path parent = makeGroup();
    assertThat(limits.enforce(BOUNDS, parent, t -> weight.get()))
        .contains("control groups, with CPU");
    Shell other = start("b", HOLD.formatted(40));

    weight.set(7);
    Eventually.holds(
        "the weight follows",
        () -> Files.readString(parent.resolve("tenant-b/cpu.weight")).equals("70\n"));
    Shell forker = start("a", SPAWN.formatted(30));
    assertThat(forker.process().exit().get(60, TimeUnit.SECONDS).status()).isNotZero();
    assertThat(end(forker).orElseThrow()).contains("--tenant-processes");
    assertThat(parent.resolve("tenant-a")).doesNotExist();

    assumeTrue(Files.readAllLines(Path.of("/proc/swaps")).size() == 1, "the host would swap");
    Shell eater = start("a", "exec dd if=/dev/zero of=/dev/null bs=100M count=1");
    assertThat(eater.process().exit().get(60, TimeUnit.SECONDS).status()).isEqualTo(128 + 9);
    assertThat(end(eater).orElseThrow()).contains("--tenant-ram");
    assertThat(other.process().exit()).isNotDone();
    assertThat(end(other)).isEmpty();
  }

  /** Beneath this process's own, which passes controllers on only if it is the root. */
  private Path makeGroup() throws IOException {
    String own = Files.readString(Path.of("/proc/self/cgroup")).strip().replaceFirst("^0::/", "");
    Path passed = ControlGroups.MOUNT.resolve(own).resolve("cgroup.subtree_control");
    assumeTrue(
        Files.isWritable(passed)
            && List.of(Files.readString(passed).split("\\s", -1))
                .containsAll(List.of("cpu", "memory", "pids")),
        "no control group of version 2 with the cpu, memory and pids controllers can be made here");
    group =
        Files.createDirectory(
            passed.resolveSibling("clpool-test-" + ProcessHandle.current().pid()));
    return group;
  }

  private Shell start(String tenant, String script) throws IOException {
    Shell shell =
        limits.start(
            tenant,
            options -> {
              List<String> line = new ArrayList<>(options);
              line.addAll(
                  0,
                  List.of(
                      Installation.nativeFile("clpool-launch").toString(),
                      "worker",
                      "--unconfined"));
              line.addAll(List.of("--scratch", root.resolve(tenant + started.size()).toString()));
              line.addAll(List.of("--", "/bin/sh", "-c", script));
              return new Shell(
                  tenant,
                  WorkerProcess.start(line, Map.of("PATH", "/usr/bin:/bin")),
                  new CompletableFuture<>());
            });
    started.add(shell);
    return shell;
  }

  private Optional<String> end(Shell shell) {
    shell.process().kill();
    shell.process().exit().join();
    started.remove(shell);
    return limits.ended(shell.tenant(), shell);
  }
}
