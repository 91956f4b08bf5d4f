package org.clpool.agent.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.clpool.agent.Eventually;
import org.clpool.agent.spawn.Exit;
import org.clpool.agent.spawn.WorkerProcess;
import org.clpool.proto.UserException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The real launcher, around a small program that tries things on what the test has made. */
@ParameterizedClass
@EnumSource(SandboxTest.Host.class)
final class SandboxTest {
  private static final int EPERM = 1;
  private static final int ENOENT = 2;
  private static final int EAGAIN = 11;
  private static final int ENOMEM = 12;
  private static final int EACCES = 13;
  private static final int EROFS = 30;
  private static final int ENOSYS = 38;
  private static final int EAFNOSUPPORT = 97;
  private static final String SCHED_OTHER = "0";
  private static final String SCHED_BATCH = "3";
  private static final String SCHED_IDLE = "5";

  /** What the host offers to confine a worker's files. */
  enum Host {
    LANDLOCK_AND_NAMESPACES,
    NAMESPACES_ALONE,
    LANDLOCK_ALONE
  }

  /** How the agent was started. */
  enum Start {
    AS_IT_IS(),
    AS_A_PLAIN_USER("setpriv", "--reuid=4242", "--regid=4242", "--clear-groups"),
    AS_A_CONTAINERS_ROOT("setpriv", "--bounding-set=-sys_admin,-dac_read_search,-sys_ptrace"),
    IN_NAMESPACES("unshare", "--map-root-user", "--mount");

    private final String wrapper;

    Start(String... wrapper) {
      this.wrapper = String.join(" ", wrapper);
    }

    List<String> words() {
      return wrapper.isEmpty() ? List.of() : List.of(("/usr/bin/env " + wrapper).split(" ", -1));
    }
  }

  @TempDir private static Path tools;
  @TempDir private Path root;

  private final List<WorkerProcess> started = new ArrayList<>();
  private final List<Grant> own = new ArrayList<>();
  private final Set<Path> closed = new HashSet<>();
  private final List<String> limits = new ArrayList<>();
  private final Host host;

  /** The error for a file that is not granted: a view does not hold it. */
  private final int hidden;

  private Start start = Start.AS_IT_IS;
  private Sandbox sandbox;
  private Path scratch;

  SandboxTest(Host host) {
    this.host = host;
    this.hidden = host == Host.LANDLOCK_ALONE ? EACCES : ENOENT;
  }

  @BeforeAll
  static void buildTools() throws Exception {
    assumeTrue(SandboxSupport.detect().seccomp());
    String without = tools.resolve("without").toString();
    assertThat(run(List.of("cc", "-o", without, "src/test/c/without.c", "-lseccomp"))).isZero();
    String program = tools.resolve("attempt").toString();
    assertThat(run(List.of("cc", "-D_GNU_SOURCE", "-o", program, "src/test/c/attempt.c"))).isZero();
    // A copy, as another user may be unable to reach the checkout.
    Files.copy(Installation.launcher(), tools.resolve("launch"));
    for (Path path : List.of(tools, tools.resolve("attempt"), tools.resolve("launch"))) {
      chmod(path, "rwxr-xr-x");
    }
  }

  @BeforeEach
  void openRootToAll() throws IOException {
    // So that nothing but the sandbox stands in the way.
    chmod(root, "rwxrwxrwx");
    sandbox = sandbox(Sandbox.Mode.AUTO, "", Map.of());
    scratch = root;
    assumeTrue(host == Host.NAMESPACES_ALONE || sandbox.support().landlock() > 1);
    assumeTrue(host == Host.LANDLOCK_ALONE || sandbox.support().hasView());
  }

  @AfterEach
  void endWorkers() {
    started.forEach(WorkerProcess::kill);
    started.forEach(worker -> worker.exit().join());
  }

