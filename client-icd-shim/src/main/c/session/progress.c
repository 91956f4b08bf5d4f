#include "session/progress.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "session/await.h"
#include "session/connection.h"
#include "session/lock.h"
#include "session/transfer.h"
#include "util/os.h"

#define FLUSH_DELAY_NS (1 * NS_PER_MS)
/* For so long at most, a wait heeds one session alone. */
#define SOLE_NS (1 * NS_PER_MS)

enum {
  /* Few, so that the worker runs the start of a long stream while the program writes the rest. */
  BATCH_FRAMES = 64,
  BATCH_BYTES = 64 << 10,
  HEALTH_PERIOD_MS = 500,
  EXIT_PATIENCE_MS = 20,
};

static struct {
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

  list sessions;
  list unflushed;
  long awaited;
} state = {.changed = PTHREAD_COND_INITIALIZER,
           .sessions = LIST_OF(state.sessions),
           .unflushed = LIST_OF(state.unflushed)};

static bool watch(descriptor *set, int operation, descriptor *member, uint32_t events, void *tag) {
  return descriptor_watch(set, operation, member, (struct epoll_event){events, {.ptr = tag}});
}

static void clear_counter(descriptor *counter) {
  uint64_t count = 0;
  (void)!read(descriptor_number(counter), &count, sizeof count);
}

static void let_background_read(bool reads) {
  if (!state.started || state.background_reads == reads) return;
  state.background_reads = reads;
  watch(&state.background, EPOLL_CTL_MOD, &state.sockets, reads ? EPOLLIN : 0, NULL);
}

/* Never cancelled: a loop of blocking calls then pays for one timer a millisecond, not one each. */
static void set_timer(void) {
  if (!state.started || state.timer_is_set) return;
  state.timer_is_set = true;
  timerfd_settime(descriptor_number(&state.timer), 0,
                  &(struct itimerspec){.it_value.tv_nsec = FLUSH_DELAY_NS}, NULL);
}

static void follow(void) {
  state.followers++;
  lock_wait(&state.changed);
  state.followers--;
}

static void send_posted(void) {
  for (list *node; (node = list_pop(&state.unflushed));) {
    connection_serve(LIST_ITEM(node, session, in_unflushed), false);
  }
}

