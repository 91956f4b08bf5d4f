#include "start/start.h"

#include <stdatomic.h>

#include "fuse/group.h"
#include "graph/scheduler.h"
#include "microprogram/run.h"
#include "move/move.h"
#include "settings/settings.h"
#include "util/lock.h"
#include "util/log.h"

static void settle(void) {
  scheduler_run();
  backend_notify();
}

static void forget_all(void) {
  object_forget_all();
  the_platform.shown_count = 0;
}

void start_platform(void) {
  static const backend_listener listener = {.ended = scheduler_take_outcome,
                                            .piece = micro_run_take_piece,
                                            .changed = move_note_change,
                                            .asked_to_leave = move_take_call,
                                            .settle = settle,
                                            .forked = forget_all};
  static atomic_bool is_started;
  const device_facts *devices = NULL;
  size_t count = 0;
  if (is_started || !backend_start(&listener, &devices, &count)) return;
  lock_acquire(NULL);
  if (!is_started) {
    trace_start(settings_get()->trace_file);
    if (!platform_set_devices(devices, count) || !placement_start()) {
      log_line(LOG_ERROR, "no devices: this process is out of memory");
      the_platform.shown_count = 0;
    } else if (settings_get()->fuse) {
      fuse_group_devices();
    }
  }
  is_started = true;
  lock_release();
}

__attribute__((destructor)) static void at_exit(void) {
  /* A signal handler may have called exit in the middle of one of our calls. */
  if (!lock_acquire_soon()) return;
  trace_finish();
  lock_release();
}