  @ParameterizedTest
  @EnumSource
  void keepsTheNodesFilesAway(Start how) throws Exception {
    use(how);
    Path secret = file("state/agent.token");
    Path foreign = file("cache/tenant-b/kernel.so");
    own.add(Grant.own(root.resolve("cache/tenant-a")));

    assertThat(attempt("own", "")).isZero();
    assertThat(attempt("write", root.resolve("cache/tenant-a/kernel.so"))).isZero();
    assertThat(attempt("read", root.resolve("cache/tenant-a/kernel.so"))).isZero();
    for (Path path : List.of(secret, foreign)) {
      assertThat(attempt("read", path)).isEqualTo(hidden);
      assertThat(attempt("write", path)).isIn(EACCES, ENOENT, EROFS);
      assertThat(attempt("truncate", path)).isEqualTo(ENOSYS);
    }
    assertThat(attempt("write", root.resolve("new"))).isIn(EACCES, EROFS);
    if (host != Host.LANDLOCK_ALONE) {
      assertThat(attempt("stat", secret)).isEqualTo(ENOENT);
    }

    sandbox = sandbox(Sandbox.Mode.OFF, "", Map.of());
    assertThat(attempt("read", secret)).as("with the sandbox off").isZero();
  }

  @ParameterizedTest
  @EnumSource
  void hidesTheHostsConnections(Start how) throws Exception {
    assumeTrue(host != Host.LANDLOCK_ALONE);
    use(how);
    Path name = root.resolve("listed.sock");
    try (ServerSocketChannel unix = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      unix.bind(UnixDomainSocketAddress.of(name));

      assertThat(Path.of("/proc/self/net/unix")).content().contains(name.toString());
      assertThat(Path.of("/proc/" + linger(false).pid() + "/net/unix"))
          .content()
          .doesNotContain(name.toString());
    }
  }

  @ParameterizedTest
  @EnumSource
  void keepsSocketsAndOtherWorkersAway(Start how) throws Exception {
    use(how);
    long other = linger(false).pid();
    Path otherScratch = scratch;
    Path path = root.resolve("test.sock");
    try (ServerSocket tcp = new ServerSocket(0, 4, InetAddress.getLoopbackAddress());
        ServerSocketChannel unix = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      unix.bind(UnixDomainSocketAddress.of(path));
      chmod(path, "rwxrwxrwx");

      assertThat(attempt("tcp", tcp.getLocalPort())).isEqualTo(EAFNOSUPPORT);
      assertThat(attempt("unix", path)).isEqualTo(EAFNOSUPPORT);
      assertThat(attempt("signal", other)).isEqualTo(ENOSYS);
      assertThat(attempt("trace", other)).isEqualTo(ENOSYS);
      assertThat(attempt("read", "/proc/" + other + "/cmdline")).isIn(EACCES, ENOENT);
      assertThat(attempt("read", "/proc/1/cmdline")).isIn(EACCES, ENOENT);
      assertThat(attempt("read", otherScratch.resolve("lingering"))).isEqualTo(hidden);
      assertThat(attempt("unshare", "")).isEqualTo(ENOSYS);
      assertThat(attempt("outlive", "")).isEqualTo(EPERM);

      sandbox = sandbox(Sandbox.Mode.OFF, "", Map.of());
      assertThat(attempt("tcp", tcp.getLocalPort())).as("with the sandbox off").isZero();
      assertThat(attempt("unix", path)).as("with the sandbox off").isZero();
      assertThat(attempt("signal", other)).as("with the sandbox off").isZero();
    }
  }

  @ParameterizedTest
  @EnumSource
  void leavesNoCapability(Start how) throws Exception {
    use(how);
    String status = Files.readString(Path.of("/proc/" + linger(false).pid() + "/status"));

    assertThat(status).containsPattern("CapPrm:\\s+0+\n").containsPattern("NoNewPrivs:\\s+1");
    if (how != Start.IN_NAMESPACES) {
      assertThat(status).containsPattern("Uid:(\\s+[1-9][0-9]*){4}\n");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"AS_IT_IS", "AS_A_CONTAINERS_ROOT"})
  void reachesItsFilesUnderAClosedDirectory(Start how) throws Exception {
    use(how);
    Path jar = file("home/dist/lib/worker.jar");
    Path neighbour = file("home/notes");
    Path cache = root.resolve("home/cache/tenant");
    Files.createDirectories(root.resolve("home/cache"));
    chmod(root.resolve("home/cache"), "rwx------");
    chmod(root.resolve("home"), "rwx------");
    own.addAll(List.of(Grant.read(root.resolve("home/dist")), Grant.own(cache)));

    assertThat(attempt("read", jar)).isZero();
    assertThat(attempt("write", cache.resolve("kernel.so"))).isZero();
    assertThat(cache.resolve("kernel.so")).exists();
    assertThat(attempt("read", neighbour)).isIn(EACCES, ENOENT);
  }

