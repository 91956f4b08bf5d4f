#include "launcher/plan.h"

#include <stdlib.h>
#include <string.h>

#include "launcher/fail.h"

static void add_grant(struct plan *plan, const char *path, enum access access) {
  if (path[0] != '/') FAIL("%s is not an absolute path", path);
  plan->grants[plan->grant_count++] = (struct grant){path, access};
}

static void read_option(struct plan *plan, const char *name, const char *value) {
  if (strcmp(name, "--user") == 0) {
    plan->user = value;
  } else if (strcmp(name, "--scratch") == 0) {
    plan->scratch = value;
    add_grant(plan, value, ACCESS_OWN);
  } else if (strcmp(name, "--list") == 0) {
    add_grant(plan, value, ACCESS_LIST);
  } else if (strcmp(name, "--read") == 0) {
    add_grant(plan, value, ACCESS_READ);
  } else if (strcmp(name, "--device") == 0) {
    add_grant(plan, value, ACCESS_DEVICE);
  } else if (strcmp(name, "--write") == 0) {
    add_grant(plan, value, ACCESS_WRITE);
  } else if (strcmp(name, "--own") == 0) {
    add_grant(plan, value, ACCESS_OWN);
  } else if (strcmp(name, "--cgroup") == 0) {
    plan->cgroup = value;
  } else if (strcmp(name, "--data") == 0) {
    plan->data_bytes = value;
  } else if (strcmp(name, "--processes") == 0) {
    plan->processes = value;
  } else if (strcmp(name, "--syscall") == 0) {
    plan->calls[plan->call_count++] = value;
  } else if (strcmp(name, "--preload") == 0) {
    plan->preloads[plan->preload_count++] = value;
  } else {
    FAIL("unknown option %s", name);
  }
}

static int by_length(const void *a, const void *b) {
  size_t left = strlen(((const struct grant *)a)->path);
  size_t right = strlen(((const struct grant *)b)->path);
  return (left > right) - (left < right);
}

void plan_read(struct plan *plan, int count, char **arguments) {
  *plan = (struct plan){
      .user = "nobody",
      .grants = calloc((size_t)count + 1, sizeof *plan->grants),
      .calls = calloc((size_t)count + 1, sizeof *plan->calls),
      .preloads = calloc((size_t)count + 1, sizeof *plan->preloads),
  };
  if (plan->grants == NULL || plan->calls == NULL || plan->preloads == NULL) FAIL("out of memory");
  int next = 0;
  while (next < count) {
    const char *name = arguments[next++];
    if (strcmp(name, "--") == 0) break;
    if (strcmp(name, "--idle") == 0) {
      plan->idle = true;
    } else if (strcmp(name, "--unconfined") == 0) {
      plan->unconfined = true;
    } else if (strcmp(name, "--view") == 0) {
      plan->view = true;
    } else if (next < count) {
      read_option(plan, name, arguments[next++]);
    } else {
      FAIL("%s needs a value", name);
    }
  }
  plan->command = arguments + next;
  qsort(plan->grants, plan->grant_count, sizeof *plan->grants, by_length);
}
