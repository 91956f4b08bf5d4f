#include "graph/gate.h"

static list kept = LIST_OF(kept);
static void (*run_scheduler)(void);

bool gate_keeps_any(void) { return !list_is_empty(&kept); }

void gate_open(void) {
  for (list *node; (node = list_pop(&kept));) command_reconsider(LIST_ITEM(node, command, in_line));
}

static void reach(void *argument) {
  cl_device_id device = argument;
  cl_int status = placement_reach(device, true);
  placement_of(device)->has_errand = false;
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
  placement *of = placement_of(device);
  if (!of->has_errand) of->has_errand = backend_spawn(reach, device);
  return of->has_errand;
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
