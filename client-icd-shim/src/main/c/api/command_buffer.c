/* Creating, describing and enqueuing command buffers, as in revision 0.9.7 of the extension. */

#include "api/call.h"
#include "fuse/group.h"
#include "microprogram/recording.h"

enum { FLAGS = 0x1293, QUEUES, NUM_QUEUES, REFERENCE_COUNT, STATE, PROPERTIES_ARRAY, CONTEXT };
enum { SIMULTANEOUS_USE = 1 };
enum { STATE_RECORDING, STATE_EXECUTABLE, STATE_PENDING };

static cl_int take_properties(recording *self, const cl_properties *properties) {
  if (!properties) return CL_SUCCESS;
  self->property_count = properties[0] == 0 ? 1 : 3;
  if (properties[0] == 0) return CL_SUCCESS;
  if (properties[0] != FLAGS || (properties[1] & ~(cl_properties)SIMULTANEOUS_USE) ||
      properties[2] != 0) {
    return REFUSE(CL_INVALID_VALUE, "a property or a flag is unknown, or given twice");
  }
  memcpy(self->properties, properties, sizeof self->properties);
  self->is_simultaneous = properties[1] != 0;
  return CL_SUCCESS;
}

static cl_int make(cl_uint count, const cl_command_queue *queues, const cl_properties *properties,
                   recording **created) {
  if (count != 1 || !queues) return REFUSE(CL_INVALID_VALUE, "a command buffer has one queue");
  TRY(object_check(queues[0], &queue_kind));
  recording *self = recording_new(queues[0]);
  if (!self) return OUT_OF_MEMORY();
  return object_hand_out(self, take_properties(self, properties), (void *)created);
}

static recording *create(cl_uint num_queues, const cl_command_queue *queues,
                         const cl_properties *properties, cl_int *errcode_ret) {
  NAMED_API_CALL("clCreateCommandBufferKHR");
  RETURN_MADE(recording *, make(num_queues, queues, properties, &made));
}

static cl_int retain(recording *self) {
  NAMED_API_CALL("clRetainCommandBufferKHR");
  return object_retain_for_program(self, &recording_kind);
}

static cl_int release(recording *self) {
  NAMED_API_CALL("clReleaseCommandBufferKHR");
  return object_release_for_program(self, &recording_kind);
}

static cl_int finalize(recording *self) {
  NAMED_API_CALL("clFinalizeCommandBufferKHR");
  TRY(object_check(self, &recording_kind));
  if (self->is_finalized) return REFUSE(CL_INVALID_OPERATION, "the command buffer is finalized");
  return recording_finalize(self);
}

static cl_int enqueue(cl_uint num_queues, const cl_command_queue *queues, recording *self,
                      cl_uint wait_count, const cl_event *wait_list, cl_event *event) {
  NAMED_API_CALL("clEnqueueCommandBufferKHR");
  TRY(object_check(self, &recording_kind));
  if (!self->is_finalized) return REFUSE(CL_INVALID_OPERATION, "it is not finalized");
  if (self->unfinished_replays > 0 && !self->is_simultaneous) {
    return REFUSE(CL_INVALID_OPERATION, "it is pending, and was not made for simultaneous use");
  }
  if (num_queues != (queues ? 1 : 0)) return REFUSE(CL_INVALID_VALUE, "name one queue, or none");
  cl_command_queue queue = queues ? queues[0] : self->queue;
  const enqueuing call = {queue, COMMAND_COMMAND_BUFFER, wait_count, wait_list, event, false};
  TRY(check_enqueuing(&call));
  if (queue->context != self->queue->context) {
    return REFUSE(CL_INVALID_CONTEXT, "the queue is of another context than the recorded one");
  }
  if (queue_device(queue) != queue_device(self->queue)) {
    return REFUSE(CL_INVALID_DEVICE, "the queue is of another device than the recorded one");
  }
  /* Its launches name the programs of one member. */
  cl_device_id member = self->intake->lane->device;
  if (queue->lane->device != member) fuse_move_queue(queue, member);
  if (queue->lane->device != member) return OUT_OF_MEMORY();
  return recording_enqueue(self, &call);
}

static cl_uint state_of(const recording *self) {
  if (!self->is_finalized) return STATE_RECORDING;
  return self->unfinished_replays > 0 ? STATE_PENDING : STATE_EXECUTABLE;
}

static cl_int get_info(recording *self, cl_uint name, size_t room, void *value, size_t *size_ret) {
  NAMED_API_CALL("clGetCommandBufferInfoKHR");
  const info_query query = {room, value, size_ret};
  TRY(object_check(self, &recording_kind));
  switch (name) {
    case QUEUES:
      return INFO_VALUE(&query, cl_command_queue, self->queue);
    case NUM_QUEUES:
      return INFO_VALUE(&query, cl_uint, 1);
    case REFERENCE_COUNT:
      return INFO_VALUE(&query, cl_uint, self->base.program_references);
    case STATE:
      return INFO_VALUE(&query, cl_uint, state_of(self));
    case PROPERTIES_ARRAY:
      return info_bytes(&query, self->properties, self->property_count * sizeof(cl_properties));
    case CONTEXT:
      return INFO_VALUE(&query, cl_context, self->queue->context);
    default:
      return info_unknown(name);
  }
}

const named_function command_buffer_functions[] = {
    NAMED_FUNCTION("clCreateCommandBufferKHR", create),
    NAMED_FUNCTION("clRetainCommandBufferKHR", retain),
    NAMED_FUNCTION("clReleaseCommandBufferKHR", release),
    NAMED_FUNCTION("clFinalizeCommandBufferKHR", finalize),
    NAMED_FUNCTION("clEnqueueCommandBufferKHR", enqueue),
    NAMED_FUNCTION("clGetCommandBufferInfoKHR", get_info),
    {NULL, NULL},
};
