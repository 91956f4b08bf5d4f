#include "objects/callback.h"

#include <stdlib.h>

#include "util/lock.h"
#include "util/os.h"
#include "util/refusal.h"

static list background = LIST_OF(background);
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
/* Where due callbacks go. Anything but `background` only while the lock is held without a break. */
static list *due = &background;

/* Runs the first of a list. What its end makes due joins the same list. */
static void run_first(list *from) {
  callback *self = LIST_ITEM(list_pop(from), callback, node);
  call *current = lock_release();
  if (self->on_event) self->on_event(self->subject, self->status, self->user_data);
  if (self->on_memory_end) self->on_memory_end(self->subject, self->user_data);
  if (self->on_context_end) self->on_context_end(self->subject, self->user_data);
  lock_acquire(current);
  due = from;
  object_release(self->subject);
  due = &background;
  free(self);
}

/* Between callbacks it leaves these to the program's own threads. Others stay as they are: a
 * garbage collector that has once seen this thread stops it with a signal at any time. */
static void await_work(void) {
  static const int FROM_OUTSIDE[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGALRM,
                                     SIGCHLD, SIGTSTP, SIGIO,   SIGWINCH};
  sigset_t blocked;
  sigset_t previous;
  sigemptyset(&blocked);
  for (size_t i = 0; i < sizeof FROM_OUTSIDE / sizeof *FROM_OUTSIDE; i++) {
    sigaddset(&blocked, FROM_OUTSIDE[i]);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  while (list_is_empty(&background)) lock_wait(&has_work);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void *run_background(void *unused) {
  (void)unused;
  lock_acquire(NULL);
  /* A child that a callback forked ends this thread. */
  while (!object_all_are_forgotten()) {
    if (list_is_empty(&background)) {
      await_work();
    } else {
      run_first(&background);
    }
  }
  lock_release();
  return NULL;
}

cl_int callback_register(list *registered, callback wanted) {
  static bool started;
  if (!started) started = os_start_program_thread("clpool-callback", run_background, NULL);
  if (!started) return REFUSE(CL_OUT_OF_HOST_MEMORY, "this process is out of threads");
  callback *self = malloc(sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  *self = wanted;
  list_append(registered, &self->node);
  return CL_SUCCESS;
}

void callback_make_due(callback *self, void *subject) {
  self->subject = object_retain(subject);
  list_remove(&self->node);
  list_append(due, &self->node);
  if (due == &background) pthread_cond_signal(&has_work);
}

bool callback_announce_end(list *registered, void *subject) {
  bool any = !list_is_empty(registered);
  while (!list_is_empty(registered)) {
    callback_make_due(LIST_ITEM(registered->previous, callback, node), subject);
  }
  return any;
}

cl_int callback_release_for_program(void *handle, const object_kind *kind) {
  list mine = LIST_OF(mine);
  due = &mine;
  cl_int status = object_release_for_program(handle, kind);
  due = &background;
  while (!list_is_empty(&mine)) run_first(&mine);
  return status;
}
