// without [landlock] [namespaces] -- COMMAND...: runs it as on a host that lacks those.
#include <errno.h>
#include <seccomp.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  // Root needs no such promise, and keeps its ways to gain privileges.
  int failed = seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, geteuid() != 0);
  int next = 1;
  for (; next < count && strcmp(arguments[next], "--") != 0; next++) {
    if (strcmp(arguments[next], "landlock") == 0) {
      // What a kernel answers that has Landlock, but not in its lsm= list.
      failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(EOPNOTSUPP),
                                 SCMP_SYS(landlock_create_ruleset), 0);
    } else {
      failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 0);
    }
  }
  if (failed || next + 1 >= count || seccomp_load(filter) != 0) return 125;
  execvp(arguments[next + 1], arguments + next + 1);
  return 127;
}
