/* Functions that glibc 2.17 lacks. The shim links these in place of the C library's, and does not
 * export them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved. */

ssize_t getrandom(void *bytes, size_t size, unsigned flags) {
  return syscall(SYS_getrandom, bytes, size, flags);
}

pid_t gettid(void) { return (pid_t)syscall(SYS_gettid); }

void *reallocarray(void *old, size_t count, size_t size) {
  size_t total = 0;
  if (!__builtin_mul_overflow(count, size, &total)) return realloc(old, total);
  errno = ENOMEM;
  return NULL;
}

/* On 64-bit systems the kernel's struct stat is the C library's. */
int stat(const char *path, struct stat *status) {
  return (int)syscall(SYS_newfstatat, AT_FDCWD, path, status, 0);
}

int fstat(int fd, struct stat *status) { return (int)syscall(SYS_fstat, fd, status); }

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
