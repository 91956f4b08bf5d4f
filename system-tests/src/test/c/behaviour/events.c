// Events, user events, callbacks, profiling and the order of queues.
#include <unistd.h>

#include "behaviour/harness.h"

TEST(a_blocked_queue_does_not_block_another) {
  cl_command_queue blocked = new_queue(0);
  cl_event gate = new_user_event();
  size_t size = 20 * MIB;
  uint8_t *bytes = noise(size);
  cl_mem held = new_buffer(size, NULL);
  cl_event *write = event_slot();
  OK(clEnqueueMarkerWithWaitList(blocked, 1, &gate, NULL));
  OK(clEnqueueWriteBuffer(blocked, held, CL_FALSE, 0, size, bytes, 0, NULL, write));
  OK(clFlush(blocked));

  cl_mem other = new_buffer(size, NULL);
  OK(clEnqueueWriteBuffer(queue, other, CL_TRUE, 0, size, bytes, NO_EVENTS));
  SAME(contents(other), bytes, size);
  CHECK(status_of(*write) > CL_RUNNING);

  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(blocked));
  SAME(contents(held), bytes, size);
}

// PoCL 3.1 orders all commands on one buffer as they were enqueued, and so hangs.
POOL_TEST(a_blocked_command_does_not_block_its_buffer) {
  cl_command_queue blocked = new_queue(0);
  cl_event gate = new_user_event();
  cl_mem buffer = new_buffer(4, NULL);
  OK(enqueue(blocked, step_kernel(buffer, 1), 1, 1, &gate, NULL));
  OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &(cl_uint){10}, NO_EVENTS));
  EQUAL(first_word(buffer), 10);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(blocked));
  EQUAL(first_word(buffer), 31);
}

TEST(an_out_of_order_queue_runs_past_a_blocked_command) {
  cl_command_queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = new_user_event();
  cl_mem held = new_buffer(4, NULL);
  cl_mem other = new_buffer(4, NULL);
  cl_event *overtaker = event_slot();
  cl_event *marker = event_slot();
  OK(enqueue(loose, step_kernel(held, 1), 1, 1, &gate, NULL));
  OK(clEnqueueMarkerWithWaitList(loose, 0, NULL, marker));
  OK(enqueue(loose, step_kernel(other, 2), 1, 0, NULL, overtaker));
  OK(clWaitForEvents(1, overtaker));
  CHECK(status_of(*marker) > CL_COMPLETE);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clWaitForEvents(1, marker));
  EQUAL(first_word(held), 1);
}

TEST(a_barrier_orders_an_out_of_order_queue) {
  cl_command_queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = new_user_event();
  cl_mem buffer = new_buffer(4, NULL);
  OK(enqueue(loose, step_kernel(buffer, 1), 1, 1, &gate, NULL));
  OK(clEnqueueBarrierWithWaitList(loose, NO_EVENTS));
  OK(enqueue(loose, step_kernel(buffer, 2), 1, NO_EVENTS));
  OK(clEnqueueBarrier(loose));
  OK(enqueue(loose, step_kernel(buffer, 3), 1, NO_EVENTS));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(loose));
  EQUAL(first_word(buffer), 18);
}

TEST(events_chain_commands_across_queues) {
  cl_command_queue queues[] = {queue, new_queue(0), new_queue(0)};
  cl_mem buffer = new_buffer(4, NULL);
  cl_uint expected = 0;
  cl_event *last = NULL;
  for (cl_uint i = 0; i < 300; i++) {
    cl_event *next = event_slot();
    OK(enqueue(queues[i % 3], step_kernel(buffer, i), 1, last != NULL, last, next));
    OK(clFlush(queues[i % 3]));
    last = next;
    expected = expected * 3 + i;
  }
  OK(clWaitForEvents(1, last));
  EQUAL(first_word(buffer), expected);
}

typedef struct {
  atomic_int calls;
  atomic_int status;
} Notice;

static void CL_CALLBACK notice(cl_event event, cl_int status, void *data) {
  (void)event;
  ((Notice *)data)->status = status;
  ((Notice *)data)->calls++;
}

