#include "support/expect.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int real_stderr = -1;

void expect_failed(const char *file, int line, const char *wanted, const char *got) {
  const char *captured = real_stderr < 0 ? "" : captured_stderr();
  fprintf(stderr, "%s%s:%d: expected: %s\n  got: %s\n", captured, file, line, wanted, got);
  _exit(1);
}

void expect_contains(const char *file, int line, const char *text, const char *part) {
  if (!strstr(text, part)) expect_failed(file, line, part, text);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status;
  (void)type;
  (void)place;
  return remove(path);
}

static void isolate(const char *directory) {
  char *path = strdup(getenv("PATH"));
  EXPECT(clearenv() == 0 && chdir(directory) == 0);
  setenv("PATH", path, 1);
  setenv("HOME", directory, 1);
  free(path);
}

void run_isolated(const char *name, void (*test)(void)) {
  char directory[] = "/tmp/clpool-unit-XXXXXX";
  EXPECT(mkdtemp(directory));
  pid_t child = fork();
  if (child == 0) {
    alarm(120);
    isolate(directory);
    test();
    exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  if (status != 0) expect_failed(name, 0, "the case to pass", "a failure or a signal");
}

void capture_stderr(void) {
  int file = memfd_create("stderr", 0);
  real_stderr = dup(STDERR_FILENO);
  dup2(file, STDERR_FILENO);
  close(file);
}

const char *captured_stderr(void) {
  static char text[8192];
  ssize_t size = pread(STDERR_FILENO, text, sizeof text - 1, 0);
  text[size > 0 ? size : 0] = '\0';
  dup2(real_stderr, STDERR_FILENO);
  close(real_stderr);
  real_stderr = -1;
  return text;
}

void write_file(const char *path, const void *bytes, size_t size) {
  FILE *file = fopen(path, "ab");
  EXPECT(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

int count_open_descriptors(void) {
  int count = 0;
  for (int fd = 0; fd < 1024; fd++) count += fcntl(fd, F_GETFD) >= 0;
  return count;
}
