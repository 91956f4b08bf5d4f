// The shim as a guest in a process: threads, signals, exit, fork, and a worker that crashes.
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "behaviour/harness.h"

enum { THREADS = 8 };

typedef struct {
  cl_command_queue on;
  cl_kernel kernel;
  size_t size;
  pthread_t thread;
} Lane;

static void *work(void *data) {
  Lane *lane = data;
  cl_uint *words = calloc(lane->size, 1);
  for (cl_uint round = 0; round < 60; round++) {
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, lane->size, NULL);
    SET_ARG(lane->kernel, 0, cl_mem, buffer);
    words[0] = round;
    cl_event read;
    OK(clEnqueueWriteBuffer(lane->on, buffer, round % 2, 0, lane->size, words, NO_EVENTS));
    OK(enqueue(lane->on, lane->kernel, 1, NO_EVENTS));
    OK(clEnqueueReadBuffer(lane->on, buffer, round % 3 == 0, 0, lane->size, words, 0, NULL, &read));
    OK(clReleaseMemObject(buffer));
    OK(round % 3 == 1 ? clFinish(lane->on) : clWaitForEvents(1, &read));
    EQUAL(words[0], round * 3 + 1);
    OK(clReleaseEvent(read));
  }
  free(words);
  return NULL;
}

TEST(threads_work_on_shared_and_own_queues) {
  Lane lanes[THREADS];
  cl_mem unused = new_buffer(4, NULL);
  for (size_t i = 0; i < THREADS; i++) {
    lanes[i] = (Lane){.on = i % 2 ? queue : new_queue(0),
                      .kernel = step_kernel(unused, 1),
                      .size = i < 5 ? 64 : 300 * KIB};
  }
  for (size_t i = 0; i < THREADS; i++) OK(pthread_create(&lanes[i].thread, NULL, work, &lanes[i]));
  for (size_t i = 0; i < THREADS; i++) OK(pthread_join(lanes[i].thread, NULL));
}

static void *open_gate(void *gate) {
  // Either order is right. The pause makes it likely that the other thread already waits.
  usleep(20000);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  return NULL;
}

TEST(one_thread_frees_a_call_that_blocks_another) {
  cl_mem buffer = new_buffer(4, NULL);
  cl_event gate = new_user_event();
  OK(enqueue(queue, step_kernel(buffer, 4), 1, 1, &gate, NULL));
  pthread_t thread;
  OK(pthread_create(&thread, NULL, open_gate, gate));
  EQUAL(first_word(buffer), 4);
  OK(pthread_join(thread, NULL));
}

static void do_nothing(int signal_number) { (void)signal_number; }

TEST(signals_do_not_break_transfers) {
  struct sigaction action = {.sa_handler = do_nothing};
  struct sigevent notification = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
  timer_t timer;
  size_t size = 16 * MIB;
  uint8_t *bytes = noise(size);
  cl_mem buffer = new_buffer(size, NULL);
  OK(sigaction(SIGURG, &action, NULL));
  OK(timer_create(CLOCK_MONOTONIC, &notification, &timer));
  OK(timer_settime(timer, 0, &(struct itimerspec){{0, 300000}, {0, 300000}}, NULL));
  OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, bytes, NO_EVENTS));
  uint8_t *read = contents(buffer);
  OK(timer_delete(timer));
  SAME(read, bytes, size);
}

static cl_mem last_buffer;
static cl_kernel last_kernel;

static void work_at_exit(void) {
  static atomic_int calls;
  cl_event *event = event_slot();
  OK(enqueue(queue, last_kernel, 1, 0, NULL, event));
  OK(clSetEventCallback(*event, CL_COMPLETE, count_event, &calls));
  EQUAL(first_word(last_buffer), 8);
  await_count(&calls, 1);
  release_owned();
  write_text("worked-at-exit", "");
}

CHILD(exit_with_work_left) {
  last_buffer = new_buffer(4, NULL);
  last_kernel = step_kernel(last_buffer, 2);
  OK(enqueue(queue, last_kernel, 1, NO_EVENTS));
  EQUAL(first_word(last_buffer), 2);
  cl_event never = MAKE(clCreateUserEvent, context);
  OK(clEnqueueMarkerWithWaitList(new_queue(0), 1, &never, NULL));
  OK(atexit(work_at_exit));
}

TEST(calls_work_from_atexit_and_a_blocked_queue_does_not_hold_the_exit) {
  EQUAL(run_child("exit_with_work_left"), 0);
  EQUAL(access("worked-at-exit", F_OK), 0);
}

POOL_TEST(a_forked_child_gets_errors_and_leaves_its_parent_alone) {
  cl_mem buffer = new_buffer(4, NULL);
  cl_kernel kernel = step_kernel(buffer, 1);
  cl_event *event = event_slot();
  OK(enqueue(queue, kernel, 1, 0, NULL, event));
  pid_t child = fork();
  if (child == 0) {
    on_failure = NULL;
    alarm(60);
    cl_uint word;
    CHECK(enqueue(queue, kernel, 1, NO_EVENTS) < 0);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS) < 0);
    CHECK(clFinish(queue) < 0);
    clReleaseMemObject(buffer);
    _exit(0);
  }
  int status;
  EQUAL(waitpid(child, &status, 0), child);
  EQUAL(status, 0);
  OK(enqueue(queue, kernel, 1, NO_EVENTS));
  EQUAL(first_word(buffer), 4);
}

CHILD(crash_a_kernel) {
  static atomic_int calls;
  cl_mem buffer = new_buffer(4, NULL);
  cl_kernel wild = stock_kernel("store_at");
  SET_ARG(wild, 0, cl_ulong, 8);
  cl_event *crash = event_slot();
  cl_event *after = event_slot();
  cl_event gate = new_user_event();
  OK(enqueue(queue, wild, 1, 1, &gate, crash));
  OK(enqueue(queue, step_kernel(buffer, 1), 1, 0, NULL, after));
  OK(clSetEventCallback(*after, CL_COMPLETE, count_event, &calls));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));

  EQUAL(clWaitForEvents(1, after), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  CHECK(status_of(*crash) < 0 && status_of(*after) < 0);
  await_count(&calls, 1);
  // The zero that the buffer began with is stale now, though the shim may still hold it.
  cl_uint word;
  cl_int status;
  CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS) < 0);
  clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS, &status);
  CHECK(status < 0);
  release_owned();
  EQUAL(calls, 1);
}

CRASH_TEST(a_crashing_kernel_gives_errors_and_harms_no_other_process) {
  cl_mem buffer = new_buffer(4, NULL);
  OK(enqueue(queue, step_kernel(buffer, 3), 1, NO_EVENTS));
  EQUAL(run_child("crash_a_kernel"), 0);
  EQUAL(first_word(buffer), 3);
}

POOL_TEST(no_signal_handler_is_installed) {
  // The sanitizers handle the faults, and this program has handlers for SIGALRM and SIGURG.
  const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGCHLD, SIGUSR1, SIGUSR2, SIGIO};
  EQUAL(first_word(new_buffer(4, NULL)), 0);
  for (size_t i = 0; i < COUNT(signals); i++) {
    struct sigaction action;
    OK(sigaction(signals[i], NULL, &action));
    CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
  }
}
