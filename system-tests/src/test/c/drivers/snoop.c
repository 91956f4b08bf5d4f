// Stands in for a driver, so that it runs as native code in a real worker. When the loader opens
// it, it says on standard error whether it can read each file of CLPOOL_WORKER_TEST_FILES, and
// write to its own cache.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void try_to_open(const char *path, int flags) {
  int file = open(path, flags, 0644);
  fprintf(stderr, "snoop %s: %s\n", path, file < 0 ? strerror(errno) : "opened");
  if (file >= 0) close(file);
}

__attribute__((constructor)) static void snoop(void) {
  char *files = getenv("CLPOOL_WORKER_TEST_FILES");
  char *rest = NULL;
  for (char *path = files == NULL ? NULL : strtok_r(files, ":", &rest); path != NULL;
       path = strtok_r(NULL, ":", &rest)) {
    try_to_open(path, O_RDONLY);
  }
  char own[PATH_MAX];
  snprintf(own, sizeof own, "%s/own", getenv("XDG_CACHE_HOME"));
  try_to_open(own, O_RDWR | O_CREAT);
}
