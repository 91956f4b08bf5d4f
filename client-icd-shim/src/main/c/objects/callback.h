/* The program's callbacks. They run without the lock, in order, on a thread of their own, so one
 * that calls OpenCL or blocks holds up no command. */
#ifndef CLPOOL_OBJECTS_CALLBACK_H
#define CLPOOL_OBJECTS_CALLBACK_H

#include "objects/object.h"
#include "util/list.h"

typedef struct {
  list node;
  /* Exactly one is set. */
  void(CL_CALLBACK *on_event)(cl_event, cl_int, void *);
  void(CL_CALLBACK *on_memory_end)(cl_mem, void *);
  void(CL_CALLBACK *on_context_end)(cl_context, void *);
  void *user_data;
  /* For an event: the status waited for, then the one to report. */
  cl_int status;
  /* Retained from when the callback is due until it has returned. */
  void *subject;
} callback;

/* Appends a copy to an object's list. */
cl_int callback_register(list *registered, callback wanted);

/* Takes it out of its object's list, and sees to it that it runs. */
void callback_make_due(callback *self, void *subject);

/* For `destroy`: makes an object's destructor callbacks due, newest first. If there were any, the
 * object lives until they have run. */
bool callback_announce_end(list *registered, void *subject);

/* clRelease*, with the destructor callbacks that it causes run before it returns, as local drivers
 * do. Lets go of the lock for them. */
cl_int callback_release_for_program(void *handle, const object_kind *kind);

#endif
