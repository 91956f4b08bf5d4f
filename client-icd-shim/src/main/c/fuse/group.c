#include "fuse/group.h"

#include <string.h>

#include "util/log.h"
#include "util/sizes.h"

static bool answer_alike(cl_device_id a, cl_device_id b, cl_device_info name) {
  const blob *x = device_property(a, name);
  const blob *y = device_property(b, name);
  if (!x || !y) return x == y;
  return blobs_are_equal(*x, *y);
}

/* One model and driver, and so one answer to all that kernels and launches depend on. */
static bool are_alike(cl_device_id a, cl_device_id b) {
  static const cl_device_info compared[] = {CL_DEVICE_NAME,
                                            CL_DEVICE_VENDOR,
                                            CL_DEVICE_VERSION,
                                            CL_DRIVER_VERSION,
                                            CL_DEVICE_EXTENSIONS,
                                            CL_DEVICE_TYPE,
                                            CL_DEVICE_MAX_WORK_GROUP_SIZE,
                                            CL_DEVICE_MAX_WORK_ITEM_SIZES,
                                            CL_DEVICE_MEM_BASE_ADDR_ALIGN};
  for (size_t i = 0; i < sizeof compared / sizeof *compared; i++) {
    if (!answer_alike(a, b, compared[i])) return false;
  }
  return true;
}

cl_device_id fuse_next_member(cl_device_id member) {
  bool is_past = member == member->shown;
  for (cl_uint i = the_platform.shown_count; i < the_platform.device_count; i++) {
    cl_device_id hidden = the_platform.devices[i];
    if (is_past && hidden->shown == member->shown) return hidden;
    is_past |= hidden == member;
  }
  return NULL;
}

void fuse_group_devices(void) {
  cl_device_id *devices = the_platform.devices;
  cl_uint shown = 0;
  for (cl_uint i = 0; i < the_platform.device_count; i++) {
    cl_device_id device = devices[i];
    cl_uint like = 0;
    while (like < shown && !are_alike(devices[like], device)) like++;
    if (like < shown) {
      cl_device_id first = device->shown = devices[like];
      first->most_allocation = size_min(first->most_allocation, device->most_allocation);
      first->local_memory_size = size_min(first->local_memory_size, device->local_memory_size);
    } else {
      memmove((void *)&devices[shown + 1], (void *)&devices[shown],
              (i - shown) * sizeof(cl_device_id));
      devices[shown++] = device;
    }
  }
  for (cl_uint i = shown; i < the_platform.device_count; i++) {
    devices[i]->most_allocation = devices[i]->shown->most_allocation;
    devices[i]->local_memory_size = devices[i]->shown->local_memory_size;
  }
  log_line(LOG_INFO, "fuse: %u devices appear as %u", the_platform.device_count, shown);
  the_platform.shown_count = shown;
}

bool fuse_is_up(cl_context context, cl_device_id member) {
  return !context_has_lost(context, member) && !placement_of(member)->has_given_up;
}

cl_device_id fuse_answering_member(cl_device_id shown, cl_device_info name) {
  switch (name) {
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE:
    case CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE:
    case CL_DEVICE_LOCAL_MEM_SIZE:
    case CL_DEVICE_MAX_COMPUTE_UNITS:
    case CL_DEVICE_MAX_CLOCK_FREQUENCY:
    case CL_DEVICE_IMAGE2D_MAX_WIDTH:
    case CL_DEVICE_IMAGE2D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_WIDTH:
    case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_DEPTH:
    case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE:
    case CL_DEVICE_IMAGE_MAX_ARRAY_SIZE:
      break;
    default:
      return shown;
  }
  cl_device_id least = shown;
  EACH_MEMBER(member, shown) {
    if (device_number(member, name) < device_number(least, name)) least = member;
  }
  return least;
}

/* A queue's lanes, by the context's devices. They are timed, as the split depends on times. */
typedef struct {
  attachment base;
  cl_uint count;
  lane *of[];
} member_lanes;

static void end_lanes(void *ended) {
  member_lanes *self = ended;
  for (cl_uint i = 0; i < self->count; i++) object_release(self->of[i]);
}

lane *fuse_lane_on(cl_command_queue queue, cl_device_id member) {
  cl_uint count = queue->context->device_count;
  member_lanes *all = object_attach_once(queue, end_lanes, sizeof *all + count * sizeof(lane *));
  if (!all) return NULL;
  all->count = count;
  lane **place = &all->of[context_index(queue->context, member)];
  if (!*place) *place = lane_new(member, true);
  return *place;
}

void fuse_move_queue(cl_command_queue queue, cl_device_id member) {
  lane *there = object_retain(fuse_lane_on(queue, member));
  if (!there) return;
  object_release(queue->lane);
  queue->lane = there;
}

typedef struct {
  attachment base;
  cl_device_id next;
} homes;

static void end_homes(void *self) { (void)self; }

void fuse_choose_home(cl_command_queue queue) {
  cl_device_id shown = queue->lane->device;
  homes *turn = object_attach_once(shown, end_homes, sizeof *turn);
  cl_device_id home = shown;
  EACH_MEMBER(tried, shown) {
    home = turn && turn->next ? turn->next : shown;
    if (turn) turn->next = fuse_next_member(home);
    if (!context_has_lost(queue->context, home) && placement_reach(home, false) == CL_SUCCESS)
      break;
  }
  fuse_move_queue(queue, home);
}
