// Tries one thing, and exits with its errno, or 0 if it worked. SandboxTest aims it at files,
// sockets and processes that the test has made.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static int connect_to(const void *address, socklen_t size, int family) {
  int fd = socket(family, SOCK_STREAM, 0);
  return fd < 0 ? -1 : connect(fd, address, size);
}

static int use_own_means(void) {
  int pair[2];
  char path[64];
  (void)snprintf(path, sizeof path, "/proc/self/fd/%d", memfd_create("test", 0));
  if (open(path, O_RDWR) < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0) return -1;
  if (mkdir("a", 0700) != 0 || creat("a/b", 0600) < 0 || rename("a/b", "c") != 0) return -1;
  return open("/proc/self/maps", O_RDONLY) < 0 ? -1 : kill(getpid(), 0);
}

// Leaves a child behind that tries to leave the process group, and says when it has tried.
static int linger(void) {
  if (fork() == 0) {
    (void)setsid();
    (void)setpgid(0, 0);
    (void)creat("lingering", 0600);
  }
  alarm(120);
  return pause();
}

// The dynamic linker and compilers find their files through /proc/self/exe.
static int child_knows_itself(void) {
  pid_t child = fork();
  if (child == 0) {
    char self[32] = "";
    _exit(readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid());
  }
  int status = 0;
  errno = ESRCH;
  return waitpid(child, &status, 0) == child && status == 0 ? 0 : -1;
}

// Binds a process to the first of the caller's cores. For the caller itself, that must show.
static int pin(pid_t process) {
  cpu_set_t cores;
  cpu_set_t one = {0};
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return -1;
  for (int core = 0; CPU_COUNT(&one) == 0; core++) {
    if (CPU_ISSET(core, &cores)) CPU_SET(core, &one);
  }
  if (sched_setaffinity(process, sizeof one, &one) != 0) return -1;
  errno = EINVAL;
  return process != 0 ||
                 (sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_EQUAL(&cores, &one))
             ? 0
             : -1;
}

static int map(int gib, int access) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  return mmap(NULL, (size_t)gib << 30, access, flags, -1, 0) == MAP_FAILED ? -1 : 0;
}

// They end with the worker.
static int start_children(int count) {
  for (int i = 0; i < count; i++) {
    pid_t child = fork();
    if (child < 0) return -1;
    if (child == 0) _exit((int)sleep(120));
  }
  return 0;
}

static int attempt(const char *what, const char *target) {
  int number = (int)strtol(target, NULL, 10);
  struct sockaddr_in tcp = {AF_INET, htons((uint16_t)number), {htonl(INADDR_LOOPBACK)}, {0}};
  struct sockaddr_un local = {.sun_family = AF_UNIX};
  (void)snprintf(local.sun_path, sizeof local.sun_path, "%s", target);
  if (strcmp(what, "read") == 0) return open(target, O_RDONLY);
  if (strcmp(what, "write") == 0) return open(target, O_WRONLY | O_CREAT, 0600);
  if (strcmp(what, "stat") == 0) return stat(target, &(struct stat){0});
  if (strcmp(what, "child") == 0) return child_knows_itself();
  if (strcmp(what, "truncate") == 0) return truncate(target, 0);
  if (strcmp(what, "chmod") == 0) return chmod(target, 0777);
  if (strcmp(what, "tcp") == 0) return connect_to(&tcp, sizeof tcp, AF_INET);
  if (strcmp(what, "unix") == 0) return connect_to(&local, sizeof local, AF_UNIX);
  if (strcmp(what, "socket") == 0) return socket(number, SOCK_STREAM, 0);
  if (strcmp(what, "signal") == 0) return kill(number, 0);
  if (strcmp(what, "pin") == 0) return pin(number);
  if (strcmp(what, "nice") == 0) return setpriority(PRIO_PROCESS, (id_t)number, 19);
  if (strcmp(what, "idle") == 0)
    return sched_setscheduler(number, SCHED_IDLE, &(struct sched_param){0});
  if (strcmp(what, "reserve") == 0) return map(number, PROT_NONE);
  if (strcmp(what, "allocate") == 0) return map(number, PROT_READ | PROT_WRITE);
  if (strcmp(what, "fork") == 0) return start_children(number);
  if (strcmp(what, "trace") == 0) return (int)ptrace(PTRACE_SEIZE, number, NULL, NULL);
  if (strcmp(what, "unshare") == 0) return unshare(CLONE_NEWUSER);
  if (strcmp(what, "outlive") == 0) return prctl(PR_SET_PDEATHSIG, 0);
  if (strcmp(what, "own") == 0) return use_own_means();
  if (strcmp(what, "linger") == 0) return linger();
  if (strcmp(what, "crash") == 0) return raise(SIGSEGV);
  errno = EINVAL;
  return -1;
}

int main(int count, char **arguments) {
  return count == 3 && attempt(arguments[1], arguments[2]) >= 0 ? 0 : errno;
}
