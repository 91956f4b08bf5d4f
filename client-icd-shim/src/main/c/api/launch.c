/* Launching kernels. */
#include <string.h>

#include "api/call.h"
#include "fuse/place.h"
#include "fuse/split.h"
#include "fuse/study.h"
#include "objects/kernel_pointers.h"
#include "ops/verdict.h"
#include "util/sizes.h"

static cl_int read_range(cl_device_id device, cl_uint dimensions, const size_t *offset,
                         const size_t *global_size, const size_t *local_size, work_range *range) {
  if (dimensions < 1 || dimensions > 3) {
    return REFUSE(CL_INVALID_WORK_DIMENSION, "a range has 1 to 3 dimensions, not %u", dimensions);
  }
  size_t largest = device->has_32_bit_addresses ? UINT32_MAX : SIZE_MAX;
  size_t local_default = local_size ? 1 : 0;
  *range =
      (work_range){dimensions, {1, 1, 1}, {0}, {local_default, local_default, local_default}, {0}};
  for (cl_uint i = 0; i < dimensions; i++) {
    range->global_size[i] = global_size ? global_size[i] : 0;
    if (offset) range->global_offset[i] = offset[i];
    if (local_size) range->local_size[i] = local_size[i];
    /* From OpenCL 2.1 on, an empty range does nothing. */
    if (range->global_size[i] > largest ||
        (range->global_size[i] == 0 && device->version < CL_MAKE_VERSION(2, 1, 0))) {
      return REFUSE(CL_INVALID_GLOBAL_WORK_SIZE, "the device takes no global size of %zu",
                    range->global_size[i]);
    }
    if (!size_fits(range->global_offset[i], range->global_size[i], largest)) {
      return REFUSE(CL_INVALID_GLOBAL_OFFSET, "the offset and the size overflow in dimension %u",
                    i);
    }
  }
  return CL_SUCCESS;
}

/* Refuses what the specification rules out, and notes what only the driver can judge. */
static cl_int check_shape(cl_device_id device, const kernel_facts *facts, const work_range *range,
                          group_shape *shape, bool *is_doubtful) {
  bool is_required = facts->required_size[0] != 0;
  size_t items = 1;
  for (size_t i = 0; i < 3; i++) {
    size_t size = range->local_size[i];
    if (size == 0) return REFUSE(CL_INVALID_WORK_GROUP_SIZE, "a local size is zero");
    if (size > size_max(1, device->max_item_sizes[i])) {
      return REFUSE(CL_INVALID_WORK_ITEM_SIZE,
                    "the device's limit in dimension %zu is %zu, not %zu", i,
                    device->max_item_sizes[i], size);
    }
    if (is_required && size != facts->required_size[i]) {
      return REFUSE(CL_INVALID_WORK_GROUP_SIZE, "the kernel requires %zu in dimension %zu, not %zu",
                    facts->required_size[i], i, size);
    }
    items = size_times(items, size);
    shape->is_uniform &= range->global_size[i] % size == 0;
  }
  /* ROCm runs a kernel that asks for it in larger groups than it reports for the device. */
  size_t most_items = size_max(device->max_group_size, facts->max_group_size);
  if (items > most_items) {
    return REFUSE(CL_INVALID_WORK_GROUP_SIZE, "the kernel's work-groups have at most %zu items",
                  most_items);
  }
  if (!shape->is_uniform && !device_number(device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)) {
    return REFUSE(CL_INVALID_WORK_GROUP_SIZE, "the local size does not divide the global size");
  }
  /* Some drivers take more than they report for a kernel, and programs count on it. */
  *is_doubtful = !shape->is_uniform || items > facts->max_group_size;
  return CL_SUCCESS;
}

static bool was_accepted(const kernel_facts *facts, const group_shape *shape) {
  for (size_t i = 0; i < size_min(facts->accepted_count, REMEMBERED_SHAPES); i++) {
    const group_shape *known = &facts->accepted[i];
    if (known->is_uniform == shape->is_uniform &&
        memcmp(known->local_size, shape->local_size, sizeof shape->local_size) == 0) {
      return true;
    }
  }
  return false;
}

static cl_int check_kernel(cl_kernel kernel, cl_command_queue queue) {
  TRY(object_check(kernel, &kernel_kind));
  if (kernel->program->context == queue->context) return CL_SUCCESS;
  return REFUSE(CL_INVALID_CONTEXT, "the kernel and the queue are of different contexts");
}

