// What the supervisor asks of the launcher, read from the command line.
#ifndef CLPOOL_LAUNCHER_PLAN_H_
#define CLPOOL_LAUNCHER_PLAN_H_

#include <stdbool.h>
#include <stddef.h>

// Each allows more than the one before.
enum access {
  // List directories.
  ACCESS_LIST,
  // Also read and execute files.
  ACCESS_READ,
  // Read, write and control what exists there: device nodes, kernel settings.
  ACCESS_DEVICE,
  // Also make, move and remove files.
  ACCESS_WRITE,
  // As ACCESS_WRITE, in a directory that is handed over to the worker's user.
  ACCESS_OWN,
};

// Covers an absolute path and all beneath it. A path that does not exist is skipped.
struct grant {
  const char *path;
  enum access access;
};

// Lives as long as the process.
struct plan {
  // Whom a launcher that starts as root becomes: a name, UID or UID:GID.
  const char *user;
  // Made for the worker as its working directory, and removed when it is gone.
  const char *scratch;
  // Each may be NULL: the control group that the worker joins, and decimal resource limits.
  const char *cgroup;
  const char *data_bytes;
  const char *processes;
  // Whether the worker gets only idle CPU time until its keeper receives SIGUSR1.
  bool idle;
  // Whether Landlock and seccomp are left out.
  bool unconfined;
  // Whether the worker gets a root of its own; see view.h.
  bool view;
  // Shortest path first, so that a directory comes before what it holds.
  struct grant *grants;
  size_t grant_count;
  // System calls to allow besides the built-in ones.
  const char **calls;
  size_t call_count;
  // Libraries for LD_PRELOAD.
  const char **preloads;
  size_t preload_count;
  // NULL-terminated, and empty if the command line has no "--".
  char **command;
};

void plan_read(struct plan *plan, int count, char **arguments);

#endif  // CLPOOL_LAUNCHER_PLAN_H_
