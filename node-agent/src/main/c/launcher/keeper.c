#include "launcher/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/bounds.h"
#include "launcher/fail.h"
#include "launcher/filter.h"
#include "launcher/identity.h"
#include "launcher/landlock.h"
#include "launcher/priority.h"
#include "launcher/reach.h"
#include "launcher/spaces.h"
#include "launcher/tree.h"
#include "launcher/view.h"

// The supervisor's JVM opens descriptors without close-on-exec, and they may hold secrets.
static void close_inherited(void) {
  DIR *open_ones = opendir("/proc/self/fd");
  if (open_ones == NULL) FAIL_ERRNO("cannot list /proc/self/fd; mount /proc");
  for (const struct dirent *entry = readdir(open_ones); entry != NULL; entry = readdir(open_ones)) {
    int descriptor = (int)strtol(entry->d_name, NULL, 10);
    if (descriptor > LINK_DESCRIPTOR && descriptor != dirfd(open_ones)) close(descriptor);
  }
  closedir(open_ones);
}

static void hand_over_directories(const struct plan *plan, struct identity identity) {
  for (size_t i = 0; i < plan->grant_count; i++) {
    const char *path = plan->grants[i].path;
    if (plan->grants[i].access != ACCESS_OWN) continue;
    if (mkdir(path, 0700) != 0 && errno != EEXIST) FAIL_ERRNO("cannot make %s", path);
    if (identity.changes && lchown(path, identity.uid, identity.gid) != 0) {
      FAIL_ERRNO("cannot give %s to user %u", path, identity.uid);
    }
  }
}

// LD_PRELOAD cannot carry a space or a colon, so such a path is named by a descriptor.
static void preload(const char *path) {
  char alias[32];
  if (strpbrk(path, " :") != NULL) {
    int descriptor = open(path, O_PATH);
    if (descriptor < 0) FAIL_ERRNO("cannot open %s", path);
    (void)snprintf(alias, sizeof alias, "/proc/self/fd/%d", descriptor);
    path = alias;
  }
  const char *others = getenv("LD_PRELOAD");
  char *list = NULL;
  if (asprintf(&list, "%s%s%s", others ? others : "", others ? ":" : "", path) < 0 ||
      setenv("LD_PRELOAD", list, 1) != 0) {
    FAIL("out of memory");
  }
  free(list);
}

static void reset_signals(void) {
  for (int number = 1; number < NSIG; number++) (void)signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void become_worker(struct plan *plan, struct identity identity, int lifeline) {
  // Its own group, which the filter does not let it or its children leave.
  if (setpgid(0, 0) != 0) FAIL_ERRNO("cannot start a process group");
  bounds_enforce(plan);
  umask(077);
  hand_over_directories(plan, identity);
  bool stands_in = plan->view && !landlock_suffices();
  if (plan->view) view_enter(plan, stands_in);
  for (size_t i = 0; i < plan->preload_count; i++) preload(plan->preloads[i]);
  if (identity.changes) reach_open(plan, identity);
  if (chdir(plan->scratch) != 0) FAIL_ERRNO("cannot enter %s", plan->scratch);
  // A core dump would put a tenant's data on the node's disk.
  (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  int ruleset = plan->unconfined || stands_in ? -1 : landlock_prepare(plan);
  identity_assume(identity, plan);
  // Only now, as a change of user clears it.
  struct pollfd keeper = {.fd = lifeline, .events = POLLIN};
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || poll(&keeper, 1, -1) != 1 ||
      keeper.revents != POLLIN) {
    FAIL("the keeper is gone");
  }
  reset_signals();
  landlock_enforce(ruleset);
  if (!plan->unconfined) filter_enforce(plan);
  execv(plan->command[0], plan->command);
  FAIL_ERRNO("cannot run %s as user %u", plan->command[0], identity.uid);
}

// Reaps orphans, but not the worker: while it is a zombie, its group's id cannot be reused.
static bool has_exited(pid_t worker) {
  for (;;) {
    siginfo_t child = {0};
    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0) return true;
    if (child.si_pid == 0 || child.si_pid == worker) return child.si_pid == worker;
    (void)waitpid(child.si_pid, NULL, 0);
  }
}

