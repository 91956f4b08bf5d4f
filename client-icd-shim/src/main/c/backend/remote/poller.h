/* The descriptors and the condition on which threads wait for the sessions. progress.c says who
 * waits when. */
#ifndef CLPOOL_REMOTE_POLLER_H
#define CLPOOL_REMOTE_POLLER_H

#include <pthread.h>
#include <sys/epoll.h>

#include "util/descriptor.h"

typedef struct {
  bool started;
  /* An epoll set of every connection and `wake`. The leader waits on it. */
  descriptor sockets;
  descriptor wake;
  /* An epoll set of `timer` and, while no thread leads, `sockets`. */
  descriptor background;
  descriptor timer;
  bool background_reads;
  bool timer_is_set;

  /* Of the threads that wait, one leads and the others follow on `changed`. */
  bool has_leader;
  bool leader_is_polling;
  size_t followers;
  pthread_cond_t changed;
} poller_state;

extern poller_state poller;

/* Also starts the background thread, once. False if either cannot be had. */
bool poller_start(void *(*run_background)(void *));

/* epoll_ctl on `sockets`. */
bool poller_watch(int operation, descriptor *socket, uint32_t events, void *tag);

void poller_let_background_read(bool reads);

/* Has the background thread look within a millisecond. */
void poller_set_timer(void);

void poller_wake_followers(void);

#endif
