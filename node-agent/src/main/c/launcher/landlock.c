#include "launcher/landlock.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launcher/fail.h"

// The kernel's interface is spelled out, as the headers of the build host are often older than the
// kernel that runs the result.
enum {
  QUERY_VERSION = 1,
  RULE_PATH_BENEATH = 1,

  FS_EXECUTE = 1 << 0,
  FS_WRITE_FILE = 1 << 1,
  FS_READ_FILE = 1 << 2,
  FS_READ_DIR = 1 << 3,
  FS_REMOVE_DIR = 1 << 4,
  FS_REMOVE_FILE = 1 << 5,
  FS_MAKE_DIR = 1 << 7,
  FS_MAKE_REG = 1 << 8,
  FS_MAKE_SYM = 1 << 12,
  FS_ALL_OF_VERSION_1 = (1 << 13) - 1,
  FS_REFER = 1 << 13,
  FS_TRUNCATE = 1 << 14,
  FS_IOCTL_DEV = 1 << 15,
  FS_FOR_FILES = FS_EXECUTE | FS_WRITE_FILE | FS_READ_FILE | FS_TRUNCATE | FS_IOCTL_DEV,

  NET_BIND_AND_CONNECT_TCP = 3,
  SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 3,
};

struct ruleset {
  uint64_t files;
  uint64_t network;
  uint64_t scopes;
};

struct __attribute__((packed)) path_rule {
  uint64_t rights;
  int32_t descriptor;
};

int landlock_version(void) {
  long version = syscall(SYS_landlock_create_ruleset, NULL, 0, QUERY_VERSION);
  return version < 0 ? 0 : (int)version;
}

static uint64_t rights_of(enum access access) {
  uint64_t reading = FS_READ_FILE | FS_READ_DIR;
  uint64_t writing = reading | FS_WRITE_FILE | FS_TRUNCATE;
  if (access == ACCESS_LIST) return FS_READ_DIR;
  if (access == ACCESS_READ) return reading | FS_EXECUTE;
  if (access == ACCESS_DEVICE) return writing | FS_IOCTL_DEV;
  return writing | FS_REMOVE_DIR | FS_REMOVE_FILE | FS_MAKE_DIR | FS_MAKE_REG | FS_MAKE_SYM |
         FS_REFER;
}

static void allow(int ruleset, const struct grant *grant, uint64_t handled) {
  // A rule holds for an inode, and procfs makes a new one for a path that nobody has kept open.
  bool pinned = strncmp(grant->path, "/proc/", strlen("/proc/")) == 0;
  int descriptor = open(grant->path, O_PATH | (pinned ? 0 : O_CLOEXEC));
  if (descriptor < 0) return;
  struct stat status;
  if (fstat(descriptor, &status) != 0) FAIL_ERRNO("cannot inspect %s", grant->path);
  struct path_rule rule = {rights_of(grant->access) & handled, descriptor};
  if (!S_ISDIR(status.st_mode)) rule.rights &= FS_FOR_FILES;
  if (rule.rights != 0 &&
      syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0) != 0) {
    FAIL_ERRNO("cannot grant %s", grant->path);
  }
  if (!pinned) close(descriptor);
}

int landlock_prepare(const struct plan *plan) {
  int version = landlock_version();
  if (version == 0) return -1;
  struct ruleset handled = {.files = FS_ALL_OF_VERSION_1};
  if (version >= 2) handled.files |= FS_REFER;
  if (version >= 3) handled.files |= FS_TRUNCATE;
  if (version >= 4) handled.network = NET_BIND_AND_CONNECT_TCP;
  if (version >= 5) handled.files |= FS_IOCTL_DEV;
  if (version >= 6) handled.scopes = SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS;
  int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
  if (ruleset < 0) FAIL_ERRNO("cannot make a Landlock ruleset");
  for (size_t i = 0; i < plan->grant_count; i++) allow(ruleset, &plan->grants[i], handled.files);
  return ruleset;
}

void landlock_enforce(int ruleset) {
  if (ruleset < 0) return;
  if (syscall(SYS_landlock_restrict_self, ruleset, 0) != 0) FAIL_ERRNO("cannot enforce Landlock");
  close(ruleset);
}
