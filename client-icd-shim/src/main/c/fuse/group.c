#include "fuse/group.h"

#include <stdlib.h>
#include <string.h>

#include "fuse/recipe.h"
#include "util/log.h"
#include "util/sizes.h"

static bool answer_alike(cl_device_id a, cl_device_id b, cl_device_info name) {
  const ProtobufCBinaryData *x = device_property(a, name);
  const ProtobufCBinaryData *y = device_property(b, name);
  if (!x || !y) return x == y;
  return x->len == y->len && (x->len == 0 || memcmp(x->data, y->data, x->len) == 0);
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

static void join(cl_device_id face, cl_device_id member) {
  cl_device_id last = face;
  while (last->next_member) last = last->next_member;
  last->next_member = member;
  member->face = face;
  face->is_fused = member->is_fused = true;
  face->most_allocation = size_min(face->most_allocation, member->most_allocation);
  face->local_memory_size = size_min(face->local_memory_size, member->local_memory_size);
  for (member = face; member; member = member->next_member) {
    member->most_allocation = face->most_allocation;
    member->local_memory_size = face->local_memory_size;
  }
}

void fuse_group_devices(void) {
  cl_device_id *devices = the_platform.devices;
  cl_uint faces = 0;
  for (cl_uint i = 0; i < the_platform.device_count; i++) {
    cl_uint like = 0;
    while (like < faces && !are_alike(devices[like], devices[i])) like++;
    if (like < faces) {
      join(devices[like], devices[i]);
    } else {
      devices[faces++] = devices[i];
    }
  }
  log_line(LOG_INFO, "fuse: %u devices appear as %u", the_platform.device_count, faces);
  the_platform.device_count = faces;
}

cl_device_id fuse_answering_member(cl_device_id face, cl_device_info name) {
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
      return face;
  }
  cl_device_id least = face;
  for (cl_device_id member = face->next_member; member; member = member->next_member) {
    if (device_number(member, name) < device_number(least, name)) least = member;
  }
  return least;
}

seat *fuse_choose_home(cl_context context, seat *face) {
  cl_device_id shown = face->device;
  cl_device_id first = shown->next_home ? shown->next_home : shown;
  cl_device_id member = first;
  do {
    seat *candidate = context_seat(context, member);
    member = shown->next_home = member->next_member ? member->next_member : shown;
    if (seat_connect(candidate) == CL_SUCCESS) return candidate;
  } while (member != first);
  return face;
}

lane *fuse_lane_on(cl_command_queue queue, seat *member) {
  cl_context context = queue->context;
  if (!queue->member_lanes) {
    queue->member_lanes = calloc(context->seat_count, sizeof(lane *));
    if (!queue->member_lanes) return NULL;
    queue->member_lanes[queue->lane->seat - context->seats] = object_retain(queue->lane);
  }
  lane **place = &queue->member_lanes[member - context->seats];
  if (!*place) *place = lane_create(member, true);
  return *place;
}

/* How much of what the kernel may write is on the member. What it only reads can be everywhere. */
static size_t writable_bytes_on(cl_kernel kernel, const seat *member) {
  size_t total = 0;
  for (size_t i = 0; i < kernel->info->n_parameters; i++) {
    const argument *set = &kernel->arguments[i];
    if (!object_is(set->object, &memory_kind)) continue;
    cl_mem memory = (cl_mem)set->object;
    if (!kernel_may_write(kernel->info->parameters[i], memory)) continue;
    for (const replica *copy = memory->root->replicas; copy; copy = copy->next) {
      range part;
      for (range rest = memory->bytes;
           copy->seat == member && range_set_first_in(&copy->valid, rest, &part);
           rest.begin = part.end) {
        total += part.end - part.begin;
      }
    }
  }
  return total;
}

static seat *best_member(cl_command_queue queue, cl_kernel kernel) {
  seat *present = queue->lane->seat;
  seat *best = NULL;
  size_t best_bytes = 0;
  for (cl_device_id device = present->device->face; device; device = device->next_member) {
    seat *member = context_seat(queue->context, device);
    executable *built = NULL;
    if (!kernel_facts_on(kernel, device, &built)) continue;
    if (recipe_binding(built, device)) return member;
    if (!seat_is_alive(member)) continue;
    size_t bytes = writable_bytes_on(kernel, member);
    if (!best || bytes > best_bytes || (bytes == best_bytes && member == present)) {
      best = member;
      best_bytes = bytes;
    }
  }
  return best ? best : present;
}

void fuse_place_launch(cl_command_queue queue, cl_kernel kernel) {
  seat *best = best_member(queue, kernel);
  lane *there = best == queue->lane->seat ? NULL : fuse_lane_on(queue, best);
  if (!there) return;
  object_release(queue->lane);
  queue->lane = object_retain(there);
}

cl_int fuse_place_if_bound(cl_command_queue queue, cl_kernel kernel) {
  cl_device_id device = queue->lane->seat->device;
  executable *built = NULL;
  if (kernel_facts_on(kernel, device, &built) && recipe_binding(built, device)) {
    fuse_place_launch(queue, kernel);
    return seat_connect(queue->lane->seat);
  }
  return CL_SUCCESS;
}
