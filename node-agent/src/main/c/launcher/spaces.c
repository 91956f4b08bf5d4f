#include "launcher/spaces.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/fail.h"
#include "launcher/keeper.h"

// The kernel takes a map in one write of less than a page.
enum { MAP_SIZE = 4096, LINE_SIZE = 128 };

static bool has_own_users;

bool spaces_has_own_users(void) { return has_own_users; }

static bool may_mount(void) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
  return syscall(SYS_capget, &header, held) == 0 &&
         (held[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) != 0;
}

static void put(int process, const char *name, const char *text) {
  int file = openat(process, name, O_WRONLY | O_CLOEXEC);
  if (file < 0 || write(file, text, strlen(text)) < 0) {
    FAIL_ERRNO("cannot write a user namespace's %s", name);
  }
  close(file);
}

// Each line of a map is: first id, outer id, count.
static void map_all(int process, const char *name) {
  char line[LINE_SIZE];
  (void)snprintf(line, sizeof line, "/proc/self/%s", name);
  FILE *own = fopen(line, "re");
  if (own == NULL) FAIL_ERRNO("cannot read %s", line);
  char map[MAP_SIZE] = "";
  for (size_t used = 0; used + LINE_SIZE < sizeof map && fgets(line, sizeof line, own) != NULL;) {
    char *rest = NULL;
    unsigned long first = strtoul(line, &rest, 10);
    (void)strtoul(rest, &rest, 10);
    unsigned long count = strtoul(rest, NULL, 10);
    used += (size_t)snprintf(map + used, LINE_SIZE, "%lu %lu %lu\n", first, first, count);
  }
  (void)fclose(own);
  put(process, name, map);
}

static void map_one(int process, const char *name, unsigned id) {
  char line[LINE_SIZE];
  (void)snprintf(line, sizeof line, "%u %u 1\n", id, id);
  put(process, name, line);
}

static void make_user_namespace(void) {
  if (unshare(CLONE_NEWUSER) != 0) FAIL_ERRNO("cannot make a user namespace");
  has_own_users = true;
}

// Only a process that stays outside may map more ids than its own.
static void enter_with_all_ids(int self) {
  int made[2];
  if (pipe2(made, O_CLOEXEC) != 0) FAIL_ERRNO("cannot make a pipe");
  pid_t mapper = fork();
  if (mapper < 0) FAIL_ERRNO("cannot start a process");
  char byte = 0;
  if (mapper == 0) {
    close(made[1]);
    if (read(made[0], &byte, 1) != 1) _exit(LAUNCH_FAILED);
    map_all(self, "uid_map");
    map_all(self, "gid_map");
    _exit(0);
  }
  make_user_namespace();
  int status = 0;
  if (write(made[1], &byte, 1) != 1 || waitpid(mapper, &status, 0) < 0 || status != 0) {
    _exit(LAUNCH_FAILED);
  }
  close(made[0]);
  close(made[1]);
}

void spaces_gain_rights(struct identity identity) {
  if (may_mount()) return;
  int self = open("/proc/self", O_PATH | O_CLOEXEC);
  if (self < 0) FAIL_ERRNO("cannot open /proc/self; mount /proc");
  if (identity.changes) {
    enter_with_all_ids(self);
  } else {
    make_user_namespace();
    put(self, "setgroups", "deny");
    map_one(self, "uid_map", identity.uid);
    map_one(self, "gid_map", identity.gid);
  }
  close(self);
}

void spaces_leave_network(void) { (void)unshare(CLONE_NEWNET); }

// The worker is not the first process, as the kernel drops that one's signals.
pid_t spaces_separate_processes(const int lifeline[2]) {
  if (unshare(CLONE_NEWPID) != 0) FAIL_ERRNO("cannot make a PID namespace");
  pid_t first = fork();
  if (first < 0) FAIL_ERRNO("cannot start a process");
  if (first > 0) return first;
  // It stands outside the sandbox, so no worker may look into it.
  (void)prctl(PR_SET_DUMPABLE, 0);
  (void)signal(SIGCHLD, SIG_IGN);
  close(lifeline[1]);
  if (lifeline[0] != LINK_DESCRIPTOR) close(LINK_DESCRIPTOR);
  while (poll(&(struct pollfd){.fd = lifeline[0]}, 1, -1) <= 0) continue;
  _exit(0);
}
