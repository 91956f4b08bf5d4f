#include "backend/remote/progress.h"

#include <unistd.h>

#include "backend/remote/await.h"
#include "backend/remote/connection.h"
#include "backend/remote/poller.h"
#include "backend/remote/transfer.h"
#include "util/lock.h"
#include "util/os.h"

/* For so long at most, a wait heeds one session alone. */
#define SOLE_NS (1 * NS_PER_MS)

enum {
  /* Few, so that the worker runs the start of a long stream while the program writes the rest. */
  BATCH_FRAMES = 64,
  BATCH_BYTES = 64 << 10,
  HEALTH_PERIOD_MS = 500,
  EXIT_PATIENCE_MS = 20,
};

static void clear_counter(descriptor *counter) {
  uint64_t count = 0;
  (void)!read(descriptor_number(counter), &count, sizeof count);
}

static void follow(void) {
  poller.followers++;
  lock_wait(&poller.changed);
  poller.followers--;
}

static void send_posted(void) {
  for (list *node; (node = list_pop(&unflushed_sessions));) {
    connection_serve(LIST_ITEM(node, session, in_unflushed), false);
  }
}

/* Returns a session that is ready but that another thread is busy with, or NULL. */
static session *serve(const struct epoll_event *events, int count) {
  /* Before the lock is let go: a later wake-up may be meant for a new leader. */
  for (int i = 0; i < count; i++) {
    if (!events[i].data.ptr) clear_counter(&poller.wake);
  }
  session *contended = NULL;
  for (int i = 0; i < count; i++) {
    session *ready = events[i].data.ptr;
    if (!ready) continue;
    if (!connection_serve(ready, (events[i].events & ~(uint32_t)EPOLLOUT) != 0)) {
      contended = ready;
    }
  }
  send_posted();
  return contended;
}

/* Only where the vault could not be had. */
static void lose_all_sessions(void) {
  LIST_EACH(node, &live_sessions) {
    session *each = LIST_ITEM(node, session, in_all);
    session_post_unsequenced(each, NULL);
    each->doom = "the program closed the shim's descriptors";
  }
  send_posted();
}

static void lead(bool (*is_done)(void *), void *argument) {
  poller.has_leader = true;
  poller_let_background_read(false);
  int64_t now_ns = os_now_ns();
  int64_t spin_until_ns = transfer_any_is_streaming() ? 0 : now_ns + await_spin_ns();
  int64_t sole_until_ns = spin_until_ns < now_ns + SOLE_NS ? spin_until_ns : now_ns + SOLE_NS;
  while (!is_done(argument)) {
    /* Serving a session wakes all followers. */
    session *sole = poller.followers == 0 ? await_sole(&live_sessions, sole_until_ns) : NULL;
    if (sole) {
      connection_serve(sole, true);
      send_posted();
      if (!is_done(argument)) await_yield();
      continue;
    }
    struct epoll_event events[MOST_EVENTS];
    poller.leader_is_polling = true;
    int count = await_events(&poller.sockets, &live_sessions, spin_until_ns, events);
    poller.leader_is_polling = false;
    if (count < 0) lose_all_sessions();
    const session *contended = serve(events, count);
    if ((count < 0 || (contended && contended->busy)) && !is_done(argument)) follow();
  }
  poller.has_leader = false;
}

/* Sees to it that someone reads the sockets, at once if an answer is due. */
static void hand_over(void) {
  if (poller.has_leader) return;
  poller_wake_followers();
  if (awaited_answers > 0) poller_let_background_read(true);
  if (!poller.background_reads) poller_set_timer();
}

void backend_wait(bool (*is_done)(void *), void *argument) {
  if (is_done(argument)) return;
  if (awaited_answers > 0) lock_call()->round_trips++;
  /* Before sending, or a quick answer would wake the background thread. */
  poller_let_background_read(false);
  for (send_posted(); !is_done(argument); send_posted()) {
    if (poller.has_leader || !poller.started) {
      follow();
    } else {
      lead(is_done, argument);
    }
  }
  hand_over();
}

