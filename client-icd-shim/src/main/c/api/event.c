#include "api/call.h"
#include "graph/scheduler.h"
#include "objects/callback.h"
#include "ops/foresight.h"

cl_int clWaitForEvents(cl_uint num_events, const cl_event *event_list) {
  API_CALL();
  if (num_events == 0 || !event_list) return REFUSE(CL_INVALID_VALUE, "the event list is empty");
  for (cl_uint i = 0; i < num_events; i++) {
    TRY(object_check(event_list[i], &event_kind));
    if (event_list[i]->command->context != event_list[0]->command->context) {
      return REFUSE(CL_INVALID_CONTEXT, "the events are of different contexts");
    }
  }
  /* A callback may release one of them meanwhile. */
  for (cl_uint i = 0; i < num_events; i++) object_retain(event_list[i]);
  bool any_failed = false;
  for (cl_uint i = num_events; i-- > 0;) {
    cl_event event = event_list[i];
    cl_command_queue queue = event->command->queue;
    if (queue && event->command->position == queue->last_position) foresight_before_wait(queue);
    scheduler_wait(event->command);
    any_failed |= event->status < 0;
    fault_note_told(event->command->cause);
    if (queue) any_failed |= queue_take_failure(queue, true) != CL_SUCCESS;
  }
  for (cl_uint i = 0; i < num_events; i++) object_release(event_list[i]);
  if (any_failed) return REFUSE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "a command failed");
  return CL_SUCCESS;
}

/* A program that polls for a status does the reading, like one that waits. */
static cl_int current_status(cl_event event) {
  object_retain(event);
  if (event->status > CL_COMPLETE && event->type != CL_COMMAND_USER) backend_poll();
  cl_int status = event->status;
  if (status < 0) fault_note_told(event->command->cause);
  object_release(event);
  return status;
}

cl_int clGetEventInfo(cl_event event, cl_event_info param_name, size_t param_value_size,
                      void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(event, &event_kind));
  switch (param_name) {
    case CL_EVENT_COMMAND_QUEUE:
      return INFO_VALUE(&query, cl_command_queue, event->command->queue);
    case CL_EVENT_CONTEXT:
      return INFO_VALUE(&query, cl_context, event->command->context);
    case CL_EVENT_COMMAND_TYPE:
      return INFO_VALUE(&query, cl_command_type, event->type);
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
      return INFO_VALUE(&query, cl_int, current_status(event));
    case CL_EVENT_REFERENCE_COUNT:
      return INFO_VALUE(&query, cl_uint, event->base.program_references);
    default:
      return info_unknown(param_name);
  }
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info param_name,
                               size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(event, &event_kind));
  if (!event->command->queue || !(event->command->queue->properties & CL_QUEUE_PROFILING_ENABLE)) {
    return REFUSE(CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not of a queue with profiling");
  }
  if (event->status != CL_COMPLETE) {
    return REFUSE(CL_PROFILING_INFO_NOT_AVAILABLE, "the command is not complete");
  }
  switch (param_name) {
    case CL_PROFILING_COMMAND_QUEUED:
      return INFO_VALUE(&query, cl_ulong, (cl_ulong)event->command->times.queued_ns);
    case CL_PROFILING_COMMAND_SUBMIT:
      return INFO_VALUE(&query, cl_ulong, (cl_ulong)event->command->times.submit_ns);
    case CL_PROFILING_COMMAND_START:
      return INFO_VALUE(&query, cl_ulong, (cl_ulong)event->command->times.start_ns);
    case CL_PROFILING_COMMAND_END:
    case CL_PROFILING_COMMAND_COMPLETE:
      return INFO_VALUE(&query, cl_ulong, (cl_ulong)event->command->times.end_ns);
    default:
      return info_unknown(param_name);
  }
}

cl_int clRetainEvent(cl_event event) {
  API_CALL();
  return object_retain_for_program(event, &event_kind);
}

cl_int clReleaseEvent(cl_event event) {
  API_CALL();
  return object_release_for_program(event, &event_kind);
}

static cl_int create_user_event(cl_context context, cl_event *created) {
  TRY(object_check(context, &context_kind));
  *created = event_new_for_user(context);
  return *created ? CL_SUCCESS : OUT_OF_MEMORY();
}

cl_event clCreateUserEvent(cl_context context, cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_event, create_user_event(context, &made));
}

cl_int clSetUserEventStatus(cl_event event, cl_int execution_status) {
  API_CALL();
  TRY(object_check(event, &event_kind));
  if (event->type != CL_COMMAND_USER) return REFUSE(CL_INVALID_EVENT, "that is not a user event");
  if (execution_status > CL_COMPLETE) {
    return REFUSE(CL_INVALID_VALUE, "the status must be CL_COMPLETE or negative");
  }
  if (event->command->stage != STAGE_WAITING)
    return REFUSE(CL_INVALID_OPERATION, "it was set before");
  event_end_for_user(event, execution_status);
  scheduler_run();
  backend_flush();
  return CL_SUCCESS;
}

cl_int clSetEventCallback(cl_event event, cl_int command_exec_callback_type,
                          void(CL_CALLBACK *pfn_notify)(cl_event, cl_int, void *),
                          void *user_data) {
  API_CALL();
  TRY(object_check(event, &event_kind));
  if (!pfn_notify) return REFUSE(CL_INVALID_VALUE, "the callback is NULL");
  if (command_exec_callback_type < CL_COMPLETE || command_exec_callback_type > CL_SUBMITTED) {
    return REFUSE(CL_INVALID_VALUE, "no callback can wait for status %d",
                  command_exec_callback_type);
  }
  TRY(callback_register(&event->callbacks, (callback){.on_event = pfn_notify,
                                                      .user_data = user_data,
                                                      .status = command_exec_callback_type}));
  event_set_status(event, event->status);
  return CL_SUCCESS;
}
