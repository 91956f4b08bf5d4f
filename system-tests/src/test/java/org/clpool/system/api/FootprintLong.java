package org.clpool.system.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.clpool.system.api.Proc.MIB;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The memory of shim and worker under heavy use. Needs 7 GiB; scripts/test-long runs it. */
@SuppressWarnings("NullAway.Init") // start sets the agent, first in each test.
class FootprintLong {
  private static final long BUFFER = 3072 * MIB;

  @RegisterExtension final Lab lab = new Lab();
  private Server agent;

  @ParameterizedTest(name = "{0}, {1}")
  @CsvSource({"tcp, mapped", "tcp, ring", "shm, mapped", "shm, ring"})
  void aHugeBufferMovesWithNoSecondCopy(String transport, String payloadPath) {
    Child program = start(transport, payloadPath, "big_buffer", BUFFER / MIB);
    long shimBefore = Proc.bytes(program.pid(), "VmRSS");
    Map<Long, Long> workersBefore =
        agent.process().descendants().stream()
            .collect(Collectors.toMap(ProcessHandle::pid, p -> Proc.bytes(p.pid(), "VmRSS")));

    program.send("\n").awaitOutput("checkpoint after");

    long worker = Proc.largestWorker(agent);
    long workerGrowth = Proc.bytes(worker, "VmHWM") - workersBefore.getOrDefault(worker, 0L);
    long shimGrowth = Proc.bytes(program.pid(), "VmHWM") - shimBefore;
    // The shim may map the buffer itself, whose pages then count for both processes.
    long shared = transport.equals("shm") && payloadPath.equals("mapped") ? BUFFER : 0;
    report(transport + ", " + payloadPath, shimGrowth, workerGrowth);
    assertThat(shimGrowth - shared).isLessThan(64 * MIB);
    assertThat(workerGrowth - BUFFER).isLessThan(64 * MIB);
    program.closeInput().await().succeeded();
  }

  @Test
  void aMillionCyclesLeaveMemoryFlat() {
    Child program = start("tcp", "mapped", "cycles", 1_250_000);
    long worker = Proc.busiestWorker(agent);
    long shimBefore = Proc.dataBytes(program.pid());
    long workerBefore = Proc.dataBytes(worker);

    program.send("\n").awaitOutput("checkpoint after");

    long shimGrowth = Proc.dataBytes(program.pid()) - shimBefore;
    long workerGrowth = Proc.dataBytes(worker) - workerBefore;
    report("a million cycles", shimGrowth, workerGrowth);
    // One leaked object a cycle would take at least 16 MB. A JVM's size wanders by a few.
    assertThat(shimGrowth).isLessThan(2 * MIB);
    assertThat(workerGrowth).isLessThan(12 * MIB);
    program.closeInput().await().succeeded();
  }

  private Child start(String transport, String payloadPath, String probe, long argument) {
    Path sockets = lab.newDirectory("sockets");
    Pool pool = new Pool(lab, lab.broker().args("--socket-dir", sockets).start());
    agent =
        pool.agent("node")
            .args("--socket-dir", sockets)
            .env("CLPOOL_PAYLOAD_PATH", payloadPath)
            // Netty's leak detector keeps records, which is not the product's memory.
            .env("CLPOOL_JAVA_OPTS", "")
            .start();
    return pool.guest(Programs.get(lab, probe), argument)
        .env("CLPOOL_TRANSPORT", transport)
        .timeout(Duration.ofMinutes(20))
        .start()
        .awaitOutput("checkpoint before");
  }

  private static void report(String what, long shimGrowth, long workerGrowth) {
    System.out.printf(
        "%s: the shim grew by %d KiB, the worker by %d KiB%n",
        what, shimGrowth >> 10, workerGrowth >> 10);
  }
}
