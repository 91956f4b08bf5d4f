#include "launcher/bounds.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "launcher/fail.h"
#include "launcher/spaces.h"

static bool put(int directory, const char *name, const char *text) {
  int file = openat(directory, name, O_WRONLY | O_CLOEXEC);
  if (file < 0) return false;
  bool written = write(file, text, strlen(text)) > 0;
  close(file);
  return written;
}

static void lower(int resource, const char *number) {
  struct rlimit limit = {0};
  rlim_t most = strtoull(number, NULL, 10);
  if (getrlimit(resource, &limit) != 0) FAIL_ERRNO("cannot read a resource limit");
  if (limit.rlim_cur > most) limit.rlim_cur = most;
  if (limit.rlim_max > most) limit.rlim_max = most;
  if (setrlimit(resource, &limit) != 0) FAIL_ERRNO("cannot set a resource limit");
}

// Elsewhere RLIMIT_NPROC counts all processes of the user, and so those of other tenants.
static bool counts_own_processes(void) {
  struct utsname system;
  return spaces_has_own_users() && uname(&system) == 0 && strverscmp(system.release, "5.14") >= 0;
}

void bounds_enforce(const struct plan *plan) {
  if (plan->cgroup != NULL) {
    int group = open(plan->cgroup, O_PATH | O_CLOEXEC);
    if (!put(group, "cgroup.procs", "0"))
      FAIL_ERRNO("cannot join the control group %s", plan->cgroup);
    close(group);
  }
  // Unlike RLIMIT_AS, this leaves out the address ranges that drivers only reserve.
  if (plan->data_bytes != NULL) lower(RLIMIT_DATA, plan->data_bytes);
  if (plan->processes != NULL && counts_own_processes()) lower(RLIMIT_NPROC, plan->processes);
  // A host that runs out of memory is to lose a worker before it loses the agent.
  (void)put(AT_FDCWD, "/proc/self/oom_score_adj", "500");
}
