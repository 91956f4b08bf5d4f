// User events, and waits that spin.
#include <pthread.h>
#include <sched.h>

#include "card.h"

static atomic_uint open_user_events;
static cl_event last_launch;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool has_open_user_events(void) { return open_user_events != 0; }

static cl_event create_user_event(cl_context context, cl_int *status) {
  cl_event event = pocl.clCreateUserEvent(context, status);
  if (event) open_user_events++;
  return event;
}

static cl_int set_user_event(cl_event event, cl_int state) {
  cl_int status = pocl.clSetUserEventStatus(event, state);
  if (status == CL_SUCCESS) open_user_events--;
  return status;
}

static bool has_ended(cl_event event) {
  cl_int state = CL_COMPLETE;
  pocl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
  return state <= CL_COMPLETE;
}

static cl_command_queue queue_of(cl_event event) {
  cl_command_queue queue = NULL;
  pocl.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, NULL);
  return queue;
}

void note_launch(cl_event launch) {
  cl_event dropped = launch;
  if (settings.spins && settings.logs) {
    pthread_mutex_lock(&lock);
    dropped = last_launch;
    last_launch = launch;
    pthread_mutex_unlock(&lock);
  }
  if (dropped) pocl.clReleaseEvent(dropped);
}

void note_wait(void) {
  pthread_mutex_lock(&lock);
  if (last_launch && !has_ended(last_launch)) {
    report(card_of_queue(queue_of(last_launch)), "a wait spins while a kernel runs");
  }
  pthread_mutex_unlock(&lock);
}

static void spin(cl_event event) {
  cl_command_queue queue = queue_of(event);
  if (!queue || has_ended(event)) return;
  note_wait();
  pocl.clFlush(queue);
  while (!has_ended(event)) sched_yield();
}

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
  for (cl_uint i = 0; events && i < count; i++) spin(events[i]);
  return pocl.clWaitForEvents(count, events);
}

static cl_int finish(cl_command_queue queue) {
  cl_event marker = NULL;
  if (pocl.clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker) == CL_SUCCESS) {
    spin(marker);
    pocl.clReleaseEvent(marker);
  }
  return pocl.clFinish(queue);
}

void patch_waits(cl_icd_dispatch *table) {
  table->clCreateUserEvent = create_user_event;
  table->clSetUserEventStatus = set_user_event;
  if (settings.spins) {
    table->clWaitForEvents = wait_for_events;
    table->clFinish = finish;
  }
}