void backend_flush(void) {
  send_posted();
  hand_over();
}

bool backend_wait_aside(bool (*is_done)(void *), void *argument, int64_t deadline_ns) {
  for (backend_flush(); !is_done(argument); backend_flush()) {
    if (os_now_ns() >= deadline_ns) return false;
    poller.followers++;
    lock_wait_until(&poller.changed, deadline_ns);
    poller.followers--;
  }
  return true;
}

void backend_flush_if_full(const worker *at) {
  const session *to = session_of(at);
  if (to->unflushed_frames >= BATCH_FRAMES ||
      (to->outbox.unsent_bytes >= BATCH_BYTES && !to->watched_for_room)) {
    send_posted();
  }
}

/* Returns what `serve` does. */
static session *serve_ready(void) {
  struct epoll_event events[MOST_EVENTS];
  int count = epoll_wait(descriptor_number(&poller.sockets), events, MOST_EVENTS, 0);
  return serve(events, count);
}

void backend_poll(void) {
  send_posted();
  if (poller.started && !poller.has_leader) serve_ready();
  hand_over();
}

static void check_health(void) {
  static int64_t next_ns;
  int64_t now_ns = os_now_ns();
  if (now_ns < next_ns) return;
  next_ns = now_ns + HEALTH_PERIOD_MS * NS_PER_MS / 2;
  LIST_EACH(node, &live_sessions) {
    connection_check_health(LIST_ITEM(node, session, in_all), now_ns);
  }
}

static void *run_background(void *unused) {
  (void)unused;
  lock_acquire(NULL);
  while (poller.started) {
    int timeout_ms = awaited_answers > 0 ? HEALTH_PERIOD_MS : -1;
    int set = descriptor_number(&poller.background);
    if (set < 0) {
      lose_all_sessions();
      break;
    }
    lock_release();
    struct epoll_event events[2];
    int count = epoll_wait(set, events, 2, timeout_ms);
    lock_acquire(NULL);
    for (int i = 0; i < count; i++) {
      if (events[i].data.ptr != &poller.timer) continue;
      clear_counter(&poller.timer);
      poller.timer_is_set = false;
    }
    const session *contended = poller.has_leader ? NULL : serve_ready();
    if (contended && contended->busy) follow();
    check_health();
    LIST_EACH(node, &live_sessions) connection_acknowledge(LIST_ITEM(node, session, in_all));
    send_posted();
    if (!poller.has_leader) poller_let_background_read(true);
  }
  lock_release();
  return NULL;
}

bool progress_start(void) { return poller_start(run_background); }

static bool any_is_busy(void) {
  LIST_EACH(node, &live_sessions) {
    const session *each = LIST_ITEM(node, session, in_all);
    if (each->base.state == WORKER_CONNECTED && each->busy) return true;
  }
  return false;
}

void progress_announce_exit(void) {
  Clpool__Leaving leaving = CLPOOL__LEAVING__INIT;
  LIST_EACH(node, &live_sessions) {
    session_post_unsequenced(LIST_ITEM(node, session, in_all),
                             TO_WORKER(LEAVING, leaving, &leaving));
  }
  send_posted();
  /* A thread that is busy with a session sends for it, once it has the lock again. */
  for (int waited_ms = 0; waited_ms < EXIT_PATIENCE_MS && any_is_busy(); waited_ms++) {
    call *current = lock_release();
    os_sleep_ns(NS_PER_MS);
    lock_acquire(current);
  }
}

void progress_forget_after_fork(void) {
  poller.started = poller.leader_is_polling = false;
  poller.followers = 0;
  LIST_EACH(node, &live_sessions) { LIST_ITEM(node, session, in_all)->base.state = WORKER_LOST; }
}
