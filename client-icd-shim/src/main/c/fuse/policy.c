#include "fuse/policy.h"

/* Until enough splits were measured: a few round trips, and each writable byte copied, compared and
 * sent once. */
static const double assumed_fixed_ns = 2e6;
static const double assumed_ns_per_byte = 2;
/* The gain must be this many times the overhead. */
static const double margin = 1.5;
/* A first launch with loops is split untimed from here on, as there may be no second. */
static const double items_worth_a_guess = 4096;
/* A kernel with no loop does little for each byte, and seldom gains. The builds and trials that
 * would tell take about 0.3 s, so they wait until that is a twentieth of its time. */
static const double whole_ns_worth_a_trial = 6e9;

/* Shares stay as they are while no member's speed differs by more than this from what they assume.
 */
static const double most_drift = 0.05;

enum { MEASURE_EVERY = 64, MEASURE_TINY_EVERY = 4096 };

/* A kernel's time may depend on its arguments, so no measure counts for longer than this. */
static const int64_t stale_after_ns = 100000000;

/* Less than the round trips of any split. */
static const double tiny_ns = 1e5;

static double overhead_ns(const history *self, launch_size size) {
  if (self->splits < REMEMBERED_SPLITS) {
    return assumed_fixed_ns + assumed_ns_per_byte * (double)size.writable_bytes;
  }
  double least = self->overhead_ns[0];
  for (size_t i = 1; i < REMEMBERED_SPLITS; i++) {
    if (self->overhead_ns[i] < least) least = self->overhead_ns[i];
  }
  return least;
}

const char *policy_objection(const history *self, launch_size size) {
  if (self->had_conflict) return "its work-groups wrote different values to one element";
  if (self->ns_per_item == 0) {
    return size.has_loops && size.items >= items_worth_a_guess ? NULL : "its time is not yet known";
  }
  if (!size.has_loops && self->whole_ns < whole_ns_worth_a_trial) {
    return "it has no loop, and has not yet run for long";
  }
  double gain_ns = self->ns_per_item * size.items * (1 - 1 / (double)size.members);
  return gain_ns > margin * overhead_ns(self, size) ? NULL
                                                    : "splitting would cost more than it gains";
}

bool policy_may_soon_approve(const history *self, launch_size size) {
  return self->ns_per_item == 0 && self->measuring > 0 && size.has_loops;
}

static bool is_stale(const history *self, int64_t now_ns) {
  return now_ns - self->measured_at_ns > stale_after_ns;
}

bool policy_skips(history *self, double items, int64_t now_ns) {
  bool is_tiny = self->ns_per_item > 0 && self->ns_per_item * items < tiny_ns;
  return is_tiny && (self->measuring > 0 ||
                     (++self->unmeasured < MEASURE_TINY_EVERY && !is_stale(self, now_ns)));
}

bool policy_wants_measure(history *self, launch_size size, int64_t now_ns) {
  self->whole_ns += self->ns_per_item * size.items;
  /* Timing is nearly free for a launch that is long, and rare for one that is short. */
  bool is_short = self->ns_per_item > 0 && self->ns_per_item * size.items <= assumed_fixed_ns;
  if (self->measuring > 0 ||
      (is_short && ++self->unmeasured < MEASURE_EVERY && !is_stale(self, now_ns))) {
    return false;
  }
  self->unmeasured = 0;
  self->measured_at_ns = now_ns;
  return true;
}

static double at_least_one(int64_t duration_ns) {
  return duration_ns > 1 ? (double)duration_ns : 1;
}

void policy_learn_whole(history *self, double items, int64_t duration_ns) {
  self->ns_per_item = at_least_one(duration_ns) / items;
  /* So that a kernel whose splits met a busy link is tried again in the end. */
  for (size_t i = 0; i < REMEMBERED_SPLITS; i++) self->overhead_ns[i] *= 0.99;
}

void policy_learn_split(history *self, const part_measure *parts, size_t count, int64_t wall_ns) {
  double items = 0;
  double busy_ns = 0;
  double longest_ns = 0;
  double rates = 0;
  for (size_t i = 0; i < count; i++) {
    double duration_ns = at_least_one(parts[i].duration_ns);
    items += parts[i].items;
    busy_ns += duration_ns;
    rates += parts[i].items / duration_ns;
    if (duration_ns > longest_ns) longest_ns = duration_ns;
  }
  self->ns_per_item = busy_ns / items;
  self->overhead_ns[self->splits++ % REMEMBERED_SPLITS] = (double)wall_ns - longest_ns;
  bool has_drifted = false;
  for (size_t i = 0; i < count; i++) {
    double speed = parts[i].items / at_least_one(parts[i].duration_ns) / (rates / (double)count);
    double *measured = &self->speeds[parts[i].member].measured;
    *measured = ((*measured > 0 ? *measured : 1) + speed) / 2;
    double drift = *measured / policy_speed(self, parts[i].member) - 1;
    has_drifted |= drift > most_drift || drift < -most_drift;
  }
  for (size_t i = 0; has_drifted && i < count; i++) {
    self->speeds[parts[i].member].settled = self->speeds[parts[i].member].measured;
  }
}

double policy_speed(const history *self, size_t member) {
  return self->speeds[member].settled > 0 ? self->speeds[member].settled : 1;
}
