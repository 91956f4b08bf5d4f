// Parameters, coherence, sends and cancelling.
#include <semaphore.h>

#include "microprogram/fixture.h"

static void parameters_hold_for_one_run(void) {
  cl_mem usual = new_buffer(8), special = new_buffer(8);
  begin();
  name value = number(5), target = mp.new_buffer(m, usual);
  mp.compute(m, value, MICRO(ADD), value, value);
  mp.store(m, value, target, NONE);
  OK(mp.finalize(m));
  cl_micro_parameter_clpool given[] = {{value, &(cl_long){21}}, {target, &special}};
  cl_event gate = MAKE(clCreateUserEvent, context), run;
  OK(mp.enqueue(queue, m, 2, given, 2, NULL, NULL, 1, &gate, &run));
  OK(mp.enqueue(queue, m, 0, NULL, 2, NULL, NULL, NO_EVENTS));
  // Runs outlive the program's reference.
  begin();
  EQUAL(INFO(cl_uint, clGetEventInfo, run, CL_EVENT_COMMAND_TYPE), CL_COMMAND_MICROPROGRAM_CLPOOL);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  expect_end(run, CL_COMPLETE, "");
  EQUAL(word_at(queue, special, 0), 42);
  EQUAL(word_at(queue, usual, 0), 10);
}

// Only a chain of swaps makes `last` a target, and only clSetKernelArg names `fixed`.
static void swapped_and_fixed_buffers_are_coherent(void) {
  cl_mem last = new_buffer(4), fixed = new_buffer(4);
  OK(clEnqueueWriteBuffer(other_queue, last, CL_TRUE, 0, 4, &(cl_uint){100}, NO_EVENTS));
  OK(clEnqueueWriteBuffer(other_queue, fixed, CL_TRUE, 0, 4, &(cl_uint){7}, NO_EVENTS));
  begin();
  name a = mp.new_buffer(m, new_buffer(4)), b = mp.new_buffer(m, new_buffer(4));
  name c = mp.new_buffer(m, last), one = number(1);
  mp.swap(m, c, b);
  mp.swap(m, b, a);
  SET_ARG(add, 0, cl_mem, fixed);
  SET_ARG(add, 1, cl_mem, fixed);
  mp.launch(m, add, 1, &a, 1, NULL, &one, NULL);
  mp.launch(m, add, 2, (name[]){NONE, a}, 1, NULL, &one, NULL);
  expect_end(start(4, NULL, NULL), CL_COMPLETE, "");
  EQUAL(word_at(other_queue, last, 0), 107);
  EQUAL(word_at(other_queue, fixed, 0), 114);
}

typedef struct {
  size_t bytes;
  size_t messages;
  // If `waits`, the first message posts `arrived` and waits for `resume`.
  bool waits;
  sem_t arrived, resume;
} inbox;

// Send number N is all words of N.
static void CL_CALLBACK receive(const cl_micro_message_clpool *message, void *to) {
  inbox *in = to;
  EQUAL(message->tag, 9);
  EQUAL(message->offset, in->bytes % message->total);
  const cl_uint *words = message->data;
  EQUAL(words[0], in->bytes / message->total);
  EQUAL(words[message->size / 4 - 1], words[0]);
  in->bytes += message->size;
  if (in->messages++ == 0 && in->waits) {
    sem_post(&in->arrived);
    sem_wait(&in->resume);
  }
}

static void record_sends(size_t size, cl_uint count) {
  begin();
  name turn = mp.new_register(m, MICRO(UINT), NULL), again = mp.new_label(m);
  name buffer = mp.new_buffer(m, new_buffer(size));
  mp.place(m, again);
  mp.fill(m, turn, buffer, NONE, NONE);
  mp.send(m, 9, size == 4 ? turn : buffer, NONE, NONE);
  mp.compute(m, turn, MICRO(ADD), turn, mp.new_register(m, MICRO(UINT), &(cl_uint){1}));
  mp.branch(m, again, MICRO(LT), turn, mp.new_register(m, MICRO(UINT), &count));
}

static void sends_arrive_in_order_before_the_end(size_t size, cl_uint count) {
  inbox in = {0};
  record_sends(size, count);
  expect_end(start(UINT64_MAX, receive, &in), CL_COMPLETE, "");
  EQUAL(in.bytes, size * count);
  expect_end(start(UINT64_MAX, NULL, NULL), CL_COMPLETE, "");
}