static cl_int enqueue_launch(enqueuing call, cl_kernel kernel, cl_uint dimensions,
                             const size_t *offset, const size_t *global_size,
                             const size_t *local_size) {
  TRY(check_enqueuing(&call));
  TRY(check_kernel(kernel, call.queue));
  bool is_fused = fuse_is_fused(call.queue->lane->device) && !call.queue->recorder;
  if (is_fused) {
    study_kernel(kernel, call.queue->lane->device, false);
    fuse_place_launch(call.queue, kernel);
  }
  cl_device_id device = call.queue->lane->device;
  TRY(context_check_usable(call.queue->context, device));
  kernel_facts *facts = kernel_facts_on(kernel, device);
  if (!facts)
    return REFUSE(CL_INVALID_PROGRAM_EXECUTABLE, "the kernel is not built for this device");
  work_range range;
  TRY(read_range(device, dimensions, offset, global_size, local_size, &range));
  TRY(kernel_check_arguments(kernel, device));
  if (!is_fused && verdict_learn_if_shared(kernel, device))
    TRY(kernel_check_arguments(kernel, device));
  TRY(reached_check(kernel_find_reached(kernel, device), device));
  if (range.global_size[0] == 0 || range.global_size[1] == 0 || range.global_size[2] == 0) {
    return enqueue_nothing(&call);
  }
  group_shape shape = {{range.local_size[0], range.local_size[1], range.local_size[2]}, true};
  /* Drivers differ on whether a required size may be left out. */
  bool is_doubtful = facts->required_size[0] != 0;
  if (local_size) TRY(check_shape(device, facts, &range, &shape, &is_doubtful));
  for (size_t i = 0; i < 3 && !local_size && is_doubtful; i++) {
    shape.is_uniform &= range.global_size[i] % size_max(1, facts->required_size[i]) == 0;
  }
  size_t local_bytes = size_add(facts->local_memory_size, kernel_local_argument_bytes(kernel));
  if (local_bytes > device->local_memory_size) {
    return REFUSE(CL_OUT_OF_RESOURCES, "the kernel needs %zu bytes of local memory, and has %llu",
                  local_bytes, (unsigned long long)device->local_memory_size);
  }

  launch *created = launch_new(call.queue, kernel, &range);
  if (created && is_doubtful && !was_accepted(facts, &shape)) {
    cl_int status = launch_ask_driver(created, NULL);
    if (status != CL_SUCCESS) {
      object_release(created);
      return status;
    }
    facts->accepted[facts->accepted_count++ % REMEMBERED_SHAPES] = shape;
  }
  if (created && is_fused) fuse_consider(call.queue, created, kernel);
  return submit(&call, (command *)created);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return enqueue_launch((enqueuing){command_queue, CL_COMMAND_NDRANGE_KERNEL,
                                    num_events_in_wait_list, event_wait_list, event, false},
                        kernel, work_dim, global_work_offset, global_work_size, local_work_size);
}

cl_int clEnqueueTask(cl_command_queue command_queue, cl_kernel kernel,
                     cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                     cl_event *event) {
  API_CALL();
  const size_t one = 1;
  return enqueue_launch((enqueuing){command_queue, CL_COMMAND_TASK, num_events_in_wait_list,
                                    event_wait_list, event, false},
                        kernel, 1, NULL, &one, &one);
}

cl_int clGetKernelSuggestedLocalWorkSizeKHR(cl_command_queue command_queue, cl_kernel kernel,
                                            cl_uint work_dim, const size_t *global_work_offset,
                                            const size_t *global_work_size,
                                            size_t *suggested_local_work_size) {
  API_CALL();
  TRY(object_check(command_queue, &queue_kind));
  TRY(check_kernel(kernel, command_queue));
  cl_device_id device = command_queue->lane->device;
  if (!kernel_facts_on(kernel, device)) {
    return REFUSE(CL_INVALID_PROGRAM_EXECUTABLE, "the kernel is not built for this device");
  }
  work_range range;
  TRY(read_range(device, work_dim, global_work_offset, global_work_size, NULL, &range));
  if (range.global_size[0] == 0 || range.global_size[1] == 0 || range.global_size[2] == 0) {
    return REFUSE(CL_INVALID_GLOBAL_WORK_SIZE, "an empty range has no work-groups");
  }
  TRY(kernel_check_arguments(kernel, device));
  if (!suggested_local_work_size) return REFUSE(CL_INVALID_VALUE, "there is no room for an answer");
  launch *trial = launch_new(command_queue, kernel, &range);
  size_t sizes[3];
  cl_int status = trial ? launch_ask_driver(trial, sizes) : OUT_OF_MEMORY();
  object_release(trial);
  if (status == CL_SUCCESS) memcpy(suggested_local_work_size, sizes, work_dim * sizeof *sizes);
  return status;
}
