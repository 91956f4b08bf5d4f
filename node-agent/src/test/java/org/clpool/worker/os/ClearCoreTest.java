package org.clpool.worker.os;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ClearCoreTest {
  private static final int TRIES = 20;
  // In a thread's stat file, counted from the field after its name.
  private static final int PROCESSOR_FIELD = 36;

  private final ExecutorService poller = Executors.newSingleThreadExecutor();
  private final List<Thread> spinners = new ArrayList<>();
  private volatile boolean ended;
  private String here;
  private String there;

  @BeforeEach
  void pinThePoller() throws Exception {
    int[] cores = allowedCores(ownId());
    assumeTrue(cores.length > 1, "there is one core");
    here = String.valueOf(cores[0]);
    there = String.valueOf(cores[1]);
    allow(poller.submit(ClearCoreTest::ownId).get(), here);
  }

  @AfterEach
  void endThreads() throws InterruptedException {
    ended = true;
    poller.shutdown();
    for (Thread spinner : spinners) {
      spinner.join();
    }
  }

  @Test
  void aBatchThreadMovesToTheBusierCoreAndKeepsBoth() throws Exception {
    // With so many over there, the kernel has no cause of its own to move it.
    for (int i = 0; i < 3; i++) {
      allow(startBatchThread(), there);
    }
    String thread = startBatchThread();
    String core = here;
    for (int i = 0; i < TRIES && core.equals(here); i++) {
      allow(thread, here);
      allow(thread, here + "," + there);
      core = clearAndFind(thread);
    }
    assertThat(core).isEqualTo(there);
    assertThat(allowedCores(thread))
        .containsExactly(Integer.parseInt(here), Integer.parseInt(there));
  }

  @Test
  void aPinnedThreadStays() throws Exception {
    String thread = startBatchThread();
    allow(thread, here);
    assertThat(clearAndFind(thread)).isEqualTo(here);
    assertThat(allowedCores(thread)).containsExactly(Integer.parseInt(here));
  }

  @Test
  void aPinnedPollerStaysPinned() throws Exception {
    String thread = poller.submit(ClearCoreTest::ownId).get();
    assertThat(clearAndFind(thread)).isEqualTo(here);
    assertThat(allowedCores(thread)).containsExactly(Integer.parseInt(here));
  }

  private String clearAndFind(String thread) throws Exception {
    return poller
        .submit(
            () -> {
              Native.clearCore();
              String stat = Files.readString(Path.of("/proc/self/task", thread, "stat"));
              return stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1)[PROCESSOR_FIELD];
            })
        .get(10, TimeUnit.SECONDS);
  }

  private String startBatchThread() throws Exception {
    CompletableFuture<String> id = new CompletableFuture<>();
    Thread spinner =
        new Thread(
            () -> {
              try {
                id.complete(ownId());
              } catch (IOException e) {
                id.completeExceptionally(e);
              }
              while (!ended) {
                Thread.onSpinWait();
              }
            });
    spinners.add(spinner);
    spinner.start();
    run("chrt", "--batch", "--pid", "0", id.get());
    return id.get();
  }

  private static String ownId() throws IOException {
    return Files.readSymbolicLink(Path.of("/proc/thread-self")).getFileName().toString();
  }

  private static int[] allowedCores(String thread) throws IOException {
    String status = Files.readString(Path.of("/proc/self/task", thread, "status"));
    String list = status.replaceFirst("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1");
    return List.of(list.split(",", -1)).stream()
        .map(range -> range.split("-", -1))
        .flatMapToInt(
            ends ->
                IntStream.rangeClosed(
                    Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1])))
        .toArray();
  }

  private static void allow(String thread, String cores) throws Exception {
    run("taskset", "--cpu-list", "--pid", cores, thread);
  }

  private static void run(String... command) throws Exception {
    Process process =
        new ProcessBuilder(command).redirectOutput(ProcessBuilder.Redirect.DISCARD).start();
    assertThat(process.waitFor()).as(String.join(" ", command)).isZero();
  }
}
