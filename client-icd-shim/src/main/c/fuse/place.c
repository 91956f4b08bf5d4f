#include "fuse/place.h"

#include "fuse/study.h"
#include "objects/kernel_pointers.h"

/* How much of what the kernel may write is on the member. What it only reads can be everywhere. */
static size_t writable_bytes_on(cl_kernel kernel, cl_device_id member) {
  size_t total = 0;
  for (size_t i = 0; i < kernel->info->parameter_count; i++) {
    const argument *set = &kernel->arguments[i];
    if (!object_is(set->object, &memory_kind)) continue;
    cl_mem memory = (cl_mem)set->object;
    if (!kernel_may_write(&kernel->info->parameters[i], memory)) continue;
    const replica *copy = record_find(record_of(memory), placement_of(member)->site);
    if (copy) total += range_set_size(&copy->valid, memory->bytes);
  }
  return total;
}

static cl_device_id best_member(cl_command_queue queue, cl_kernel kernel) {
  cl_device_id present = queue->lane->device;
  /* Allocations stay with the first member that is up, whose driver may have placed them. */
  bool uses_pointers = kernel_find_reached(kernel, present->shown).uses_pointers;
  cl_device_id best = NULL;
  size_t best_bytes = 0;
  EACH_MEMBER(member, present) {
    const kernel_facts *facts = kernel_facts_on(kernel, member);
    if (!facts) continue;
    if (study_binding(facts->of)) return member;
    if (!fuse_is_up(queue->context, member)) continue;
    if (uses_pointers && best) continue;
    size_t bytes = writable_bytes_on(kernel, member);
    if (!best || bytes > best_bytes || (bytes == best_bytes && member == present)) {
      best = member;
      best_bytes = bytes;
    }
  }
  return best ? best : present;
}

/* Attached to each queue and root that a launch has used. */
typedef struct {
  attachment base;
  cl_device_id member;
} last_launch;

static void end_last_launch(void *self) { (void)self; }

static void note_launch(void *used, cl_device_id member) {
  last_launch *last = object_attach_once(used, end_last_launch, sizeof *last);
  if (last) last->member = member;
}

void fuse_place_launch(cl_command_queue queue, cl_kernel kernel) {
  cl_device_id member = best_member(queue, kernel);
  fuse_move_queue(queue, member);
  note_launch(queue, member);
  for (size_t i = 0; i < kernel->info->parameter_count; i++) {
    object *set = kernel->arguments[i].object;
    if (object_is(set, &memory_kind)) note_launch(((cl_mem)set)->root, member);
  }
}

void fuse_place_write(cl_command_queue queue, cl_mem target) {
  const last_launch *last = object_attachment(target->root, end_last_launch);
  if (last && !object_attachment(queue, end_last_launch) &&
      last->member->shown == queue->lane->device->shown &&
      fuse_is_up(queue->context, last->member)) {
    fuse_move_queue(queue, last->member);
  }
}

void fuse_place_if_bound(cl_command_queue queue, cl_kernel kernel) {
  const kernel_facts *facts = kernel_facts_on(kernel, queue->lane->device);
  if (facts && study_binding(facts->of)) fuse_place_launch(queue, kernel);
}
