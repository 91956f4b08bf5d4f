#include "move/move.h"

#include <stdlib.h>

#include "graph/gate.h"
#include "graph/handback.h"
#include "graph/scheduler.h"
#include "move/bytes.h"
#include "objects/allocation.h"
#include "ops/coherence.h"
#include "ops/submit.h"
#include "util/log.h"
#include "util/os.h"
#include "util/sizes.h"

/* Work under way may wait for the program, which a pause holds up: a micro-program's receiver can
 * make calls. So a pause that takes this long is ended and tried again, with twice the patience. */
#define FIRST_PATIENCE_NS (5 * NS_PER_S)

/* A pass that copied less than this is the last before the pause. */
#define LITTLE (32 * MIB)
enum { MOST_PASSES = 4 };

typedef struct {
  list node;
  worker *leaving;
  uint64_t order;
  bool may_park;
} call_to_leave;

/* The first is being answered. */
static list calls = LIST_OF(calls);
static int64_t called_at_ns;
/* It may have changed since the broker was last asked. */
static bool lease_is_stale;

/* One device's move. `to` is NULL if it is parked. */
typedef struct {
  placement *of;
  site *from;
  site *to;
  size_t copied;
  int64_t paused_at_ns;
} move;

static void go_on(void) {
  placement_pause(false);
  handback_resume();
  gate_open();
  scheduler_run();
  backend_flush();
}

static bool is_idle(void *unused) {
  (void)unused;
  return placement_work_under_way() == 0;
}

static bool has_news(const move *self) {
  return site_is_gone(self->from) || (self->to && (site_is_gone(self->to) || lease_is_stale));
}

static bool can_recall(void *self) { return handback_is_possible() || has_news(self); }

static bool has_all_back(void *self) { return handback_is_complete() || has_news(self); }

/* What else its kind does when it plans has been done, and holds wherever it runs. */
static void plan_again(command *self) {
  if (!coherence_holds_back(self)) plan_now(self);
}

/* False at the deadline, and at news that may end the move. */
static bool become_idle(move *self, int64_t deadline_ns) {
  backend_wait_aside(can_recall, self, deadline_ns);
  if (!handback_is_possible()) return false;
  handback_ask();
  backend_wait_aside(has_all_back, self, deadline_ns);
  if (!handback_is_complete()) return false;
  handback_unplan(plan_again);
  return true;
}

static bool is_free_to_go(cl_device_id device, problem *why) {
  if (allocations_are_anchored_to(device)) {
    return problem_set(why, "it has shared virtual memory at addresses that the driver picked");
  }
  LIST_EACH(node, &device->executables) {
    const executable *each = LIST_ITEM(node, executable, in_device);
    if (!each->has_state || each->has_lost_state) continue;
    blob name = each->built->kernels[0].name;
    return problem_set(
        why, "the program of kernel %.*s %s", (int)size_min(name.len, 100), name.data,
        each->is_unrepeatable ? "names the time of its build, which another build would change"
                              : "may have global variables, which no call can read");
  }
  return true;
}

static bool renew_lease(problem *why) {
  lease_is_stale = false;
  return backend_renew_lease(why);
}

static bool both_are_there(const move *self, problem *why) {
  const site *lost = self->to && site_is_gone(self->to) ? self->to : self->from;
  return !site_is_gone(lost) ||
         problem_set(why, "the worker on node %s is lost", lost->at.worker->node);
}

/* A kernel may run for hours, and a move that has failed meanwhile must not pause for it again. If
 * it failed while the new worker was sought, the lease has led back to the old one. */
static bool can_still_work(const move *self, problem *why) {
  cl_device_id device = self->of->device;
  uint32_t slot = device->facts->slot;
  if (self->to && lease_is_stale) renew_lease(why);
  if (self->to &&
      (!backend_lease_says(slot, self->to->at) || backend_lease_says(slot, self->from->at))) {
    return problem_set(why, "the move was called off");
  }
  return both_are_there(self, why) && is_free_to_go(device, why);
}

static bool pause_process(move *self, problem *why) {
  for (int64_t patience_ns = FIRST_PATIENCE_NS; can_still_work(self, why); patience_ns *= 2) {
    self->paused_at_ns = os_now_ns();
    placement_pause(true);
    if (become_idle(self, self->paused_at_ns + patience_ns)) return true;
    go_on();
    backend_wait_aside(is_idle, NULL, os_now_ns() + FIRST_PATIENCE_NS / 5);
    /* The worker that awaits an answer sends no second call. */
    lease_is_stale = true;
  }
  return false;
}

