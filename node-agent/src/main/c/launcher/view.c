#include "launcher/view.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launcher/fail.h"

// While the view is built, the root is a workshop that holds these.
#define HOST "/host"
#define VIEW "/view"
#define PROCESSES "/processes"

enum { MAX_LINKS = 40 };

// The grants that exist, by their real paths.
struct mounts {
  struct grant *grants;
  size_t count;
};

static void join(char path[PATH_MAX], const char *first, const char *second) {
  if (snprintf(path, PATH_MAX, "%s%s", first, second) >= PATH_MAX) FAIL("%s is too long", second);
}

static bool is_within(const char *path, const char *directory) {
  size_t length = strlen(directory);
  return strncmp(path, directory, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

static void make_place(const char *path, bool is_directory) {
  if ((is_directory ? mkdir(path, 0755) : mknod(path, S_IFREG, 0)) != 0 && errno != EEXIST) {
    FAIL_ERRNO("cannot make %s", path);
  }
}

static void attach(const char *source, const char *target) {
  if (mount(source, target, NULL, MS_BIND | MS_REC, NULL) != 0) {
    FAIL_ERRNO("cannot mount %s", source);
  }
}

// Gives the view the same link, a directory, or a file to mount on. `link` is empty unless it is a
// link. False if the host has nothing there.
static bool copy_entry(const char *path, char link[PATH_MAX]) {
  char source[PATH_MAX];
  char target[PATH_MAX];
  join(source, HOST, path);
  join(target, VIEW, path);
  struct stat status;
  if (lstat(source, &status) != 0) return false;
  ssize_t length = S_ISLNK(status.st_mode) ? readlink(source, link, PATH_MAX - 1) : 0;
  if (length < 0) return false;
  link[length] = '\0';
  if (length == 0) {
    make_place(target, S_ISDIR(status.st_mode));
  } else if (symlink(link, target) != 0 && errno != EEXIST) {
    FAIL_ERRNO("cannot make %s", target);
  }
  return true;
}

// Walks the path as the kernel would, and copies each step. False if it leads nowhere.
static bool copy_way(const char *path, char real[PATH_MAX]) {
  char rest[PATH_MAX];
  char link[PATH_MAX];
  char joined[PATH_MAX];
  join(rest, path, "");
  real[0] = '\0';
  int links = 0;
  for (const char *next = rest + strspn(rest, "/"); *next != '\0'; next += strspn(next, "/")) {
    const char *name = next;
    size_t length = strcspn(name, "/");
    size_t parent = strlen(real);
    next += length;
    if (length <= 2 && strncmp(name, "..", length) == 0) {
      char *last = strrchr(real, '/');
      if (length == 2 && last != NULL) *last = '\0';
      continue;
    }
    if (parent + length + 1 >= PATH_MAX) return false;
    (void)snprintf(real + parent, PATH_MAX - parent, "/%.*s", (int)length, name);
    if (!copy_entry(real, link)) return false;
    if (link[0] == '\0') continue;
    if (++links > MAX_LINKS) return false;
    real[link[0] == '/' ? 0 : parent] = '\0';
    join(joined, link, next);
    join(rest, joined, "");
    next = rest;
  }
  return true;
}

// A directory that is granted entry by entry keeps its links, which open nothing by themselves.
static void copy_links(const char *directory) {
  char path[PATH_MAX];
  char prefix[PATH_MAX];
  char link[PATH_MAX];
  join(path, HOST, directory);
  join(prefix, directory, "/");
  DIR *entries = opendir(path);
  if (entries == NULL) return;
  for (const struct dirent *entry = readdir(entries); entry != NULL; entry = readdir(entries)) {
    join(path, prefix, entry->d_name);
    if (entry->d_type == DT_LNK) (void)copy_entry(path, link);
  }
  closedir(entries);
}

// Whether it is /proc itself, or of a process there.
static bool shows_processes(const char *path) {
  return strcmp(path, "/proc") == 0 || is_within(path, "/proc/self") ||
         is_within(path, "/proc/thread-self") ||
         (is_within(path, "/proc") && isdigit((unsigned char)path[strlen("/proc/")]));
}

static int by_path(const void *a, const void *b) {
  return strcmp(((const struct grant *)a)->path, ((const struct grant *)b)->path);
}

// Nothing of the host is mounted in the view yet, so all that this makes lands in memory.
static struct mounts lay_out(const struct plan *plan, bool own_processes) {
  struct mounts mounts = {calloc(plan->grant_count + 1, sizeof *mounts.grants), 0};
  if (mounts.grants == NULL) FAIL("out of memory");
  for (size_t i = 0; i < plan->grant_count; i++) {
    struct grant grant = plan->grants[i];
    char real[PATH_MAX] = "";
    if (shows_processes(grant.path) || !copy_way(grant.path, real)) continue;
    if (own_processes ? shows_processes(real) : is_within(real, "/proc")) continue;
    if (grant.access == ACCESS_LIST) {
      copy_links(real);
    } else if (real[0] != '\0') {
      grant.path = strdup(real);
      if (grant.path == NULL) FAIL("out of memory");
      mounts.grants[mounts.count++] = grant;
    }
  }
  qsort(mounts.grants, mounts.count, sizeof *mounts.grants, by_path);
  return mounts;
}

// The most that the first `count` mounts allow at the path.
static enum access access_at(const char *path, struct mounts mounts, size_t count) {
  enum access most = ACCESS_LIST;
  for (size_t i = 0; i < count; i++) {
    const struct grant *grant = &mounts.grants[i];
    if (grant->access > most && is_within(path, grant->path)) most = grant->access;
  }
  return most;
}

// All that a new /proc says of the host is covered; the grants then uncover their parts.
static void mount_own_processes(void) {
  make_place(PROCESSES, true);
  if (mount("proc", PROCESSES, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) != 0) {
    FAIL_ERRNO("cannot mount a new /proc, as when parts of the present one are covered");
  }
  DIR *entries = opendir(PROCESSES);
  if (entries == NULL) FAIL_ERRNO("cannot list the new /proc");
  for (const struct dirent *entry = readdir(entries); entry != NULL; entry = readdir(entries)) {
    const char *name = entry->d_name;
    // Process 1 is the keeper's, and the worker is the only other.
    bool is_own = isdigit((unsigned char)name[0]) && strcmp(name, "1") != 0;
    if (entry->d_type == DT_LNK || name[0] == '.' || is_own) continue;
    char cover[PATH_MAX];
    char target[PATH_MAX];
    join(cover, VIEW "/proc/", name);
    join(target, PROCESSES "/", name);
    make_place(cover, entry->d_type == DT_DIR);
    attach(cover, target);
  }
  closedir(entries);
  if (mount(PROCESSES, VIEW "/proc", NULL, MS_MOVE, NULL) != 0) FAIL_ERRNO("cannot move /proc");
}

static void make_read_only(const char *path) {
  struct statvfs now;
  struct stat status;
  // What the launcher cannot reach, as beneath another mount, the worker cannot either.
  if (statvfs(path, &now) != 0 || stat(path, &status) != 0) return;
  // A user namespace may add such flags, but not drop them.
  unsigned long flags = MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID;
  if (now.f_flag & ST_NOEXEC) flags |= MS_NOEXEC;
  if ((now.f_flag & ST_NODEV) || S_ISDIR(status.st_mode)) flags |= MS_NODEV;
  // EINVAL is for a mount that another one hides.
  if (mount(NULL, path, NULL, flags, NULL) != 0 && errno != EINVAL) {
    FAIL_ERRNO("cannot make %s read-only", path);
  }
}

// One by one, as a granted directory may hold mounts of the host.
static void seal(struct mounts mounts, bool own_processes) {
  FILE *table = setmntent("/proc/self/mounts", "re");
  if (table == NULL) FAIL_ERRNO("cannot list the mounts");
  for (const struct mntent *entry = getmntent(table); entry != NULL; entry = getmntent(table)) {
    const char *path = entry->mnt_dir;
    bool stays = own_processes ? strcmp(path, "/proc") == 0 : is_within(path, "/proc");
    if (!stays && access_at(path, mounts, mounts.count) <= ACCESS_READ) make_read_only(path);
  }
  endmntent(table);
}

static void mount_memory(const char *path) {
  if (mount("clpool", path, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") != 0) {
    FAIL_ERRNO("cannot mount a tmpfs");
  }
}

static void enter_workshop(void) {
  if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0) {
    FAIL_ERRNO("cannot make a mount namespace");
  }
  // Any directory will do, as the pivot uncovers it again.
  mount_memory("/proc");
  make_place("/proc" HOST, true);
  if (syscall(SYS_pivot_root, "/proc", "/proc" HOST) != 0 || chdir("/") != 0) {
    FAIL_ERRNO("cannot change the root");
  }
  make_place(VIEW, true);
  mount_memory(VIEW);
  make_place(VIEW "/proc", true);
}

// The old root ends up on top of the new one, and is taken off.
static void leave_workshop(void) {
  if (chdir(VIEW) != 0 || syscall(SYS_pivot_root, ".", ".") != 0 || umount2(".", MNT_DETACH) != 0 ||
      chdir("/") != 0) {
    FAIL_ERRNO("cannot change the root");
  }
}

void view_enter(const struct plan *plan, bool own_processes) {
  mode_t mask = umask(022);
  enter_workshop();
  struct mounts mounts = lay_out(plan, own_processes);
  if (own_processes) {
    mount_own_processes();
  } else {
    attach(HOST "/proc", VIEW "/proc");
  }
  for (size_t i = 0; i < mounts.count; i++) {
    const struct grant *grant = &mounts.grants[i];
    if (access_at(grant->path, mounts, i) >= grant->access) continue;
    char source[PATH_MAX];
    char target[PATH_MAX];
    join(source, HOST, grant->path);
    join(target, VIEW, grant->path);
    attach(source, target);
  }
  leave_workshop();
  seal(mounts, own_processes);
  for (size_t i = 0; i < mounts.count; i++) free((void *)mounts.grants[i].path);
  free(mounts.grants);
  umask(mask);
}
