/* Command queues, and the commands that only order others. */
#include <string.h>

#include "api/call.h"
#include "fuse/group.h"

#define HOST_QUEUE_PROPERTIES                                             \
  ((cl_command_queue_properties)(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | \
                                 CL_QUEUE_PROFILING_ENABLE))

static cl_int create(cl_context context, cl_device_id device,
                     cl_command_queue_properties properties, cl_command_queue_properties known,
                     cl_command_queue *created) {
  TRY(object_check(context, &context_kind));
  if (!context_includes(context, device))
    return REFUSE(CL_INVALID_DEVICE, "that is not a device of the context");
  if (properties & ~known) return REFUSE(CL_INVALID_VALUE, "no such queue properties");
  if (properties & ~(HOST_QUEUE_PROPERTIES & device_number(device, CL_DEVICE_QUEUE_PROPERTIES))) {
    return REFUSE(CL_INVALID_QUEUE_PROPERTIES, "the device does not support these properties");
  }
  cl_command_queue self = queue_new(context, device, properties);
  if (!self) return OUT_OF_MEMORY();
  if (fuse_is_fused(device)) fuse_choose_home(self);
  cl_int status = context_check_usable(context, self->lane->device);
  if (status == CL_SUCCESS) status = placement_reach(self->lane->device, true);
  return object_hand_out(self, status, created);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_command_queue, create(context, device, properties, HOST_QUEUE_PROPERTIES, &made));
}

static cl_int create_from_list(cl_context context, cl_device_id device,
                               const cl_queue_properties *list, cl_command_queue *created) {
  TRY(object_check(context, &context_kind));
  cl_command_queue_properties properties = 0;
  bool has_size = false;
  size_t length = 0;
  for (; list && list[length] != 0; length += 2) {
    if ((list[length] != CL_QUEUE_PROPERTIES && list[length] != CL_QUEUE_SIZE) ||
        (length > 0 && (length > 2 || list[0] == list[length]))) {
      return REFUSE(CL_INVALID_VALUE, "property 0x%llX is unknown, or given twice",
                    (unsigned long long)list[length]);
    }
    if (list[length] == CL_QUEUE_PROPERTIES) properties = list[length + 1];
    has_size |= list[length] == CL_QUEUE_SIZE;
  }
  bool on_device = properties & CL_QUEUE_ON_DEVICE;
  if (on_device ? !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
                : has_size || (properties & CL_QUEUE_ON_DEVICE_DEFAULT)) {
    return REFUSE(CL_INVALID_VALUE, "these queue properties do not go together");
  }
  TRY(create(context, device, properties,
             HOST_QUEUE_PROPERTIES | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, created));
  if (list) {
    (*created)->property_count = length + 1;
    memcpy((*created)->property_list, list, length * sizeof *list);
  }
  return CL_SUCCESS;
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties,
                                                    cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_command_queue, create_from_list(context, device, properties, &made));
}

cl_int clRetainCommandQueue(cl_command_queue command_queue) {
  API_CALL();
  return object_retain_for_program(command_queue, &queue_kind);
}

cl_int clReleaseCommandQueue(cl_command_queue command_queue) {
  API_CALL();
  TRY(object_check(command_queue, &queue_kind));
  if (command_queue->base.program_references == 1) TRY(submit_debts(command_queue));
  TRY(object_release_for_program(command_queue, &queue_kind));
  backend_flush();
  return CL_SUCCESS;
}

cl_int clGetCommandQueueInfo(cl_command_queue command_queue, cl_command_queue_info param_name,
                             size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(command_queue, &queue_kind));
  switch (param_name) {
    case CL_QUEUE_CONTEXT:
      return INFO_VALUE(&query, cl_context, command_queue->context);
    case CL_QUEUE_DEVICE:
      return INFO_VALUE(&query, cl_device_id, queue_device(command_queue));
    case CL_QUEUE_REFERENCE_COUNT:
      return INFO_VALUE(&query, cl_uint, command_queue->base.program_references);
    case CL_QUEUE_PROPERTIES:
      return INFO_VALUE(&query, cl_command_queue_properties, command_queue->properties);
    case CL_QUEUE_PROPERTIES_ARRAY:
      return info_bytes(&query, command_queue->property_list,
                        command_queue->property_count * sizeof(cl_queue_properties));
    case CL_QUEUE_DEVICE_DEFAULT:
      return INFO_VALUE(&query, cl_command_queue, NULL);
    case CL_QUEUE_SIZE:
      return REFUSE(CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size");
    default:
      return info_unknown(param_name);
  }
}

/* OpenCL 1.1 withdrew this call, so nothing can be changed by it. */
cl_int clSetCommandQueueProperty(cl_command_queue command_queue,
                                 cl_command_queue_properties properties, cl_bool enable,
                                 cl_command_queue_properties *old_properties) {
  API_CALL();
  TRY(object_check(command_queue, &queue_kind));
  if (properties & ~HOST_QUEUE_PROPERTIES) return REFUSE(CL_INVALID_VALUE, "no such properties");
  if ((command_queue->properties & properties) != (enable ? properties : 0)) {
    return REFUSE(CL_INVALID_OPERATION, "a queue's properties are fixed when it is created");
  }
  if (old_properties) *old_properties = command_queue->properties;
  return CL_SUCCESS;
}

cl_int clFlush(cl_command_queue command_queue) {
  API_CALL();
  TRY(object_check(command_queue, &queue_kind));
  backend_flush();
  return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue command_queue) {
  API_CALL();
  TRY(object_check(command_queue, &queue_kind));
  return submit_finish(command_queue);
}

static cl_int enqueue_order(enqueuing call) {
  TRY(check_enqueuing(&call));
  return enqueue_nothing(&call);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue command_queue, cl_uint num_events_in_wait_list,
                                   const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return enqueue_order((enqueuing){command_queue, CL_COMMAND_MARKER, num_events_in_wait_list,
                                   event_wait_list, event, false});
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue command_queue, cl_uint num_events_in_wait_list,
                                    const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return enqueue_order((enqueuing){command_queue, CL_COMMAND_BARRIER, num_events_in_wait_list,
                                   event_wait_list, event, false});
}

cl_int clEnqueueMarker(cl_command_queue command_queue, cl_event *event) {
  API_CALL();
  TRY(object_check(command_queue, &queue_kind));
  if (!event) return REFUSE(CL_INVALID_VALUE, "a marker needs room for its event");
  return enqueue_order(
      (enqueuing){.queue = command_queue, .type = CL_COMMAND_MARKER, .event = event});
}

cl_int clEnqueueBarrier(cl_command_queue command_queue) {
  API_CALL();
  return enqueue_order((enqueuing){.queue = command_queue, .type = CL_COMMAND_BARRIER});
}

cl_int clEnqueueWaitForEvents(cl_command_queue command_queue, cl_uint num_events,
                              const cl_event *event_list) {
  API_CALL();
  TRY(object_check(command_queue, &queue_kind));
  if (num_events == 0 || !event_list) return REFUSE(CL_INVALID_VALUE, "the event list is empty");
  for (cl_uint i = 0; i < num_events; i++) TRY(object_check(event_list[i], &event_kind));
  return enqueue_order(
      (enqueuing){command_queue, CL_COMMAND_BARRIER, num_events, event_list, NULL, false});
}
