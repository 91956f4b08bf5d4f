/* The shim's descriptors, in a table that is the program's. A program may close them all, or put
 * its own files at their numbers. So each lies high up, where new files do not land, bears a mark
 * that is checked before each use, and has a copy in the vault from which it comes back. Any thread
 * may call. */
#ifndef CLPOOL_UTIL_DESCRIPTOR_H
#define CLPOOL_UTIL_DESCRIPTOR_H

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>

#include "util/list.h"

/* All zeros is closed. It must not move while it is open. */
typedef struct {
  bool is_open;
  /* Both are -1 where there is none. */
  atomic_int number;
  int spare;
  list in_all;
} descriptor;

/* Marks a new close-on-exec descriptor and moves it high up. Gives -1 for -1, and closes the
 * descriptor if it fails. This is enough for one that lives for a moment. */
int descriptor_lift(int fd);

/* Closes such a one, unless the program has done so. */
void descriptor_discard(int fd);

/* Grows the table now. Once a process has threads, that takes the kernel tens of milliseconds. */
void descriptor_make_room(void);

/* Takes over a lifted descriptor. False for -1. */
bool descriptor_keep(descriptor *self, int fd);

/* Its number for the next system call. -1 if it is closed, or is gone and had no copy. */
int descriptor_number(descriptor *self);

/* Whether a call that has just failed may be made again later: it would have blocked, or the
 * program closed the number that it used. */
bool descriptor_is_only_delayed(descriptor *self);

/* epoll_ctl. A set knows a member by its first number, also after it came back under another. */
bool descriptor_watch(descriptor *set, int operation, descriptor *member, struct epoll_event event);

void descriptor_close(descriptor *self);

/* The child loses all but `kept`, which may be NULL. */
void descriptor_before_fork(void);
void descriptor_after_fork_in_parent(void);
void descriptor_after_fork_in_child(const descriptor *kept);

#endif
