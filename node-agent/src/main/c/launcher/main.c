// clpool-launch: the process handling that Java lacks.
//
//   worker OPTION... -- COMMAND...  runs a command in a sandbox; see plan.h and keeper.h
//   check OPTION...                 prints what such a sandbox has on this host, as NAME=NUMBER
//   sweep DIRECTORY                 removes the directory when standard input ends
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/fail.h"
#include "launcher/filter.h"
#include "launcher/identity.h"
#include "launcher/keeper.h"
#include "launcher/landlock.h"
#include "launcher/plan.h"
#include "launcher/priority.h"
#include "launcher/tree.h"

// In a process of its own, whose status says what a keeper with a view can do.
enum { VIEW_AND_PRIORITY, VIEW_ALONE };

static int try_view(const struct plan *plan) {
  pid_t trial = fork();
  if (trial < 0) FAIL_ERRNO("cannot start a process");
  if (trial == 0) {
    keeper_try_view(plan);
    _exit(priority_can_restore() ? VIEW_AND_PRIORITY : VIEW_ALONE);
  }
  int status = 0;
  return waitpid(trial, &status, 0) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : LAUNCH_FAILED;
}

static int check(const struct plan *plan) {
  filter_check(plan);
  struct identity identity = identity_choose(plan);
  (void)signal(SIGCHLD, SIG_DFL);
  int trial = try_view(plan);
  bool view = trial <= VIEW_ALONE;
  printf("landlock=%d\nview=%d\nseccomp=%d\nuid=%u\nrestores_priority=%d\n", landlock_version(),
         view, filter_is_available(), identity.uid,
         view ? trial == VIEW_AND_PRIORITY : priority_can_restore());
  return 0;
}

// Standard input is a pipe from the directory's owner, so it ends however the owner does.
static int sweep(const char *directory) {
  (void)setsid();
  (void)signal(SIGTERM, SIG_IGN);
  (void)signal(SIGINT, SIG_IGN);
  (void)signal(SIGHUP, SIG_IGN);
  char byte = 0;
  while (read(STDIN_FILENO, &byte, 1) > 0) continue;
  tree_remove(directory);
  return 0;
}

int main(int count, char **arguments) {
  const char *mode = count > 1 ? arguments[1] : "";
  if (strcmp(mode, "sweep") == 0 && count == 3) return sweep(arguments[2]);
  bool checks = strcmp(mode, "check") == 0;
  if (!checks && strcmp(mode, "worker") != 0) FAIL("this is a part of clpool; see `clpool --help`");
  static struct plan plan;
  plan_read(&plan, count - 2, arguments + 2);
  return checks ? check(&plan) : keeper_run(&plan);
}
