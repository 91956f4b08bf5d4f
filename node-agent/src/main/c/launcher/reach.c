#include "launcher/reach.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/fail.h"

enum { ALIAS_SIZE = 32 };

static bool may_enter(const struct stat *directory, struct identity identity) {
  if (directory->st_uid == identity.uid) return (directory->st_mode & S_IXUSR) != 0;
  if (directory->st_gid == identity.gid) return (directory->st_mode & S_IXGRP) != 0;
  return (directory->st_mode & S_IXOTH) != 0;
}

// Steps `ancestor`, which starts empty, to the next directory above `path`, from the top down.
static bool next_ancestor(const char *path, char ancestor[PATH_MAX]) {
  const char *slash = strchr(path + strlen(ancestor) + 1, '/');
  if (slash == NULL || slash - path >= PATH_MAX) return false;
  memcpy(ancestor, path, (size_t)(slash - path));
  ancestor[slash - path] = '\0';
  return true;
}

static bool is_blocked(const char *path, struct identity identity) {
  char ancestor[PATH_MAX] = "";
  struct stat status;
  if (stat(path, &status) != 0) return false;
  while (next_ancestor(path, ancestor)) {
    if (stat(ancestor, &status) == 0 && !may_enter(&status, identity)) return true;
  }
  return false;
}

static void name_descriptor(int descriptor, char alias[ALIAS_SIZE]) {
  (void)snprintf(alias, ALIAS_SIZE, "/proc/self/fd/%d", descriptor);
}

// The path existed when `source` was opened, so whatever is missing now lies in one of our covers.
static void show(const char *path, int source, struct identity identity) {
  char ancestor[PATH_MAX] = "";
  struct stat status;
  while (next_ancestor(path, ancestor)) {
    if (stat(ancestor, &status) != 0) {
      if (mkdir(ancestor, 0755) != 0) FAIL_ERRNO("cannot make %s", ancestor);
    } else if (!may_enter(&status, identity) &&
               mount("clpool", ancestor, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") != 0) {
      FAIL_ERRNO("cannot cover %s", ancestor);
    }
  }
  if (stat(path, &status) == 0) return;
  if (fstat(source, &status) != 0 ||
      (S_ISDIR(status.st_mode) ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0)) != 0) {
    FAIL_ERRNO("cannot make a mount point for %s", path);
  }
  char alias[ALIAS_SIZE];
  name_descriptor(source, alias);
  if (mount(alias, path, NULL, MS_BIND | MS_REC, NULL) != 0) FAIL_ERRNO("cannot mount %s", path);
}

// Replaces `path` wherever it starts a path: in "PATH/x", "NAME=PATH" and "A:PATH".
static char *replace(char *text, const char *path, const char *alias) {
  size_t length = strlen(path);
  for (char *found = strstr(text, path); found != NULL; found = strstr(found + 1, path)) {
    if ((found != text && strchr("=:", found[-1]) == NULL) || strchr("/:", found[length]) == NULL) {
      continue;
    }
    int before = (int)(found - text);
    if (asprintf(&text, "%.*s%s%s", before, text, alias, found + length) < 0) FAIL("out of memory");
    found = text + before;
  }
  return text;
}

static void rename_everywhere(struct plan *plan, const char *path, int source) {
  char alias[ALIAS_SIZE];
  name_descriptor(source, alias);
  for (char **word = plan->command + 1; *word != NULL; word++) *word = replace(*word, path, alias);
  for (char **word = environ; *word != NULL; word++) *word = replace(*word, path, alias);
}

void reach_open(struct plan *plan, struct identity identity) {
  size_t count = plan->grant_count;
  bool any = false;
  for (size_t i = 0; i < count && !any; i++) any = is_blocked(plan->grants[i].path, identity);
  if (!any) return;

  bool may_mount =
      unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0;
  int *sources = calloc(count, sizeof *sources);
  if (sources == NULL) FAIL("out of memory");
  for (size_t i = 0; i < count; i++) {
    const char *path = plan->grants[i].path;
    sources[i] = is_blocked(path, identity) ? open(path, O_PATH | (may_mount ? O_CLOEXEC : 0)) : -1;
  }
  mode_t mask = umask(022);
  for (size_t i = 0; i < count && may_mount; i++) {
    if (sources[i] >= 0) show(plan->grants[i].path, sources[i], identity);
  }
  umask(mask);
  // Longest first: there may be another closed directory between two granted paths.
  for (size_t i = count; i-- > 0 && !may_mount;) {
    if (sources[i] >= 0) rename_everywhere(plan, plan->grants[i].path, sources[i]);
  }
  free(sources);
}
