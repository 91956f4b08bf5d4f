/* How the kernel schedules the worker's own threads. */
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jni/jni_support.h"

enum {
  /* With more, some are usually idle, and the driver has too many threads to look at. */
  MOST_CORES = 8,
  /* Fields of /proc/PID/stat, as proc(5) numbers them. */
  STATE_FIELD = 3,
  PROCESSOR_FIELD = 39,
};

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

/* /proc may belong to another PID namespace, where a number means another thread. */
static bool is_ours(pid_t thread) {
  return thread > 0 && syscall(SYS_tgkill, getpid(), thread, 0) == 0;
}

static bool waits_for(pid_t thread, int core) {
  char text[1024];
  (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
  int file = open(text, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  ssize_t size = read(file, text, sizeof text - 1);
  close(file);
  text[size > 0 ? size : 0] = '\0';
  const char *space = strrchr(text, ')');
  if (space == NULL || strncmp(++space, " R", 2) != 0) return false;
  for (int field = STATE_FIELD; field < PROCESSOR_FIELD && space != NULL; field++) {
    space = strchr(space + 1, ' ');
  }
  return space != NULL && strtol(space, NULL, 10) == core;
}

static void allow_all(pid_t thread) {
  cpu_set_t all;
  memset(&all, 0xff, sizeof all);
  (void)sched_setaffinity(thread, sizeof all, &all);
}

/* The kernel remembers a mask that was asked for, and the thread would not follow a cpuset that
 * grows. So it asks for all cores, unless it had fewer than the `widest` that this gives. */
static void restore(pid_t thread, const cpu_set_t *allowed, const cpu_set_t *widest) {
  if (CPU_EQUAL(allowed, widest)) {
    allow_all(thread);
  } else {
    (void)sched_setaffinity(thread, sizeof *allowed, allowed);
  }
}

/* Tried on the caller, because another thread could pass the wider mask on to one that it starts.
 */
static void find_widest(const cpu_set_t *own, cpu_set_t *widest) {
  CPU_ZERO(widest);
  allow_all(0);
  (void)sched_getaffinity(0, sizeof *widest, widest);
  restore(0, own, widest);
}

/* The kernel moves a runnable thread as soon as its core is forbidden, and has no cause to move it
 * back when the core is allowed again. What the thread starts in between has one core fewer. */
static void move_off(pid_t thread, int core, const cpu_set_t *widest) {
  cpu_set_t allowed;
  if (sched_getaffinity(thread, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR((size_t)core, &others);
  if (CPU_COUNT(&others) > 0 && sched_setaffinity(thread, sizeof others, &others) == 0) {
    restore(thread, &allowed, widest);
  }
}

PLAIN_NATIVE(void, clearCore) {
  int core = sched_getcpu();
  cpu_set_t own;
  if (core < 0 || sched_getscheduler(0) != SCHED_OTHER ||
      sched_getaffinity(0, sizeof own, &own) != 0 || CPU_COUNT(&own) > MOST_CORES) {
    return;
  }
  cpu_set_t widest;
  find_widest(&own, &widest);
  DIR *threads = opendir("/proc/self/task");
  if (threads == NULL) return;
  for (const struct dirent *entry = readdir(threads); entry != NULL; entry = readdir(threads)) {
    pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
    if (is_ours(thread) && sched_getscheduler(thread) == SCHED_BATCH && waits_for(thread, core)) {
      move_off(thread, core, &widest);
    }
  }
  closedir(threads);
}
