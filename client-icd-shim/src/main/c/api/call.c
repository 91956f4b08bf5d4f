#include "api/call.h"

#include <string.h>

#include "util/os.h"
#include "util/trace.h"

void api_enter(call *entered) {
  lock_acquire(entered);
  if (trace_is_on()) entered->start_ns = os_now_ns();
}

void api_leave(const call *left) {
  if (left->start_ns != 0 && trace_is_on()) trace_call(left);
  lock_release();
}

cl_int info_reserve(const info_query *query, size_t size) {
  if (query->value && query->room < size) {
    return REFUSE(CL_INVALID_VALUE, "the answer takes %zu bytes, not %zu", size, query->room);
  }
  if (query->size_ret) *query->size_ret = size;
  return CL_SUCCESS;
}

cl_int info_bytes(const info_query *query, const void *bytes, size_t size) {
  TRY(info_reserve(query, size));
  if (query->value && size > 0) memcpy(query->value, bytes, size);
  return CL_SUCCESS;
}

cl_int info_text(const info_query *query, const void *text, size_t length) {
  TRY(info_reserve(query, length + 1));
  if (!query->value) return CL_SUCCESS;
  if (length > 0) memcpy(query->value, text, length);
  ((char *)query->value)[length] = '\0';
  return CL_SUCCESS;
}

cl_int info_string(const info_query *query, const char *text) {
  return info_text(query, text, text ? strlen(text) : 0);
}

cl_int info_unknown(cl_uint name) { return REFUSE(CL_INVALID_VALUE, "no such query: 0x%X", name); }

cl_int check_device_list(cl_context context, const cl_device_id *devices, cl_uint count) {
  if (!devices != (count == 0)) {
    return REFUSE(CL_INVALID_VALUE, "the device list and its length disagree");
  }
  for (cl_uint i = 0; i < count; i++) {
    if (!context_includes(context, devices[i])) {
      return REFUSE(CL_INVALID_DEVICE, "entry %u of the list is not a device of the context", i);
    }
  }
  return CL_SUCCESS;
}

cl_int check_enqueuing(const enqueuing *call) {
  TRY(object_check(call->queue, &queue_kind));
  if (!call->wait_list != (call->wait_count == 0)) {
    return REFUSE(CL_INVALID_EVENT_WAIT_LIST, "the wait list and its length disagree");
  }
  for (cl_uint i = 0; i < call->wait_count; i++) {
    if (!object_is(call->wait_list[i], &event_kind)) {
      return REFUSE(CL_INVALID_EVENT_WAIT_LIST, "entry %u of the wait list is not an event", i);
    }
    if (call->wait_list[i]->command->context != call->queue->context) {
      return REFUSE(CL_INVALID_CONTEXT, "entry %u of the wait list is of another context", i);
    }
  }
  return CL_SUCCESS;
}

static cl_int check_memory_command(const enqueuing *call, cl_mem memory, bool wants_image) {
  TRY(object_check(call->queue, &queue_kind));
  TRY(object_check(memory, &memory_kind));
  if (memory->context != call->queue->context) {
    return REFUSE(CL_INVALID_CONTEXT, "the memory object and the queue are of different contexts");
  }
  if (memory_is_image(memory) != wants_image) {
    return REFUSE(CL_INVALID_MEM_OBJECT, "this call takes %s",
                  wants_image ? "an image" : "a buffer");
  }
  TRY(check_enqueuing(call));
  return memory_check_usable_on(memory, call->queue->lane->device);
}

cl_int check_buffer_command(const enqueuing *call, cl_mem buffer) {
  return check_memory_command(call, buffer, false);
}

cl_int check_image_command(const enqueuing *call, cl_mem image) {
  return check_memory_command(call, image, true);
}

cl_int enqueue_nothing(const enqueuing *call) {
  return submit(call, marker_new(call->queue->context, call->queue->lane, 0));
}
