/* How the kernel schedules the worker's own threads. */
#include <dirent.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jni/jni_support.h"

PLAIN_NATIVE(void, leaveBatch) {
  /* The keeper has the policy that the operator gave the agent. */
  if (sched_getscheduler(0) == SCHED_BATCH && sched_getscheduler(getppid()) == SCHED_OTHER) {
    (void)sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
  }
}

PLAIN_NATIVE(jlong, timesDisplaced) {
  struct rusage usage;
  return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nivcsw : 0;
}

/* The kernel moves a runnable thread as soon as its core is forbidden, and has no cause to move it
 * back when the core is allowed again. */
static void move_off(pid_t thread, size_t core) {
  cpu_set_t allowed;
  if (sched_getaffinity(thread, sizeof allowed, &allowed) != 0) return;
  if (!CPU_ISSET(core, &allowed) || CPU_COUNT(&allowed) == 1) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(thread, sizeof others, &others) == 0) {
    (void)sched_setaffinity(thread, sizeof allowed, &allowed);
  }
}

/* /proc may belong to another PID namespace, where a number means another thread. */
static bool is_ours(pid_t thread) {
  return thread > 0 && syscall(SYS_tgkill, getpid(), thread, 0) == 0;
}

PLAIN_NATIVE(void, clearCore) {
  int core = sched_getcpu();
  if (core < 0 || sched_getscheduler(0) != SCHED_OTHER) return;
  DIR *threads = opendir("/proc/self/task");
  if (threads == NULL) return;
  for (const struct dirent *entry = readdir(threads); entry != NULL; entry = readdir(threads)) {
    pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
    if (is_ours(thread) && sched_getscheduler(thread) == SCHED_BATCH)
      move_off(thread, (size_t)core);
  }
  closedir(threads);
}
