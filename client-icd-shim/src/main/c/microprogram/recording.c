#include "microprogram/recording.h"

#include <stdlib.h>

#include "ops/launch.h"
#include "util/refusal.h"

/* How many of the accesses that are kept a further one is compared with. */
enum { LOOK_BACK = 256 };

static command *step_at(list *node) { return LIST_ITEM(node, command, in_queue); }

static void destroy(void *released) {
  recording *self = released;
  /* The workers' copies go before the objects that they name. */
  object_end_attachments(self);
  for (list *node; (node = list_pop(&self->steps));) object_release(step_at(node));
  free((void *)self->accesses);
  object_release(self->intake);
  object_release(self->queue);
  object_free(self);
}

const object_kind recording_kind = {"command buffer", INVALID_COMMAND_BUFFER, destroy};

static cl_int check_step(const recording *self, const command *step) {
  if (self->is_finalized) return REFUSE(CL_INVALID_OPERATION, "the command buffer is finalized");
  if (!step->kind->can_repeat) {
    return REFUSE(CL_INVALID_OPERATION, "a command that uses the host's memory cannot be recorded");
  }
  if (self->step_count < RECORDING_MOST_STEPS) return CL_SUCCESS;
  return REFUSE(CL_OUT_OF_RESOURCES, "a command buffer has at most %d commands",
                RECORDING_MOST_STEPS);
}

static cl_int take_step(recorder *takes, command *step) {
  recording *self = (recording *)(void *)((char *)takes - offsetof(recording, takes));
  bool does_nothing = step->kind->send == marker_send;
  cl_int status = does_nothing ? CL_SUCCESS : check_step(self, step);
  if (does_nothing || status != CL_SUCCESS) {
    object_release(step);
    return status;
  }
  list_append(&self->steps, &step->in_queue);
  self->step_count++;
  if (step->kind == &launch_kind) {
    self->indirect.all |= ((launch *)step)->indirect.all;
    self->indirect.declared |= ((launch *)step)->indirect.declared;
  }
  return CL_SUCCESS;
}

recording *recording_new(cl_command_queue queue) {
  recording *self = object_new(&recording_kind, sizeof *self);
  if (!self) return NULL;
  list_init(&self->steps);
  self->takes.take = take_step;
  self->queue = object_retain(queue);
  cl_command_queue intake = queue_new(queue->context, queue_device(queue), 0);
  if (!intake || object_publish(intake) != CL_SUCCESS) {
    object_release(self);
    return NULL;
  }
  self->intake = intake;
  intake->recorder = &self->takes;
  return self;
}

/* Bytes that an earlier step overwrites need not be brought for a later one. */
static bool is_implied(const recording *self, const memory_access *later) {
  size_t first = self->access_count > LOOK_BACK ? self->access_count - LOOK_BACK : 0;
  for (size_t i = first; i < self->access_count; i++) {
    const memory_access *kept = self->accesses[i];
    if (kept->record == later->record && kept->bytes.begin <= later->bytes.begin &&
        later->bytes.end <= kept->bytes.end &&
        (kept->kind == later->kind || kept->kind == ACCESS_UPDATE ||
         kept->kind == ACCESS_OVERWRITE)) {
      return true;
    }
  }
  return false;
}

cl_int recording_finalize(recording *self) {
  size_t most = 1;
  LIST_EACH(node, &self->steps) { most += step_at(node)->access_count; }
  self->accesses = (const memory_access **)calloc(most, sizeof(void *));
  if (!self->accesses) return OUT_OF_MEMORY();
  self->access_count = 0;
  LIST_EACH(node, &self->steps) {
    const command *step = step_at(node);
    for (size_t i = 0; i < step->access_count; i++) {
      const memory_access *each = &step->accesses[i];
      if (!is_implied(self, each)) self->accesses[self->access_count++] = each;
    }
  }
  self->is_finalized = true;
  return CL_SUCCESS;
}

typedef struct {
  command base;
  recording *of;
} replay;

/* Each step is sent as if it were to run on the replay's site. */
static bool send_step(command *step, command *replayed, uint64_t id) {
  step->site = replayed->site;
  step->order = (order){.queue = replayed->order.queue, .recording = id};
  bool was_sent = step->kind->send(step);
  if (step->failure != CL_SUCCESS) command_set_failure(replayed, step->failure, true);
  step->site = NULL;
  step->failure = CL_SUCCESS;
  return was_sent && replayed->failure == CL_SUCCESS;
}

static uint64_t send_recording(recording *self, command *replayed) {
  uint64_t id = backend_make_recording(replayed->site->at);
  LIST_EACH(node, &self->steps) {
    if (send_step(step_at(node), replayed, id)) continue;
    backend_release(replayed->site->at.worker, id);
    return 0;
  }
  return site_remember(replayed->site, self, id);
}

static bool send(command *base) {
  recording *of = ((replay *)base)->of;
  uint64_t id = site_known_id(base->site, of);
  if (id == 0) id = send_recording(of, base);
  placed_buffers reached = {0};
  if (id == 0 || (of->indirect.all != 0 && !launch_place_reached(base, &reached))) {
    return base->failure != CL_SUCCESS;
  }
  return backend_replay(&base->order, id, reached);
}

static void release(command *base) {
  recording *of = ((replay *)base)->of;
  of->unfinished_replays--;
  object_release(of);
}

cl_int recording_enqueue(recording *self, const enqueuing *call) {
  static const command_kind kind = {
      .name = "command buffer", .plan = plan_usually, .send = send, .release = release};
  cl_command_queue queue = call->queue;
  reached_allocations reached =
      context_find_reached(queue->context, queue->lane->device, self->indirect);
  TRY(reached_check(reached, queue->lane->device));
  replay *made = command_new(&kind, sizeof *made, queue->context, queue->lane,
                             self->access_count + reached.count);
  if (!made) return OUT_OF_MEMORY();
  made->of = object_retain(self);
  self->unfinished_replays++;
  for (size_t i = 0; i < self->access_count; i++) {
    const memory_access *each = self->accesses[i];
    command_add_access(&made->base, each->memory, each->bytes, each->kind);
  }
  launch_add_reached(&made->base, reached);
  return submit(call, &made->base);
}