/* Returns a session that is ready but that another thread is busy with, or NULL. */
static session *serve(const struct epoll_event *events, int count) {
  /* Before the lock is let go: a later wake-up may be meant for a new leader. */
  for (int i = 0; i < count; i++) {
    if (!events[i].data.ptr) clear_counter(&state.wake);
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
  LIST_EACH(node, &state.sessions) {
    session *each = LIST_ITEM(node, session, in_all);
    each->doom = "the program closed the shim's descriptors";
    connection_serve(each, false);
  }
}

static void lead(bool (*is_done)(void *), void *argument) {
  state.has_leader = true;
  let_background_read(false);
  int64_t now_ns = os_now_ns();
  int64_t spin_until_ns = transfer_any_is_streaming() ? 0 : now_ns + await_spin_ns();
  int64_t sole_until_ns = spin_until_ns < now_ns + SOLE_NS ? spin_until_ns : now_ns + SOLE_NS;
  while (!is_done(argument)) {
    /* Serving a session wakes all followers. */
    session *sole = state.followers == 0 ? await_sole(&state.sessions, sole_until_ns) : NULL;
    if (sole) {
      connection_serve(sole, true);
      send_posted();
      if (!is_done(argument)) await_yield();
      continue;
    }
    struct epoll_event events[MOST_EVENTS];
    state.leader_is_polling = true;
    int count = await_events(&state.sockets, &state.sessions, spin_until_ns, events);
    state.leader_is_polling = false;
    if (count < 0) lose_all_sessions();
    const session *contended = serve(events, count);
    if ((count < 0 || (contended && contended->busy)) && !is_done(argument)) follow();
  }
  state.has_leader = false;
}

/* Sees to it that someone reads the sockets, at once if an answer is due. */
static void hand_over(void) {
  if (state.has_leader) return;
  if (state.followers > 0) pthread_cond_broadcast(&state.changed);
  if (state.awaited > 0) let_background_read(true);
  if (!state.background_reads) set_timer();
}

void progress_wait(bool (*is_done)(void *), void *argument) {
  if (is_done(argument)) return;
  if (state.awaited > 0) lock_call()->round_trips++;
  /* Before sending, or a quick answer would wake the background thread. */
  let_background_read(false);
  for (send_posted(); !is_done(argument); send_posted()) {
    if (state.has_leader || !state.started) {
      follow();
    } else {
      lead(is_done, argument);
    }
  }
  hand_over();
}

void progress_flush(void) {
  send_posted();
  hand_over();
}

void progress_flush_if_full(const session *to) {
  if (to->unflushed_frames >= BATCH_FRAMES ||
      (to->outbox.unsent_bytes >= BATCH_BYTES && !to->watched_for_room)) {
    send_posted();
  }
}

/* Returns what `serve` does. */
static session *serve_ready(void) {
  struct epoll_event events[MOST_EVENTS];
  int count = epoll_wait(descriptor_number(&state.sockets), events, MOST_EVENTS, 0);
  return serve(events, count);
}

void progress_poll(void) {
  send_posted();
  if (state.started && !state.has_leader) serve_ready();
  hand_over();
}

void progress_notify(void) {
  if (state.followers > 0) pthread_cond_broadcast(&state.changed);
  if (state.leader_is_polling) {
    state.leader_is_polling = false;
    eventfd_write(descriptor_number(&state.wake), 1);
  }
}

static void check_health(void) {
  static int64_t next_ns;
  int64_t now_ns = os_now_ns();
  if (now_ns < next_ns) return;
  next_ns = now_ns + HEALTH_PERIOD_MS * NS_PER_MS / 2;
  LIST_EACH(node, &state.sessions) {
    connection_check_health(LIST_ITEM(node, session, in_all), now_ns);
  }
}

static void *run_background(void *unused) {
  (void)unused;
  lock_acquire(NULL);
  while (state.started) {
    int timeout_ms = state.awaited > 0 ? HEALTH_PERIOD_MS : -1;
    int set = descriptor_number(&state.background);
    if (set < 0) {
      lose_all_sessions();
      break;
    }
    lock_release();
    struct epoll_event events[2];
    int count = epoll_wait(set, events, 2, timeout_ms);
    lock_acquire(NULL);
    for (int i = 0; i < count; i++) {
      if (events[i].data.ptr != &state.timer) continue;
      clear_counter(&state.timer);
      state.timer_is_set = false;
    }
    const session *contended = state.has_leader ? NULL : serve_ready();
    if (contended && contended->busy) follow();
    check_health();
    send_posted();
    if (!state.has_leader) let_background_read(true);
  }
  lock_release();
  return NULL;
}

static void close_descriptors(void) {
  descriptor *all[] = {&state.sockets, &state.wake, &state.background, &state.timer};
  for (size_t i = 0; i < sizeof all / sizeof(descriptor *); i++) descriptor_close(all[i]);
}

bool progress_start(void) {
  if (state.started) return true;
  descriptor_keep(&state.sockets, descriptor_lift(epoll_create1(EPOLL_CLOEXEC)));
  descriptor_keep(&state.background, descriptor_lift(epoll_create1(EPOLL_CLOEXEC)));
  descriptor_keep(&state.wake, descriptor_lift(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)));
  descriptor_keep(&state.timer,
                  descriptor_lift(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)));
  state.background_reads = true;
  state.started = watch(&state.sockets, EPOLL_CTL_ADD, &state.wake, EPOLLIN, NULL) &&
                  watch(&state.background, EPOLL_CTL_ADD, &state.sockets, EPOLLIN, NULL) &&
                  watch(&state.background, EPOLL_CTL_ADD, &state.timer, EPOLLIN, &state.timer) &&
                  os_start_thread("clpool-progress", run_background, NULL);
  if (!state.started) close_descriptors();
  return state.started;
}

bool progress_has_started(void) { return state.started; }

static bool any_is_busy(void) {
  LIST_EACH(node, &state.sessions) {
    const session *each = LIST_ITEM(node, session, in_all);
    if (each->state == SESSION_CONNECTED && each->busy) return true;
  }
  return false;
}

void progress_announce_exit(void) {
  Clpool__Leaving leaving = CLPOOL__LEAVING__INIT;
  Clpool__ToWorker message = CLPOOL__TO_WORKER__INIT;
  message.kind_case = CLPOOL__TO_WORKER__KIND_LEAVING;
  message.leaving = &leaving;
  LIST_EACH(node, &state.sessions) {
    session_post_unsequenced(LIST_ITEM(node, session, in_all), &message);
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
  state.started = state.leader_is_polling = false;
  state.followers = 0;
  LIST_EACH(node, &state.sessions) { LIST_ITEM(node, session, in_all)->state = SESSION_LOST; }
}

void progress_add(session *added) { list_append(&state.sessions, &added->in_all); }

bool progress_watch(session *connected) {
  connected->watched_for_room = false;
  return watch(&state.sockets, EPOLL_CTL_ADD, stream_socket(connected->stream), EPOLLIN, connected);
}

void progress_unwatch(session *closing) {
  watch(&state.sockets, EPOLL_CTL_DEL, stream_socket(closing->stream), 0, NULL);
}

void progress_note_unflushed(session *posted_to) {
  if (list_is_empty(&posted_to->in_unflushed)) {
    list_append(&state.unflushed, &posted_to->in_unflushed);
  }
  set_timer();
}

void progress_count_awaited(int change) { state.awaited += change; }

void progress_served(session *served, bool needs_room) {
  list_remove(&served->in_unflushed);
  if (served->stream && needs_room != served->watched_for_room) {
    served->watched_for_room = needs_room;
    watch(&state.sockets, EPOLL_CTL_MOD, stream_socket(served->stream),
          EPOLLIN | (needs_room ? EPOLLOUT : 0), served);
  }
  if (state.followers > 0) pthread_cond_broadcast(&state.changed);
}
