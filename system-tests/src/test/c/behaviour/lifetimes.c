// Objects that are released while in use, and destructor callbacks.
#include "behaviour/harness.h"

static atomic_int destroyed;
static intptr_t destroyed_order[4];

static void record(void *label) {
  destroyed_order[destroyed] = (intptr_t)label;
  destroyed++;
}

static void CL_CALLBACK record_memory(cl_mem memory, void *label) {
  (void)memory;
  record(label);
}

static void CL_CALLBACK record_context(cl_context ended, void *label) {
  (void)ended;
  record(label);
}

TEST(a_pending_command_keeps_all_that_it_uses) {
  cl_command_queue doomed = MAKE(clCreateCommandQueue, context, device, 0);
  cl_program program = build_source(
      context, "kernel void copy(global uint *to, global uint *from) { *to = *from; }", NULL);
  cl_kernel kernel = MAKE(clCreateKernel, program, "copy");
  cl_mem from = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4, &(cl_uint){42});
  cl_mem to = MAKE(clCreateBuffer, context, 0, 4, NULL);
  cl_event gate = new_user_event();
  cl_event launch;
  cl_event *read = event_slot();
  cl_uint word = 0;
  SET_ARG(kernel, 0, cl_mem, to);
  SET_ARG(kernel, 1, cl_mem, from);
  OK(enqueue(doomed, kernel, 1, 1, &gate, &launch));
  OK(clEnqueueReadBuffer(doomed, to, CL_FALSE, 0, 4, &word, 1, &launch, read));
  OK(clReleaseEvent(launch));
  OK(clReleaseMemObject(from));
  OK(clReleaseMemObject(to));
  OK(clReleaseProgram(program));
  OK(clReleaseKernel(kernel));
  OK(clReleaseCommandQueue(doomed));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clWaitForEvents(1, read));
  EQUAL(word, 42);
}

TEST(destructors_run_last_first_after_the_last_use) {
  destroyed = 0;
  cl_mem parent = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4096, zeros(4096));
  cl_mem part = MAKE(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION,
                     &(cl_buffer_region){1024, 1024});
  OK(clSetMemObjectDestructorCallback(parent, record_memory, (void *)1));
  OK(clSetMemObjectDestructorCallback(parent, record_memory, (void *)2));
  OK(clReleaseMemObject(parent));
  cl_event gate = new_user_event();
  OK(clEnqueueFillBuffer(queue, part, "x", 1, 0, 1024, 1, &gate, NULL));
  OK(clReleaseMemObject(part));
  EQUAL(destroyed, 0);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));
  await_count(&destroyed, 2);
  CHECK(destroyed_order[0] == 2 && destroyed_order[1] == 1);
}

TEST(a_context_lives_as_long_as_its_objects) {
  destroyed = 0;
  cl_context other = MAKE(clCreateContextFromType, NULL, CL_DEVICE_TYPE_DEFAULT, NULL, NULL);
  cl_device_id first = INFO(cl_device_id, clGetContextInfo, other, CL_CONTEXT_DEVICES);
  OK(clSetContextDestructorCallback(other, record_context, NULL));
  cl_command_queue its_queue = MAKE(clCreateCommandQueueWithProperties, other, first, NULL);
  cl_mem buffer = MAKE(clCreateBufferWithProperties, other, NULL, 0, 4, NULL);
  OK(clReleaseContext(other));
  char word[4];
  OK(clEnqueueWriteBuffer(its_queue, buffer, CL_TRUE, 0, 4, "abcd", NO_EVENTS));
  OK(clEnqueueReadBuffer(its_queue, buffer, CL_TRUE, 0, 4, word, NO_EVENTS));
  SAME(word, "abcd", 4);
  OK(clReleaseCommandQueue(its_queue));
  EQUAL(destroyed, 0);
  OK(clReleaseMemObject(buffer));
  await_count(&destroyed, 1);
}

TEST(a_released_event_still_calls_back) {
  static atomic_int calls;
  cl_event gate = new_user_event();
  cl_event event;
  OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &event));
  OK(clSetEventCallback(event, CL_COMPLETE, count_event, &calls));
  OK(clReleaseEvent(event));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  await_count(&calls, 1);
}
