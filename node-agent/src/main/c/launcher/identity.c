#include "launcher/identity.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launcher/fail.h"

enum { NOBODY = 65534, MAX_GROUPS = 32 };

// Whether this user namespace has the id. Each line of a map is: first id, outer id, count.
static bool is_mapped(const char *map, unsigned long id) {
  FILE *file = fopen(map, "re");
  if (file == NULL) return true;
  bool mapped = false;
  char line[128];
  while (!mapped && fgets(line, sizeof line, file) != NULL) {
    char *rest = NULL;
    unsigned long first = strtoul(line, &rest, 10);
    (void)strtoul(rest, &rest, 10);
    mapped = id >= first && id - first < strtoul(rest, NULL, 10);
  }
  (void)fclose(file);
  return mapped;
}

static struct identity look_up(const char *user) {
  const struct passwd *entry = getpwnam(user);
  if (entry != NULL) return (struct identity){entry->pw_uid, entry->pw_gid, true};
  // Small containers have no user database.
  if (strcmp(user, "nobody") == 0) return (struct identity){NOBODY, NOBODY, true};
  char *rest = NULL;
  unsigned long uid = strtoul(user, &rest, 10);
  unsigned long gid = *rest == ':' ? strtoul(rest + 1, &rest, 10) : uid;
  if (rest == user || *rest != '\0' || uid >= UINT32_MAX || gid >= UINT32_MAX) {
    FAIL("there is no user '%s': give --worker-user a user's name, a UID, or UID:GID", user);
  }
  return (struct identity){(uid_t)uid, (gid_t)gid, true};
}

struct identity identity_choose(const struct plan *plan) {
  struct identity own = {geteuid(), getegid(), false};
  if (own.uid != 0) return own;
  struct identity other = look_up(plan->user);
  if (other.uid == 0 || other.gid == 0) {
    FAIL("workers never run as root or in its group: give --worker-user another user than '%s'",
         plan->user);
  }
  bool mapped =
      is_mapped("/proc/self/uid_map", other.uid) && is_mapped("/proc/self/gid_map", other.gid);
  return mapped ? other : own;
}

// Render nodes belong to a group such as "render" or "video", which differs between systems.
static void join_device_groups(const struct plan *plan) {
  gid_t groups[MAX_GROUPS];
  size_t count = 0;
  for (size_t i = 0; i < plan->grant_count && count < MAX_GROUPS; i++) {
    struct stat node;
    if (plan->grants[i].access != ACCESS_DEVICE || stat(plan->grants[i].path, &node) != 0 ||
        !S_ISCHR(node.st_mode) || node.st_gid == 0 ||
        !is_mapped("/proc/self/gid_map", node.st_gid)) {
      continue;
    }
    size_t known = 0;
    while (known < count && groups[known] != node.st_gid) known++;
    if (known == count) groups[count++] = node.st_gid;
  }
  // A user namespace may forbid the call, and then nobody in it can change groups.
  if (setgroups(count, groups) != 0 && errno != EPERM) FAIL_ERRNO("cannot set the groups");
}

void identity_assume(struct identity identity, const struct plan *plan) {
  if (identity.changes) {
    join_device_groups(plan);
    if (setresgid(identity.gid, identity.gid, identity.gid) != 0 ||
        setresuid(identity.uid, identity.uid, identity.uid) != 0) {
      FAIL_ERRNO("cannot become user %u (a root agent needs CAP_SETUID and CAP_SETGID)",
                 identity.uid);
    }
  }
  // With no new privileges, exec gives nothing back, not even to user 0.
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
  if (syscall(SYS_capset, &header, none) != 0) FAIL_ERRNO("cannot drop capabilities");
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) FAIL_ERRNO("cannot forbid new privileges");
}