static void a_stalled_receiver_holds_the_run_until_it_is_cancelled(void) {
  inbox in = {.waits = true};
  sem_init(&in.arrived, 0, 0);
  sem_init(&in.resume, 0, 0);
  record_sends(MIB, UINT32_MAX);
  cl_event run = start(UINT64_MAX, receive, &in);
  OK(clFlush(queue));
  sem_wait(&in.arrived);
  // Other queues of the device go on meanwhile.
  cl_device_id device = INFO(cl_device_id, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  cl_command_queue beside = MAKE(clCreateCommandQueue, context, device, 0);
  cl_mem zeros = new_buffer(4);
  for (int i = 0; i < 200; i++) EQUAL(word_at(beside, zeros, 0), 0);
  OK(mp.cancel(run));
  CHECK(INFO(cl_int, clGetEventInfo, run, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE);
  sem_post(&in.resume);
  expect_end(run, CL_MICROPROGRAM_CANCELLED_CLPOOL, "the run was cancelled");
  CHECK(in.bytes <= 4 * MIB);
}

static void an_out_of_order_queue_goes_on_beside_an_endless_run(void) {
  cl_device_id device = INFO(cl_device_id, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  cl_command_queue loose =
      MAKE(clCreateCommandQueue, context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  begin();
  name again = mp.new_label(m);
  mp.place(m, again);
  mp.branch(m, again, MICRO(ALWAYS), NONE, NONE);
  OK(mp.finalize(m));
  cl_event run, follower, fill;
  OK(mp.enqueue(loose, m, 0, NULL, UINT64_MAX, NULL, NULL, 0, NULL, &run));
  OK(clEnqueueMarkerWithWaitList(loose, 1, &run, &follower));
  cl_mem beside = new_buffer(4);
  for (cl_uint i = 1; i <= 10; i++) {
    OK(clEnqueueFillBuffer(loose, beside, &i, sizeof i, 0, sizeof i, 0, NULL, &fill));
    cl_uint word = 0;
    OK(clEnqueueReadBuffer(loose, beside, CL_TRUE, 0, sizeof word, &word, 1, &fill, NULL));
    EQUAL(word, i);
    OK(clReleaseEvent(fill));
  }
  CHECK(INFO(cl_int, clGetEventInfo, follower, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE);
  OK(mp.cancel(run));
  expect_end(run, CL_MICROPROGRAM_CANCELLED_CLPOOL, "cancelled");
  EQUAL(clWaitForEvents(1, &follower), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  OK(clReleaseEvent(follower));
  OK(clReleaseCommandQueue(loose));
}

static void runs_are_cancelled_at_any_stage(void) {
  cl_mem kept = new_buffer(4);
  begin();
  name again = mp.new_label(m), one = number(1);
  name both[] = {mp.new_buffer(m, kept), mp.new_buffer(m, new_buffer(4))};
  mp.place(m, again);
  mp.launch(m, add, 2, both, 1, NULL, &one, NULL);
  mp.branch(m, again, MICRO(ALWAYS), NONE, NONE);
  OK(mp.finalize(m));

  cl_event gate = MAKE(clCreateUserEvent, context), run, follower;
  OK(mp.enqueue(queue, m, 0, NULL, UINT64_MAX, NULL, NULL, 1, &gate, &run));
  OK(mp.cancel(run));
  expect_end(run, CL_MICROPROGRAM_CANCELLED_CLPOOL, "before its first step");
  EQUAL(word_at(queue, kept, 0), 0);

  run = start(UINT64_MAX, NULL, NULL);
  OK(clEnqueueMarkerWithWaitList(other_queue, 1, &run, &follower));
  OK(mp.cancel(run));
  OK(mp.cancel(run));
  expect_end(run, CL_MICROPROGRAM_CANCELLED_CLPOOL, "cancelled");
  EQUAL(clWaitForEvents(1, &follower), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);

  begin();
  run = start(1, NULL, NULL);
  OK(clWaitForEvents(1, &run));
  OK(mp.cancel(run));
  expect_end(run, CL_COMPLETE, "");
}

void test_runs(void) {
  parameters_hold_for_one_run();
  swapped_and_fixed_buffers_are_coherent();
  sends_arrive_in_order_before_the_end(4, 2500);
  sends_arrive_in_order_before_the_end(2 * MIB + 8, 6);
  a_stalled_receiver_holds_the_run_until_it_is_cancelled();
  runs_are_cancelled_at_any_stage();
  an_out_of_order_queue_goes_on_beside_an_endless_run();
}
