#include "objects/allocation.h"

#include <stdlib.h>
#include <string.h>

#include "util/refusal.h"

/* By address. */
static allocation **live;
static size_t live_count;
static size_t capacity;

/* How many start at or before the address. */
static size_t count_up_to(uintptr_t address) {
  size_t low = 0;
  for (size_t high = live_count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (live[middle]->address <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool allocation_enter(allocation *self) {
  if (live_count == capacity) {
    void *grown = realloc((void *)live, (capacity * 2 + 16) * sizeof(allocation *));
    if (!grown) return false;
    live = (allocation **)grown;
    capacity = capacity * 2 + 16;
  }
  size_t place = count_up_to(self->address);
  memmove((void *)&live[place + 1], (void *)&live[place],
          (live_count++ - place) * sizeof(allocation *));
  live[place] = self;
  return true;
}

void allocation_free(allocation *self) {
  size_t next = count_up_to(self->address);
  memmove((void *)&live[next - 1], (void *)&live[next],
          (live_count-- - next) * sizeof(allocation *));
  object_release_for_program(self->root, &memory_kind);
}

allocation *allocation_near(cl_context context, const void *pointer) {
  size_t before = count_up_to((uintptr_t)pointer);
  allocation *found = before > 0 ? live[before - 1] : NULL;
  bool is_near = found && allocation_offset(found, pointer) <= found->is.size;
  return is_near && found->root->context == context ? found : NULL;
}

allocation *allocation_at(cl_context context, const void *pointer) {
  allocation *found = allocation_near(context, pointer);
  return found && allocation_offset(found, pointer) < found->is.size ? found : NULL;
}

cl_context allocation_owner(const void *pointer) {
  size_t before = count_up_to((uintptr_t)pointer);
  cl_context owner = before > 0 ? live[before - 1]->root->context : NULL;
  return allocation_at(owner, pointer) ? owner : NULL;
}

allocation *const *allocations_all(size_t *count) {
  *count = live_count;
  return live;
}

bool allocations_are_anchored_to(cl_device_id device) {
  for (size_t i = 0; i < live_count; i++) {
    if (live[i]->anchor == device) return true;
  }
  return false;
}

cl_int check_not_device_memory(const void *pointer, cl_int code) {
  const allocation *around = allocation_at(allocation_owner(pointer), pointer);
  if (!around || around->is.kind != ALLOCATION_DEVICE) return CL_SUCCESS;
  return REFUSE(code, "%p is device memory", pointer);
}

cl_int device_check_pointers(cl_device_id device) {
  if (device->facts->addressing != ADDRESSING_NONE) return CL_SUCCESS;
  return REFUSE(CL_INVALID_OPERATION, "the device has no shared virtual memory");
}

cl_int context_check_pointers(cl_context context) {
  for (cl_uint i = 0; i < context->shown_count; i++) {
    if (context->devices[i]->facts->addressing != ADDRESSING_NONE) return CL_SUCCESS;
  }
  return REFUSE(CL_INVALID_OPERATION, "no device of the context has shared virtual memory");
}
