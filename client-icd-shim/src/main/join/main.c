/* clpool-join: makes this machine a guest of a pool. It needs no Java, and is built from the shim's
 * own code for settings and links. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "install.h"
#include "invitation.h"
#include "trial.h"
#include "util/log.h"

enum { FAILED = 1, MISUSED = 2 };

/* Each trial starts a worker, so a large pool is only sampled while all goes well. */
enum { ENOUGH_TRIALS = 4 };

static const char USAGE[] =
    "Usage: clpool-join [--user] INVITATION BROKER...\n"
    "Make this machine a guest of a pool. `clpool invite guest NAME` prints the whole line.\n"
    "It runs a small kernel on the pool, and only if that works writes a token and the settings.\n"
    "      INVITATION   The secret that lets one guest in.\n"
    "      BROKER...    Addresses of the broker. The first that answers is kept.\n"
    "      --user       Write to ~/.config/clpool in place of /etc/clpool (default: unless root).\n"
    "  -h, --help       Show this help message and exit.\n";

/* Tries the nodes. If the guest cannot use some, *usable lists the others, and is the caller's. */
static bool try_nodes(const char *brokers, const Clpool__JoinReply__Accepted *offer, char **usable,
                      problem *why) {
  problem_set(why, "no node offers a device to tenant %s. Add one, or see `clpool status`",
              offer->tenant);
  size_t size = 0;
  FILE *list = open_memstream(usable, &size);
  if (!list) return problem_out_of_memory(why);
  size_t passed = 0;
  size_t failed = 0;
  trial_outcome outcome = TRIAL_PASSED;
  for (size_t i = 0; i < offer->n_nodes && outcome != TRIAL_IMPOSSIBLE; i++) {
    if (passed >= ENOUGH_TRIALS && !failed) break;
    const char *node = offer->nodes[i];
    problem report;
    outcome = trial_run(brokers, offer->token, node, &report);
    if (outcome == TRIAL_PASSED) printf("A kernel ran on node %s: %s\n", node, report.text);
    if (outcome == TRIAL_FAILED) printf("Node %s is of no use from here.\n", node);
    if (outcome != TRIAL_PASSED && (outcome != TRIAL_NO_DEVICE || !failed)) *why = report;
    if (outcome != TRIAL_FAILED) (void)fprintf(list, "%s%s", ftell(list) ? "," : "", node);
    passed += outcome == TRIAL_PASSED;
    failed += outcome == TRIAL_FAILED;
  }
  if (fclose(list) != 0) return problem_out_of_memory(why);
  if (!failed) {
    free(*usable);
    *usable = NULL;
  }
  return passed > 0 && outcome != TRIAL_IMPOSSIBLE;
}

/* No signal comes between the invitation's end and the files that replace it. */
static bool settle(stream *link, installation *files, const char *brokers, const char *token,
                   const char *nodes, problem *why) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  if (install_draft(files, brokers, token, nodes, why) && invitation_finish(link, why) &&
      install_commit(files, why)) {
    return true;
  }
  install_discard(files);
  return false;
}

static bool join(stream *link, installation *files, const char *brokers, problem *why) {
  Clpool__JoinReply *reply = invitation_accept(link, why);
  if (!reply) return false;
  const Clpool__JoinReply__Accepted *offer = reply->accepted;
  char *nodes = NULL;
  bool works = try_nodes(brokers, offer, &nodes, why);
  problem left_out = *why;
  if (!works) problem_set(why, "%s. Nothing was changed, and the line still works", why->text);
  bool joined = works && settle(link, files, brokers, offer->token, nodes, why);
  if (joined && nodes) {
    log_line(LOG_ERROR, "%s. CLPOOL_NODE keeps programs to the nodes that work", left_out.text);
  }
  if (joined) {
    printf("This guest has joined as tenant %s. Its settings are in %s/clpool.conf.\n",
           offer->tenant, files->directory);
  }
  free(nodes);
  clpool__join_reply__free_unpacked(reply, NULL);
  return joined;
}

/* It is not revoked here, as running programs and copies of this machine may still use it. */
static void tell_of(const token *earlier) {
  const char *id = strchr(earlier->text, '.') + 1;
  printf(
      "Joining did not revoke its earlier token. Unless another machine uses that, run `clpool "
      "token revoke %.*s` on the broker's host.\n",
      (int)strcspn(id, "."), id);
}

static bool run(bool for_user, const char *secret, char *const *ways, problem *why) {
  token invitation;
  if (!token_parse(secret, &invitation, why)) {
    return problem_set(why, "the invitation is mistyped or cut short. Copy the whole line again");
  }
  installation files;
  const char *brokers = NULL;
  stream *link = install_choose(&files, for_user, why)
                     ? invitation_present(&invitation, ways, &brokers, why)
                     : NULL;
  token earlier;
  bool rejoins = link && install_find_token(&files, &earlier) &&
                 memcmp(earlier.fingerprint, invitation.fingerprint, TOKEN_FINGERPRINT_SIZE) == 0;
  bool joined = link && join(link, &files, brokers, why);
  if (joined && rejoins) tell_of(&earlier);
  stream_close(link);
  return joined;
}

int main(int count, char **words) {
  bool for_user = geteuid() != 0;
  int kept = 0;
  for (int i = 1; i < count; i++) {
    if (strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0) {
      return fputs(USAGE, stdout) < 0;
    }
    if (strcmp(words[i], "--user") == 0) {
      for_user = true;
    } else if (words[i][0] == '-') {
      kept = 0;
      break;
    } else {
      words[++kept] = words[i];
    }
  }
  if (kept < 2) {
    log_line(LOG_ERROR, "give the whole line that `clpool invite guest NAME` printed; see --help");
    return MISUSED;
  }
  words[kept + 1] = NULL;
  problem why;
  if (run(for_user, words[1], words + 2, &why)) return 0;
  (void)fflush(stdout);
  log_line(LOG_ERROR, "%s", why.text);
  return FAILED;
}
