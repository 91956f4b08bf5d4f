/* An event only reports on a command: its status, its times, and callbacks when the status moves.
 */
#ifndef CLPOOL_GRAPH_EVENT_H
#define CLPOOL_GRAPH_EVENT_H

#include "graph/command.h"

struct _cl_event {
  object base;
  /* Retained. */
  command *command;
  cl_command_type type;
  cl_int status;
  list callbacks;
};

extern const object_kind event_kind;

/* Published. NULL if memory ran out. */
cl_event event_new(command *subject, cl_command_type type);

/* Moves the status on, and makes due the callbacks that waited for it. NULL is allowed. */
void event_set_status(cl_event self, cl_int status);

/* Completes it ahead of its command, on which it then reports no more. False if memory ran out. */
bool event_complete_early(cl_event self);

/* A user event's command has no lane, and is started only to end, with this status. */
cl_event event_new_for_user(cl_context context);
void event_end_for_user(cl_event self, cl_int status);

#endif
