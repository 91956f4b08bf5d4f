package org.clpool.agent.spawn;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.clpool.agent.cards.Cards;
import org.clpool.agent.child.WorkerMain;
import org.clpool.agent.limits.TenantLimits;
import org.clpool.agent.sandbox.Grant;
import org.clpool.agent.sandbox.Sandbox;
import org.clpool.proto.Daemon;
import org.clpool.proto.Preparation;
import org.clpool.worker.engine.microprogram.GrantedFiles;
import org.jspecify.annotations.Nullable;

/** Starts a node's workers in their sandboxes, and ends all that are left. Any thread may call. */
public final class WorkerFactory implements AutoCloseable {
  private static final Duration EXIT_TIMEOUT = Duration.ofSeconds(5);

  private final Sandbox sandbox;
  private final NodeDirectories directories;
  private final TenantFiles tenantFiles;
  private final TenantLimits limits;
  private final WorkerCommand command;
  private final ClassArchive archive;
  private final Set<WorkerProcess> alive = ConcurrentHashMap.newKeySet();
  private boolean closed;

  public WorkerFactory(
      Sandbox sandbox,
      NodeDirectories directories,
      TenantFiles tenantFiles,
      TenantLimits limits,
      Map<String, String> environment) {
    this.sandbox = sandbox;
    this.directories = directories;
    this.tenantFiles = tenantFiles;
    this.limits = limits;
    this.command = new WorkerCommand(environment);
    this.archive = new ClassArchive(directories.classArchives(), command.installation());
  }

  /**
   * Starts a worker that warms up and waits for a session of the tenant.
   *
   * @param cards the only files of cards that it may open
   */
  public WorkerProcess spare(String tenant, Set<Path> cards, boolean idle) throws IOException {
    return start(tenant, allBut(cards), List.of(WorkerMain.SERVE), idle);
  }

  /** Starts a worker that reports the devices, and then is a spare if it has a tenant. */
  public WorkerProcess probe(@Nullable String tenant) throws IOException {
    return tenant == null
        ? start(null, Set.of(), List.of(WorkerMain.PROBE), false)
        : start(tenant, Set.of(), List.of(WorkerMain.PROBE, WorkerMain.SERVE), false);
  }

  /** Makes the class archive in the background, on idle CPU time, if it is missing. */
  public void prepareArchive(Set<Path> cards, Preparation preparation) {
    ClassArchive.Rehearsal rehearsal =
        (directory, file) -> rehearse(directory, file, cards, preparation);
    Daemon.start(() -> archive.makeIfMissing(rehearsal), "class-archive");
  }

  /** Kills every worker, and waits a few seconds for them to be gone. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    alive.forEach(WorkerProcess::kill);
    CompletableFuture.allOf(
            alive.stream().map(WorkerProcess::exit).toArray(CompletableFuture[]::new))
        .completeOnTimeout(null, EXIT_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .join();
  }

  private static Set<Path> allBut(Set<Path> cards) {
    Set<Path> others = Cards.present(Path.of("/"));
    others.removeAll(cards);
    return others;
  }

  private Exit rehearse(Path directory, Path file, Set<Path> cards, Preparation preparation)
      throws IOException {
    // No JIT: a method that is archived while it waits for that is never compiled (JDK-8306460).
    List<String> flags = List.of("-Xint", "-XX:ArchiveClassesAtExit=" + file);
    List<String> tasks = List.of(WorkerMain.PROBE, WorkerMain.REHEARSE);
    return launch(null, List.of(Grant.own(directory)), allBut(cards), flags, tasks, true)
        .prepare(preparation)
        .exit()
        .join();
  }

  private WorkerProcess start(
      @Nullable String tenant, Set<Path> closedFiles, List<String> tasks, boolean idle)
      throws IOException {
    List<Grant> files = new ArrayList<>();
    List<String> flags = new ArrayList<>();
    Path classes = archive.find().orElse(null);
    if (classes != null) {
      files.add(Grant.read(classes));
      flags.add("-XX:SharedArchiveFile=" + classes);
    }
    Path granted = tenantFiles.of(tenant).orElse(null);
    if (granted != null) {
      files.add(new Grant(Grant.Access.WRITE, granted));
      flags.add("-D" + GrantedFiles.PROPERTY + "=" + granted);
    }
    return launch(tenant, files, closedFiles, flags, tasks, idle);
  }

  /**
   * A worker with no tenant's cache has an empty one, so nothing that a tenant wrote runs in it.
   */
  private synchronized WorkerProcess launch(
      @Nullable String tenant,
      List<Grant> files,
      Set<Path> closedFiles,
      List<String> flags,
      List<String> tasks,
      boolean idle)
      throws IOException {
    if (closed) {
      throw new IOException("the agent is stopping");
    }
    Path scratch = directories.newScratch();
    Path cache = tenant == null ? null : directories.tenantCache(tenant);
    List<Grant> grants = new ArrayList<>(command.files());
    grants.addAll(files);
    if (cache != null) {
      grants.add(Grant.own(cache));
    }
    Map<String, String> environment = sandbox.environment(scratch, cache == null ? scratch : cache);
    command.preload(environment);
    List<String> line =
        sandbox.wrap(command.line(scratch, flags, tasks), scratch, grants, closedFiles, idle);
    WorkerProcess worker =
        tenant == null
            ? WorkerProcess.start(line, environment)
            : limits.start(
                tenant,
                options ->
                    WorkerProcess.start(
                        Sandbox.withOptions(line, options),
                        environment,
                        gone -> limits.ended(tenant, gone)));
    alive.add(worker);
    var unused = worker.exit().thenRun(() -> alive.remove(worker));
    return worker;
  }
}