// Returns when the worker has exited or must be killed.
static void watch(pid_t worker, int signals, bool idle) {
  // A hang-up is reported without being asked for.
  struct pollfd events[] = {{.fd = LINK_DESCRIPTOR}, {.fd = signals, .events = POLLIN}};
  for (;;) {
    if (poll(events, 2, -1) < 0) continue;
    struct signalfd_siginfo got;
    if (events[0].revents != 0 || read(signals, &got, sizeof got) != sizeof got) break;
    if (got.ssi_signo == SIGTERM || (got.ssi_signo == SIGCHLD && has_exited(worker))) break;
    if ((got.ssi_signo == SIGUSR1 || got.ssi_signo == SIGUSR2) && idle) {
      priority_restore(worker);
      idle = false;
    }
    if (got.ssi_signo == SIGUSR2) priority_batch(worker);
  }
  // On a busy host, an idle process takes seconds to die.
  if (idle) priority_restore(worker);
}

// Returns the first process of the worker's PID namespace, or 0 if it needs none. The lifeline
// hangs up when the keeper is gone.
static pid_t prepare_for_worker(bool view, struct identity identity, int lifeline[2]) {
  if (view) {
    spaces_gain_rights(identity);
    spaces_leave_network();
  }
  if (pipe2(lifeline, O_CLOEXEC) != 0) FAIL_ERRNO("cannot make a pipe");
  return view && !landlock_suffices() ? spaces_separate_processes(lifeline) : 0;
}

void keeper_try_view(const struct plan *plan) {
  int lifeline[2];
  pid_t first = prepare_for_worker(true, identity_choose(plan), lifeline);
  pid_t worker = fork();
  if (worker < 0) FAIL_ERRNO("cannot start a process");
  if (worker == 0) {
    view_enter(plan, first != 0);
    _exit(0);
  }
  int status = 0;
  (void)waitpid(worker, &status, 0);
  close(lifeline[1]);
  if (first != 0) (void)waitpid(first, NULL, 0);
  if (status != 0) _exit(LAUNCH_FAILED);
}

int keeper_run(struct plan *plan) {
  if (plan->scratch == NULL || plan->command[0] == NULL) FAIL("give --scratch and a command");
  close_inherited();
  struct identity identity = identity_choose(plan);
  // What a terminal or a shell sends to the supervisor's group is the supervisor's to act on.
  (void)setpgid(0, 0);
  (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, NULL);
  (void)signal(SIGCHLD, SIG_DFL);
  int signals = signalfd(-1, &all, SFD_CLOEXEC);
  if (signals < 0) FAIL_ERRNO("cannot watch for signals");

  int lifeline[2];
  pid_t first = prepare_for_worker(plan->view, identity, lifeline);
  pid_t worker = fork();
  if (worker < 0) FAIL_ERRNO("cannot start a process");
  if (worker == 0) {
    close(lifeline[1]);
    become_worker(plan, identity, lifeline[0]);
  }
  // The worker may not know this number, and waits until it is sent.
  (void)send(LINK_DESCRIPTOR, &(int32_t){worker}, sizeof(int32_t), MSG_NOSIGNAL);
  if (write(lifeline[1], "", 1) != 1) FAIL_ERRNO("cannot start the worker");
  if (plan->idle) priority_lower(worker);
  watch(worker, signals, plan->idle);

  (void)kill(worker, SIGKILL);
  (void)kill(-worker, SIGKILL);
  // The supervisor refuses resumes from now on, while a driver may take long to let go.
  (void)shutdown(LINK_DESCRIPTOR, SHUT_RDWR);
  close(LINK_DESCRIPTOR);
  int status = 0;
  (void)waitpid(worker, &status, 0);
  while (waitpid(-worker, NULL, 0) > 0) continue;
  close(lifeline[1]);
  if (first != 0) (void)waitpid(first, NULL, 0);
  tree_remove(plan->scratch);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