  @Test
  void cannotChangeTheModeOfItsUsersFiles() throws Exception {
    Path secret = file("state/agent.token");
    chmod(secret, "rw-------");
    Files.setAttribute(secret, "unix:uid", (int) sandbox.support().uid());

    attempt("chmod", secret);

    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(secret)))
        .isEqualTo("rw-------");
  }

  @Test
  void aProfileAddsPathsButNeverASecret() throws Exception {
    Path data = file("vendor data/firmware.bin");
    Path secret = file("state/agent.token");
    sandbox = sandbox(Sandbox.Mode.AUTO, "# all of it\r\nread " + root + "\r\n", Map.of());

    assertThat(attempt("read", data)).isZero();
    assertThat(attempt("write", data)).isIn(EACCES, EROFS);
    assertThat(attempt("read", secret)).isEqualTo(hidden);
  }

  @ParameterizedTest
  @EnumSource
  void seesOnlyTheGrantedPartsOfProcAndNoSharedMemory(Start how) throws Exception {
    use(how);
    Path shared = Files.createTempFile(Path.of("/dev/shm"), "clpool-test", "");
    try {
      chmod(shared, "rw-rw-rw-");
      assertThat(attempt("read", shared)).isEqualTo(hidden);
    } finally {
      Files.delete(shared);
    }
    assertThat(attempt("read", "/proc/cpuinfo")).isZero();
    assertThat(attempt("read", "/proc/sys/vm/overcommit_memory")).isZero();
    assertThat(attempt("read", "/proc/cmdline")).isEqualTo(EACCES);
    assertThat(attempt("read", "/proc/sys/kernel/hostname")).isIn(EACCES, ENOENT);
    assertThat(attempt("child", "")).as("a child's own /proc/self").isZero();
  }

  @Test
  void opensOnlyItsOwnCardsUnderAnyName() throws Exception {
    Path mine = file("dev/dri/renderD128");
    Path other = file("dev/dri/renderD129");
    Path control = file("dev/nvidiactl");
    Path alias = Files.createSymbolicLink(root.resolve("dev/alias"), other);
    closed.add(other);
    for (String pattern : List.of("/dev", "/dev/*", "/dev/dri/renderD*")) {
      String profile = "device " + root + pattern + "\ndevice " + control;
      sandbox = sandbox(Sandbox.Mode.AUTO, profile, Map.of());

      assertThat(attempt("read", mine)).isZero();
      assertThat(attempt("write", control)).isZero();
      assertThat(attempt("read", other)).isEqualTo(hidden);
      assertThat(attempt("read", alias)).isEqualTo(hidden);
    }
  }

  @Test
  void followsLinksToWhatIsGranted() throws Exception {
    file("versions/2/lib/driver.so");
    Files.createSymbolicLink(root.resolve("versions/current"), Path.of("../versions/./2"));
    Path link = Files.createSymbolicLink(root.resolve("vendor"), root.resolve("versions/current"));
    own.add(Grant.read(link.resolve("lib")));

    assertThat(attempt("read", link.resolve("lib/driver.so"))).isZero();
    assertThat(attempt("read", file("versions/2/notes"))).isEqualTo(hidden);
  }

  @Test
  void aProfileAddsUnixSocketsOnly() throws Exception {
    sandbox = sandbox(Sandbox.Mode.AUTO, "syscall socket", Map.of());
    assertThat(attempt("socket", 1)).isZero();
    assertThat(attempt("socket", 2)).isEqualTo(ENOSYS);
    assertThat(attempt("unix", file("daemon"))).as("as if no daemon ran").isEqualTo(2);

    sandbox = sandbox(Sandbox.Mode.AUTO, "when " + root + "/absent*\nsyscall socket", Map.of());
    assertThat(attempt("socket", 1)).isEqualTo(EAFNOSUPPORT);
  }

  @Test
  void aBadProfileNamesItsLine() {
    assertThatThrownBy(() -> sandbox(Sandbox.Mode.AUTO, "\nread opt/x", Map.of()))
        .isInstanceOf(UserException.class)
        .hasMessageContaining("test.profile:2: expected an absolute path");
    assertThatThrownBy(() -> sandbox(Sandbox.Mode.AUTO, "allow /x", Map.of()))
        .hasMessageContaining("test.profile:1: 'allow' is none of");
    assertThatThrownBy(() -> sandbox(Sandbox.Mode.AUTO, "syscall frobnicate", Map.of()))
        .hasMessageContaining("unknown system call 'frobnicate'");
  }

  @Test
  void findsADriverThatAnIcdFileNames() throws Exception {
    Path library = file("prefix/lib/libdriver.so");
    Path header = file("prefix/share/driver/kernel.h");
    Path unrelated = file("prefix/private/notes");
    Path icd = Files.writeString(file("vendors/driver.icd"), library + "\n");
    sandbox = sandbox(Sandbox.Mode.AUTO, "", Map.of("OCL_ICD_VENDORS", root + "/vendors"));

    for (Path needed : List.of(icd, library, header)) {
      assertThat(attempt("read", needed)).as("%s", needed).isZero();
    }
    assertThat(attempt("read", unrelated)).isEqualTo(hidden);
  }

  @Test
  void passesDriverSettingsAndNoSecret() throws Exception {
    Map<String, String> agent =
        Map.of(
            "POCL_DEVICES", "pthread",
            "POCL_CACHE_DIR", "/shared/by/all",
            "CLPOOL_PAYLOAD_PATH", "staged",
            "CLPOOL_TOKEN", "secret",
            "CLPOOL_TOKEN_FILE", "/secret",
            "CLOUD_KEY", "secret");

    assertThat(
            sandbox(Sandbox.Mode.AUTO, "env CLPOOL_*", agent)
                .environment(scratch, Path.of("/cache")))
        .containsEntry("POCL_DEVICES", "pthread")
        .containsEntry("POCL_CACHE_DIR", "/cache")
        .containsEntry("CLPOOL_PAYLOAD_PATH", "staged")
        .doesNotContainKeys("CLPOOL_TOKEN", "CLPOOL_TOKEN_FILE", "CLOUD_KEY");
  }

  @Test
  void nothingOutlivesTheLink() throws Exception {
    WorkerProcess worker = linger(false);
    List<ProcessHandle> children = ProcessHandle.of(worker.pid()).orElseThrow().children().toList();

    worker.kill();

    assertThat(worker.exit().join().cause()).contains("SIGKILL");
    assertThat(children).hasSize(1).noneMatch(ProcessHandle::isAlive);
    assertThat(scratch).doesNotExist();
  }

  @Test
  void namesTheSignalOfACrash() throws Exception {
    Exit exit = launch(false, "crash", "").exit().join();
    assertThat(exit.cause()).startsWith("crashed (SIGSEGV)");
  }

  @Test
  void anIdleWorkerAndItsChildGetTheirPriorityBack() throws Exception {
    assumeTrue(sandbox.support().restoresPriority());
    WorkerProcess worker = linger(true);
    long child = ProcessHandle.of(worker.pid()).orElseThrow().children().toList().get(0).pid();
    Eventually.holds("it is idle", () -> policy(worker.pid()).equals(SCHED_IDLE));

    worker.promote();

    Eventually.holds(
        "both are normal",
        () -> policy(worker.pid()).equals(SCHED_OTHER) && policy(child).equals(SCHED_OTHER));
  }

  @Test
  void aWorkerAndItsChildBecomeBatchWork() throws Exception {
    for (boolean idle : List.of(false, sandbox.support().restoresPriority())) {
      WorkerProcess worker = linger(idle);
      long child = ProcessHandle.of(worker.pid()).orElseThrow().children().toList().get(0).pid();

      worker.promoteAsBatch();

      Eventually.holds(
          "both are batch work",
          () -> policy(worker.pid()).equals(SCHED_BATCH) && policy(child).equals(SCHED_BATCH));
      worker.kill();
      worker.exit().join();
    }
  }

  @Test
  void saysWhatAHostLacks() {
    assertThat(new SandboxSupport(6, "refused", true, 65534, true).gaps()).isEmpty();
    assertThat(new SandboxSupport(0, "", true, 65534, true).gaps()).isEmpty();
    assertThat(new SandboxSupport(0, "refused", false, 0, false).gaps())
        .satisfiesExactly(
            gap -> assertThat(gap).contains("no Landlock"),
            gap -> assertThat(gap).contains("no seccomp"),
            gap -> assertThat(gap).contains("--worker-user"));
  }

  private void use(Start how) throws Exception {
    List<String> trial = new ArrayList<>(how.words());
    trial.add("true");
    assumeTrue(run(trial) == 0, "this user cannot start a process " + how);
    start = how;
    trial.set(trial.size() - 1, tools.resolve("launch").toString());
    trial.add("check");
    String facts =
        new String(new ProcessBuilder(trial).start().getInputStream().readAllBytes(), UTF_8);
    assumeTrue(host == Host.LANDLOCK_ALONE || facts.contains("view=1"));
  }

  private Sandbox sandbox(Sandbox.Mode mode, String profile, Map<String, String> environment)
      throws IOException {
    Path file = Files.writeString(root.resolve("test.profile"), profile);
    Sandbox.Options options = new Sandbox.Options(mode, "nobody", List.of(file));
    return new Sandbox(options, environment, List.of(root.resolve("state")));
  }

  @Test
  void changesNoOtherProcessesAffinityOrPriority() throws Exception {
    long other = linger(false).pid();
    List<String> before = scheduling(other);

    assertThat(attempt("pin", 0)).isZero();
    assertThat(attempt("pin", other)).isZero();
    assertThat(attempt("nice", other)).isEqualTo(ENOSYS);
    assertThat(attempt("idle", other)).isEqualTo(ENOSYS);
    assertThat(scheduling(other)).isEqualTo(before);
  }

  @Test
  void limitsMemoryButNotReservedAddresses() throws Exception {
    limits.addAll(List.of("--data", "" + (2L << 30)));

    assertThat(attempt("reserve", 1024)).isZero();
    assertThat(attempt("allocate", 1)).isZero();
    assertThat(attempt("allocate", 3)).isEqualTo(ENOMEM);
  }

  @Test
  void limitsProcessesOnlyWhereThoseOfOtherWorkersDoNotCount() throws Exception {
    use(Start.AS_A_PLAIN_USER);
    linger(false);
    limits.addAll(List.of("--processes", "8"));

    assertThat(attempt("fork", 5)).isZero();
    assertThat(attempt("fork", 8)).isEqualTo(host == Host.LANDLOCK_ALONE ? 0 : EAGAIN);
  }

  /** Its cores, niceness and policy. */
  private static List<String> scheduling(long pid) throws IOException {
    String[] stat = Files.readString(Path.of("/proc/" + pid + "/stat")).split(" ", -1);
    String status = Files.readString(Path.of("/proc/" + pid + "/status"));
    return List.of(status.replaceAll("(?s).*Cpus_allowed_list:(\\V*).*", "$1"), stat[18], stat[40]);
  }

  private int attempt(String what, Object target) throws IOException {
    return launch(false, what, target.toString()).exit().join().status();
  }

  private WorkerProcess linger(boolean idle) throws Exception {
    WorkerProcess worker = launch(idle, "linger", "");
    Eventually.holds(
        "it runs", () -> Files.exists(scratch.resolve("lingering")) && worker.pid() > 0);
    return worker;
  }

  private WorkerProcess launch(boolean idle, String what, String target) throws IOException {
    scratch = root.resolve("scratch-" + started.size());
    List<Grant> grants = new ArrayList<>(own);
    grants.add(Grant.read(tools));
    List<String> command = List.of(tools.resolve("attempt").toString(), what, target);
    List<String> line =
        Sandbox.withOptions(sandbox.wrap(command, scratch, grants, closed, idle), limits);
    line.set(0, tools.resolve("launch").toString());
    line.addAll(0, start.words());
    if (host == Host.NAMESPACES_ALONE) {
      line.addAll(0, List.of(tools.resolve("without").toString(), "landlock", "--"));
    } else if (host == Host.LANDLOCK_ALONE) {
      line.remove("--view");
    }
    WorkerProcess worker = WorkerProcess.start(line, sandbox.environment(scratch, scratch));
    started.add(worker);
    return worker;
  }

  /** A file that every user may read and write. */
  private Path file(String name) throws IOException {
    Path path = root;
    for (Path part : Path.of(name)) {
      Files.createDirectories(path);
      chmod(path, "rwxrwxrwx");
      path = path.resolve(part);
    }
    chmod(Files.writeString(path, "content"), "rw-rw-rw-");
    return path;
  }

  private static void chmod(Path path, String mode) throws IOException {
    Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(mode));
  }

  private static String policy(long pid) throws IOException {
    return Files.readString(Path.of("/proc/" + pid + "/stat")).split(" ", -1)[40];
  }

  private static int run(List<String> command) throws Exception {
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    return builder.redirectOutput(ProcessBuilder.Redirect.DISCARD).start().waitFor();
  }
}