static bool copy_ahead(move *self, problem *why) {
  size_t last = SIZE_MAX;
  for (int pass = 0; pass < MOST_PASSES; pass++) {
    size_t copied = 0;
    if (!can_still_work(self, why) || !bytes_copy(self->from, self->to, true, &copied, why)) {
      return false;
    }
    self->copied += copied;
    if (copied < LITTLE || copied > last / 2) break;
    last = copied;
  }
  return site_make_all_executables(self->to, why);
}

/* If it works, it leaves the process paused and idle. */
static bool copy_rest(move *self, problem *why) {
  if (!pause_process(self, why) || !is_free_to_go(self->of->device, why)) return false;
  if (!self->to) return bytes_park(self->from, &self->copied, why);
  return site_make_all_executables(self->to, why) &&
         bytes_copy(self->from, self->to, false, &self->copied, why) && both_are_there(self, why);
}

static void report(const move *self) {
  long long paused_ms = (os_now_ns() - self->paused_at_ns) / NS_PER_MS;
  long long took_ms = (os_now_ns() - called_at_ns) / NS_PER_MS;
  const char *from = self->from->at.worker->node;
  if (self->to) {
    log_line(LOG_INFO,
             "moved a device from node %s to node %s: %zu bytes in %lld ms, paused for %lld ms",
             from, self->to->at.worker->node, self->copied, took_ms, paused_ms);
  } else {
    log_line(LOG_INFO, "parked a device of node %s: %zu bytes", from, self->copied);
  }
}

static bool relocate(placement *of, bool parks, problem *why) {
  move self = {.of = of, .from = object_retain(of->site)};
  of->is_changing = true;
  if (!parks) self.to = placement_prepare(of->device, false, why);
  bool works = (parks || (self.to && copy_ahead(&self, why))) && copy_rest(&self, why);
  /* With the old worker lost meanwhile, what was copied ahead may be all that is left. */
  if (!works && self.to && !of->site && !site_is_gone(self.to)) {
    works = site_make_all_executables(self.to, why);
  } else if (works) {
    report(&self);
  }
  if (works) placement_settle(of, self.to);
  of->is_changing = false;
  go_on();
  if (!works && self.to) placement_discard(self.to);
  object_release(self.from);
  return works;
}

static placement *placed_on(const worker *at, cl_uint index) {
  placement *of = placement_of(the_platform.devices[index]);
  return of->site && of->site->at.worker == at ? of : NULL;
}

static bool all_have_come(void *to) { return !site_any_on(to, true); }

static bool leave(worker *leaving, bool may_park, problem *why) {
  bool has_lease = renew_lease(why);
  if (!has_lease && !may_park) return false;
  /* A device whose programs are still being built there must leave too. */
  backend_wait_aside(all_have_come, leaving, INT64_MAX);
  for (cl_uint i = 0; i < the_platform.device_count; i++) {
    placement *of = placed_on(leaving, i);
    bool goes = of && (may_park || !backend_lease_says(of->device->facts->slot, of->site->at));
    if (goes && !is_free_to_go(of->device, why)) return false;
  }
  for (cl_uint i = 0; i < the_platform.device_count; i++) {
    placement *of = placed_on(leaving, i);
    if (of && !backend_lease_says(of->device->facts->slot, of->site->at) &&
        !relocate(of, false, why) && !may_park) {
      return false;
    }
    if (may_park && (of = placed_on(leaving, i)) && !relocate(of, true, why)) return false;
  }
  return true;
}

static void answer_calls(void *unused) {
  (void)unused;
  while (!list_is_empty(&calls)) {
    call_to_leave *first = LIST_ITEM(calls.next, call_to_leave, node);
    worker *leaving = first->leaving;
    problem why;
    called_at_ns = os_now_ns();
    bool has_left = leaving->state == WORKER_LOST || leave(leaving, first->may_park, &why);
    if (!has_left) log_line(LOG_INFO, "staying on node %s: %s", leaving->node, why.text);
    backend_answer_leave(leaving, first->order, has_left ? NULL : why.text);
    if (!site_any_on(leaving, false)) backend_dismiss(leaving);
    backend_flush();
    free(LIST_ITEM(list_pop(&calls), call_to_leave, node));
  }
}

void move_take_call(worker *leaving, uint64_t order, bool may_park) {
  call_to_leave *added = malloc(sizeof *added);
  if (!added || (list_is_empty(&calls) && !backend_spawn(answer_calls, NULL))) {
    backend_answer_leave(leaving, order, "its process is out of memory or threads");
    free(added);
    return;
  }
  *added = (call_to_leave){.leaving = leaving, .order = order, .may_park = may_park};
  list_append(&calls, &added->node);
  lease_is_stale = true;
  backend_notify();
}

void move_note_change(worker *changed) {
  if (changed->state == WORKER_LOST) placement_forget(changed);
  gate_open();
  backend_notify();
}