// PoCL 3.1 calls no callback for a failed command.
POOL_TEST(failure_reaches_dependents_and_their_callbacks_once) {
  static Notice notices[3];
  cl_command_queue first = new_queue(0);
  cl_command_queue second = new_queue(0);
  cl_mem buffer = new_buffer(4, NULL);
  cl_event gate = new_user_event();
  cl_event *kernel = event_slot();
  cl_event *read = event_slot();
  cl_uint word = 99;
  OK(enqueue(first, step_kernel(buffer, 1), 1, 1, &gate, kernel));
  OK(clEnqueueReadBuffer(second, buffer, CL_FALSE, 0, 4, &word, 1, kernel, read));
  const cl_event events[] = {gate, *kernel, *read};
  for (int i = 0; i < 3; i++) OK(clSetEventCallback(events[i], CL_COMPLETE, notice, &notices[i]));

  OK(clSetUserEventStatus(gate, -1234));
  EQUAL(clWaitForEvents(1, read), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EQUAL(clEnqueueReadBuffer(second, buffer, CL_TRUE, 0, 4, &word, 1, kernel, NULL),
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EQUAL(word, 99);
  EQUAL(status_of(gate), -1234);
  for (int i = 0; i < 3; i++) await_count(&notices[i].calls, 1);

  OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &(cl_uint){5}, NO_EVENTS));
  EQUAL(first_word(buffer), 5);
  for (int i = 0; i < 3; i++) {
    EQUAL(notices[i].calls, 1);
    CHECK(notices[i].status < 0 && status_of(events[i]) < 0);
  }
}

TEST(each_status_calls_back_once_also_when_registered_late) {
  static Notice notices[6];
  const cl_int statuses[] = {CL_SUBMITTED, CL_RUNNING, CL_COMPLETE};
  cl_event gate = new_user_event();
  cl_event *event = event_slot();
  OK(enqueue(queue, step_kernel(new_buffer(4, NULL), 1), 1, 1, &gate, event));
  for (int i = 0; i < 3; i++) OK(clSetEventCallback(*event, statuses[i], notice, &notices[i]));
  EQUAL(notices[2].calls, 0);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));
  for (int i = 3; i < 6; i++) OK(clSetEventCallback(*event, statuses[i % 3], notice, &notices[i]));
  for (int i = 0; i < 6; i++) await_count(&notices[i].calls, 1);
  for (int i = 0; i < 6; i++) {
    EQUAL(notices[i].calls, 1);
    EQUAL(notices[i].status, statuses[i % 3]);
  }
}

TEST(commands_progress_with_no_flush_and_no_wait) {
  static atomic_int done;
  size_t size = 3 * MIB;
  uint8_t *written = noise(size);
  uint8_t *read = zeros(size);
  cl_mem buffer = new_buffer(size, NULL);
  cl_event *event = event_slot();
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, size, written, NO_EVENTS));
  OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, size, read, 0, NULL, event));
  OK(clSetEventCallback(*event, CL_COMPLETE, count_event, &done));
  await_count(&done, 1);
  SAME(read, written, size);

  event = event_slot();
  OK(enqueue(queue, step_kernel(buffer, 1), 1, 0, NULL, event));
  while (status_of(*event) > CL_COMPLETE) usleep(500);
  EQUAL(status_of(*event), CL_COMPLETE);
}

typedef struct {
  cl_command_queue on;
  cl_kernel kernel;
  cl_event finished;
  int left;
} Relay;

static void CL_CALLBACK launch_next(cl_event previous, cl_int status, void *data) {
  Relay *relay = data;
  EQUAL(status, CL_COMPLETE);
  if (previous) OK(clReleaseEvent(previous));
  if (relay->left-- == 0) {
    OK(clSetUserEventStatus(relay->finished, CL_COMPLETE));
    return;
  }
  cl_event event;
  OK(enqueue(relay->on, relay->kernel, 1, 0, NULL, &event));
  OK(clFlush(relay->on));
  OK(clSetEventCallback(event, CL_COMPLETE, launch_next, relay));
}

TEST(callbacks_enqueue_commands_and_set_user_events) {
  cl_mem buffer = new_buffer(4, NULL);
  Relay relay = {new_queue(0), step_kernel(buffer, 1), new_user_event(), 10};
  launch_next(NULL, CL_COMPLETE, &relay);
  OK(clWaitForEvents(1, &relay.finished));
  EQUAL(first_word(buffer), (59049 - 1) / 2);
}

