#include "backend/remote/await.h"

#include <sched.h>

#include "settings/settings.h"
#include "util/lock.h"
#include "util/os.h"

#define DEFAULT_SPIN_NS (200 * NS_PER_US)
#define CROWDED_YIELD_NS (1 * NS_PER_MS)

enum {
  MOST_SLOTS = 8,
  /* A slow yield with this many quick ones before it is an accident, and no sign of a crowd. */
  CALM_YIELDS = 100,
};

typedef struct {
  int count;
  session *sessions[MOST_SLOTS];
  stream *streams[MOST_SLOTS];
  mail_slot *slots[MOST_SLOTS];
} open_slots;

/* The leader's. */
static int64_t crowded_until_ns;
static int yields_until_calm;

int64_t await_spin_ns(void) {
  int64_t spin_ns = settings_get()->spin_ns;
  return spin_ns >= 0 ? spin_ns : DEFAULT_SPIN_NS;
}

static void open_all(const list *sessions, open_slots *open) {
  LIST_EACH(node, sessions) {
    session *each = LIST_ITEM(node, session, in_all);
    if (open->count == MOST_SLOTS) return;
    if (each->base.state != WORKER_CONNECTED || each->busy || each->awaited == 0) continue;
    open->sessions[open->count] = each;
    open->streams[open->count] = each->stream;
    open->slots[open->count] = stream_open_slot(each->stream);
    if (open->slots[open->count]) open->count++;
  }
}

static bool any_is_full(const open_slots *open) {
  for (int i = 0; i < open->count; i++) {
    if (slot_tag(open->slots[i]) == SLOT_FULL) return true;
  }
  return false;
}

/* Returns the number of events. */
static int close_all(const open_slots *open, struct epoll_event *events) {
  int count = 0;
  for (int i = 0; i < open->count; i++) {
    if (slot_close(open->slots[i])) {
      events[count++] = (struct epoll_event){EPOLLIN, {.ptr = open->sessions[i]}};
    }
  }
  return count;
}

static bool may_spin(int64_t until_ns) {
  int64_t now_ns = os_now_ns();
  return now_ns < until_ns && now_ns >= crowded_until_ns;
}

/* The worker may want this very core. */
static void yield(void) {
  int64_t before_ns = os_now_ns();
  sched_yield();
  /* Among busy threads a yield costs a whole time slice, while a sleeper is woken at once. */
  int64_t now_ns = os_now_ns();
  int64_t lost_ns = now_ns - before_ns;
  if (lost_ns <= CROWDED_YIELD_NS) {
    if (yields_until_calm > 0) yields_until_calm--;
    return;
  }
  if (yields_until_calm > 0) {
    crowded_until_ns = now_ns + (lost_ns < NS_PER_S / 10 ? lost_ns * 10 : NS_PER_S);
  }
  yields_until_calm = CALM_YIELDS;
}

static int spin(int set, const open_slots *open, int64_t until_ns, struct epoll_event *events) {
  while (may_spin(until_ns) && !any_is_full(open)) {
    int count = epoll_wait(set, events, MOST_EVENTS - MOST_SLOTS, 0);
    if (count > 0) return count;
    if (!any_is_full(open)) yield();
  }
  return 0;
}

session *await_sole(const list *sessions, int64_t spin_until_ns) {
  session *sole = NULL;
  LIST_EACH(node, sessions) {
    session *each = LIST_ITEM(node, session, in_all);
    if (each->base.state != WORKER_CONNECTED) continue;
    if (each->watched_for_room || (sole && each->awaited > 0)) return NULL;
    if (each->awaited > 0) sole = each;
  }
  if (!sole || sole->busy || stream_is_unix(sole->stream)) return NULL;
  /* Only epoll lets a payload gather. Taking each packet as it comes slows the sender down. */
  if (stream_is_gathering(sole->stream)) return NULL;
  return may_spin(spin_until_ns) ? sole : NULL;
}

void await_yield(void) {
  call *current = lock_release();
  yield();
  lock_acquire(current);
}

int await_events(descriptor *set, const list *sessions, int64_t spin_until_ns,
                 struct epoll_event events[MOST_EVENTS]) {
  int number = descriptor_number(set);
  if (number < 0) return -1;
  open_slots open = {0};
  if (may_spin(spin_until_ns)) open_all(sessions, &open);
  call *current = lock_release();
  int count = spin(number, &open, spin_until_ns, events);
  count += close_all(&open, events + count);
  if (count == 0) count = epoll_wait(descriptor_number(set), events, MOST_EVENTS, -1);
  lock_acquire(current);
  for (int i = 0; i < open.count; i++) stream_end_poll(open.streams[i]);
  return count > 0 ? count : 0;
}
