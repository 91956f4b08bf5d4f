#include "graph/gate.h"

static list kept = LIST_OF(kept);
static void (*run_scheduler)(void);

/* Marks a device for which a thread is at work. */
static void end_errand(void *self) { (void)self; }

bool gate_keeps_any(void) { return !list_is_empty(&kept); }

void gate_open(void) {
  for (list *node; (node = list_pop(&kept));) command_reconsider(LIST_ITEM(node, command, in_line));
}

static void reach(void *argument) {
  cl_device_id device = argument;
  cl_int status = placement_reach(device, true);
  attachment_end(object_attachment(device, end_errand));
  LIST_EACH(node, &kept) {
    command *waiting = LIST_ITEM(node, command, in_line);
    if (status != CL_SUCCESS && waiting->lane->device == device) {
      command_fail(waiting, status, "its device cannot be reached");
    }
  }
  gate_open();
  run_scheduler();
  backend_flush();
}

static bool start_reaching(cl_device_id device) {
  if (object_attachment(device, end_errand)) return true;
  attachment *errand = object_attach(device, end_errand, sizeof *errand);
  if (errand && backend_spawn(reach, device)) return true;
  attachment_end(errand);
  return false;
}

bool gate_admits(command *ready, void (*run)(void)) {
  cl_device_id device = ready->lane->device;
  const site *where = lane_site(ready->lane);
  if (context_has_lost(ready->context, device)) {
    command_fail(ready, CL_OUT_OF_RESOURCES, "its context lost work with the device's worker");
    return false;
  }
  if (where && where->at.worker->state == WORKER_CONNECTED && !placement_is_paused()) return true;
  run_scheduler = run;
  if (where || start_reaching(device)) {
    list_remove(&ready->in_line);
    list_append(&kept, &ready->in_line);
  } else {
    command_fail(ready, CL_OUT_OF_HOST_MEMORY, "this process is out of threads");
  }
  return false;
}