static void CL_CALLBACK read_and_block(cl_event event, cl_int status, void *data) {
  (void)event, (void)status;
  Notice *result = ((void **)data)[1];
  cl_int word;
  OK(clEnqueueReadBuffer(queue, ((void **)data)[0], CL_TRUE, 0, 4, &word, NO_EVENTS));
  result->status = word;
  result->calls++;
}

// The specification leaves this undefined, but programs do it.
POOL_TEST(a_callback_may_block) {
  static Notice result;
  void *data[] = {new_buffer(4, NULL), &result};
  cl_event *event = event_slot();
  OK(enqueue(queue, step_kernel(data[0], 8), 1, 0, NULL, event));
  OK(clSetEventCallback(*event, CL_COMPLETE, read_and_block, data));
  await_count(&result.calls, 1);
  EQUAL(result.status, 8);
}

TEST(profiling_times_are_ordered_on_one_timeline) {
  cl_command_queue timed = new_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_mem buffer = new_buffer(2 * MIB, NULL);
  uint8_t *host = zeros(2 * MIB);
  cl_event gate = new_user_event();
  cl_event *events[6];
  for (size_t i = 0; i < COUNT(events); i++) events[i] = event_slot();
  OK(clEnqueueWriteBuffer(timed, buffer, CL_FALSE, 0, 2 * MIB, host, 1, &gate, events[0]));
  OK(enqueue(timed, step_kernel(buffer, 1), 50000, 0, NULL, events[1]));
  OK(clEnqueueFillBuffer(timed, buffer, "x", 1, 0, MIB, 0, NULL, events[2]));
  OK(clEnqueueMarkerWithWaitList(timed, 0, NULL, events[3]));
  OK(clEnqueueCopyBuffer(timed, buffer, buffer, 0, MIB, MIB, 0, NULL, events[4]));
  OK(clEnqueueReadBuffer(timed, buffer, CL_FALSE, 0, 16, host, 0, NULL, events[5]));
  cl_ulong unknown;
  EQUAL(clGetEventProfilingInfo(*events[0], CL_PROFILING_COMMAND_END, 8, &unknown, NULL),
        CL_PROFILING_INFO_NOT_AVAILABLE);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(timed));

  cl_ulong previous_end = 1;
  for (size_t i = 0; i < COUNT(events); i++) {
    cl_ulong times[4];
    for (cl_uint t = 0; t < 4; t++) {
      times[t] =
          INFO(cl_ulong, clGetEventProfilingInfo, *events[i], CL_PROFILING_COMMAND_QUEUED + t);
    }
    CHECK(0 < times[0] && times[0] <= times[1] && times[1] <= times[2] && times[2] <= times[3]);
    CHECK(times[2] >= previous_end);
    CHECK(i != 1 || times[3] > times[2]);
    previous_end = times[3];
  }
}

static void queue_many(cl_event gate) {
  enum { ROUNDS = 10000 };
  cl_mem buffer = new_buffer(4, NULL);
  cl_kernel kernel = step_kernel(buffer, 1);
  cl_uint *written = (cl_uint *)noise(4 * ROUNDS);
  cl_uint *read = (cl_uint *)zeros(4 * ROUNDS);
  if (gate) OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
  for (size_t i = 0; i < ROUNDS; i++) {
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &written[i], NO_EVENTS));
    OK(enqueue(queue, kernel, 1, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, &read[i], NO_EVENTS));
  }
  if (gate) OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));
  for (size_t i = 0; i < ROUNDS; i++) EQUAL(read[i], written[i] * 3 + 1);
}

TEST(thirty_thousand_commands_stream) { queue_many(NULL); }

TEST(thirty_thousand_commands_wait_behind_a_user_event) { queue_many(new_user_event()); }

POOL_TEST(a_command_that_is_cancelled_twice_over_leaves_its_buffer_alone) {
  cl_mem buffer = new_buffer(4, &(cl_uint){5});
  cl_event waits[2] = {new_user_event()};
  OK(enqueue(queue, step_kernel(buffer, 1), 1, 1, waits, &waits[1]));
  OK(enqueue(queue, step_kernel(buffer, 2), 1, 2, waits, NULL));
  OK(clSetUserEventStatus(waits[0], -1));
  OK(clFinish(queue));
  CHECK(status_of(OWN(waits[1])) < 0);
  EQUAL(first_word(buffer), 5);
}
