#include "core/timeline.h"

#include "util/os.h"

static int64_t later(int64_t a, int64_t b) { return a > b ? a : b; }

/* A worker's numbers may be anything, so they wrap. */
static int64_t plus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

static int64_t minus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }

void timeline_take_times(command *self, int64_t start_ns, int64_t end_ns) {
  if (start_ns == 0 && end_ns == 0) return;
  /* The command ran between its sending and now. The offset follows the clocks' drift by moving
   * just as far as it must for that to hold. */
  int64_t *offset_ns = &self->lane->seat->session->clock_offset_ns;
  int64_t now_ns = os_now_ns();
  int64_t duration_ns = later(0, minus(end_ns, start_ns));
  if (duration_ns > now_ns - self->submit_ns) duration_ns = now_ns - self->submit_ns;
  self->start_ns = later(plus(start_ns, *offset_ns), self->submit_ns);
  if (self->start_ns > now_ns - duration_ns) self->start_ns = now_ns - duration_ns;
  self->end_ns = self->start_ns + duration_ns;
  *offset_ns = minus(self->start_ns, start_ns);
}

void timeline_settle(command *self) {
  int64_t duration_ns = self->end_ns - self->start_ns;
  int64_t now_ns = os_now_ns();
  self->submit_ns = later(self->submit_ns, self->queued_ns);
  if (self->start_ns == 0) self->start_ns = now_ns;
  self->start_ns = later(self->start_ns, later(self->submit_ns, self->earliest_ns));
  self->end_ns = self->start_ns + duration_ns < now_ns ? self->start_ns + duration_ns : now_ns;
}
