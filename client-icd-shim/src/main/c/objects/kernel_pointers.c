#include "objects/kernel_pointers.h"

#include <string.h>

#include "util/refusal.h"
#include "util/scratch.h"

typedef struct {
  attachment base;
  const void **listed[POINTER_LISTS];
  size_t counts[POINTER_LISTS];
  unsigned declared_kinds;
} exec_info;

static void end_info(void *ended) {
  exec_info *self = ended;
  for (size_t i = 0; i < POINTER_LISTS; i++) free((void *)self->listed[i]);
}

static exec_info *info_of(cl_kernel kernel) {
  return object_attach_once(kernel, end_info, sizeof(exec_info));
}

cl_int kernel_list_pointers(cl_kernel self, pointer_list which, const void *pointers,
                            size_t count) {
  exec_info *info = info_of(self);
  void *copy = info ? calloc(count + 1, sizeof(void *)) : NULL;
  if (!copy) return OUT_OF_MEMORY();
  if (count > 0) memcpy(copy, pointers, count * sizeof(void *));
  free((void *)info->listed[which]);
  info->listed[which] = (const void **)copy;
  info->counts[which] = count;
  return CL_SUCCESS;
}

cl_int kernel_set_indirect(cl_kernel self, allocation_kind kind, bool reaches) {
  exec_info *info = info_of(self);
  if (!info) return OUT_OF_MEMORY();
  info->declared_kinds = reaches ? info->declared_kinds | kind : info->declared_kinds & ~kind;
  return CL_SUCCESS;
}

cl_int kernel_copy_pointers(cl_kernel original, cl_kernel clone) {
  const exec_info *info = object_attachment(original, end_info);
  if (!info) return CL_SUCCESS;
  for (pointer_list i = 0; i < POINTER_LISTS; i++) {
    TRY(kernel_list_pointers(clone, i, (const void *)info->listed[i], info->counts[i]));
  }
  return kernel_set_indirect(clone, info->declared_kinds, true);
}

/* ---- The search */

static uint64_t search;

static void add(reached_allocations *found, allocation *reached) {
  if (!reached || reached->search == search) return;
  reached->search = search;
  found->all[found->count++] = reached;
  found->uses_pointers = true;
}

static void add_arguments(reached_allocations *found, cl_kernel kernel) {
  for (size_t i = 0; i < kernel->info->parameter_count; i++) {
    const argument *set = &kernel->arguments[i];
    if (kernel->info->parameters[i].kind != PARAMETER_BUFFER) continue;
    if (set->value) {
      const void *pointer = NULL;
      memcpy((void *)&pointer, set->value, sizeof pointer);
      add(found, allocation_near(kernel->program->context, pointer));
      found->uses_pointers = true;
    }
  }
}

/* Pointers in a buffer over an allocation may lead past the buffer's ends. */
static void add_buffers(reached_allocations *found, cl_kernel kernel, cl_device_id device) {
  for (size_t i = 0; i < kernel->info->parameter_count; i++) {
    object *set = kernel->arguments[i].object;
    allocation *under = object_is(set, &memory_kind) ? ((cl_mem)set)->root->allocation : NULL;
    if (under && allocation_is_addressed_on(under, device)) add(found, under);
  }
}

/* A device's own allocations are out of other devices' reach. One that names no device is promised
 * to all, so a launch must be refused where it has no address. */
static bool is_in_reach(const allocation *self, cl_device_id device) {
  if (!self->is.device) return true;
  return allocation_is_addressed_on(self, device) &&
         (self->is.kind != ALLOCATION_DEVICE || self->is.device->shown == device->shown);
}

static reached_allocations start_search(size_t further) {
  static scratch room;
  size_t live_count = 0;
  allocations_all(&live_count);
  search++;
  return (reached_allocations){
      .all = (allocation **)scratch_borrow(&room, (live_count + further) * sizeof(void *))};
}

static void add_indirect(reached_allocations *found, cl_context context, cl_device_id device) {
  size_t live_count = 0;
  allocation *const *live = allocations_all(&live_count);
  for (size_t i = 0; found->all && found->indirect.all != 0 && i < live_count; i++) {
    if (live[i]->root->context == context && (live[i]->is.kind & found->indirect.all) &&
        is_in_reach(live[i], device)) {
      add(found, live[i]);
    }
  }
}

reached_allocations kernel_find_named(cl_kernel self, cl_device_id device) {
  cl_context context = self->program->context;
  /* A buffer may lie over one that was freed. */
  reached_allocations found = start_search(self->info->parameter_count);
  if (!found.all) return found;
  add_arguments(&found, self);
  add_buffers(&found, self, device);
  const exec_info *info = object_attachment(self, end_info);
  for (size_t which = 0; info && which < POINTER_LISTS; which++) {
    for (size_t i = 0; i < info->counts[which]; i++) {
      add(&found, allocation_near(context, info->listed[which][i]));
    }
  }
  found.named_count = found.count;
  found.indirect.all = found.indirect.declared = info ? info->declared_kinds : 0;
  /* Drivers let a kernel follow pointers that it has not declared, and programs count on it. So it
   * reaches all that stays on its device anyway. SVM would go back and forth between several. */
  if (found.uses_pointers) {
    found.indirect.all |= ALLOCATION_DEVICE | (context->shown_count == 1 ? ALLOCATIONS_SVM : 0);
  }
  return found;
}

reached_allocations kernel_find_reached(cl_kernel self, cl_device_id device) {
  reached_allocations found = kernel_find_named(self, device);
  add_indirect(&found, self->program->context, device);
  return found;
}

reached_allocations context_find_reached(cl_context self, cl_device_id device,
                                         indirect_kinds kinds) {
  reached_allocations found = start_search(0);
  found.indirect = kinds;
  add_indirect(&found, self, device);
  return found;
}

cl_int reached_check(reached_allocations found, cl_device_id device) {
  if (!found.all) return OUT_OF_MEMORY();
  if (found.uses_pointers) TRY(device_check_pointers(device));
  for (size_t i = 0; i < found.count; i++) {
    if (!allocation_is_addressed_on(found.all[i], device)) {
      return REFUSE(CL_INVALID_KERNEL_ARGS,
                    "the kernel may reach the allocation at 0x%zx, which has that address only on "
                    "another device; "
                    "give each device a context of its own",
                    (size_t)found.all[i]->address);
    }
  }
  return CL_SUCCESS;
}
