// Preloaded into a worker, it plays another process that builds the same programs in PoCL's cache.
// When PoCL first looks for a program's file, that is there, and a moment later it is gone.
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int access(const char *name, int type) {
  static _Thread_local char last[PATH_MAX];
  const char *file = strrchr(name, '/');
  if (file && strcmp(file, "/program.bc") == 0 && strcmp(name, last) != 0) {
    (void)snprintf(last, sizeof last, "%s", name);
    (void)unlink(name);
    (void)fputs("the rival has taken a program\n", stderr);
    return 0;
  }
  int (*real)(const char *, int) = dlsym(RTLD_NEXT, "access");
  return real(name, type);
}
