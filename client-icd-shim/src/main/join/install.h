/* Writes a guest's token and settings: first as drafts, which can fail, and then into place. */
#ifndef CLPOOL_JOIN_INSTALL_H
#define CLPOOL_JOIN_INSTALL_H

#include <limits.h>

#include "settings/token.h"
#include "util/problem.h"

typedef struct {
  char directory[PATH_MAX];
  /* How many of the directory's last parts were made here. */
  int made;
  /* Whether only this user may read the files. */
  bool is_private;
} installation;

/* For every user in /etc/clpool, or else for the caller in ~/.config/clpool. */
bool install_choose(installation *self, bool for_user, problem *why);

/* The token that an earlier join left there, if it can be read. */
bool install_find_token(const installation *self, token *found);

/* The settings that are there stay, but for those that are given here. `nodes` may be NULL. */
bool install_draft(installation *self, const char *brokers, const char *secret, const char *nodes,
                   problem *why);

bool install_commit(const installation *self, problem *why);

/* Removes the drafts, and the directories that were made for them. */
void install_discard(installation *self);

#endif
