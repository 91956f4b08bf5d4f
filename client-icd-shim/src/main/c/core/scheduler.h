/* Decides when a command is ready. One goes out when all that it depends on is complete, or was
 * sent to the same worker; user events and waits across nodes are then one mechanism. Commands
 * complete in the order of their dependencies, each exactly once. */
#ifndef CLPOOL_CORE_SCHEDULER_H
#define CLPOOL_CORE_SCHEDULER_H

#include "core/command.h"

typedef enum {
  EDGE_ORDERS,
  /* Also passes on a failure. */
  EDGE_NEEDS,
} edge_kind;

/* `to` depends on `from`, which is not complete. */
typedef struct {
  command *from;
  command *to;
  edge_kind kind;
  /* It keeps `to` from going out; and it does so until `from` is complete, wherever that runs. */
  bool blocks;
  bool is_strict;
  /* The program asked for it, and can see whether it is kept. The others only order bytes. */
  bool is_program;
  list in_dependents;
  list in_dependencies;
} edge;

extern const session_listener scheduler_listener;

/* `to` is not yet sent. `from` may be in any stage. */
void scheduler_add_edge(command *from, command *to, edge_kind kind);
void scheduler_add_program_edge(command *from, command *to, edge_kind kind);

/* Holds the command back until all that it now depends on is complete. False if that is so. */
bool scheduler_await_all(command *waiting);

/* For a command that is not at a worker. If it has not started, it never will. */
void scheduler_fail(command *failed, cl_int status, const char *reason);

/* Ends a command that is not yet sent, at the program's wish. */
void scheduler_withdraw(command *withdrawn, cl_int status);

/* Takes a reference until the command is complete. Its edges are added first. */
void scheduler_start(command *started);

/* For a hook that has done the command's work. */
void scheduler_end(command *done);

void scheduler_end_user_event(command *event, cl_int status);

/* Takes every command as far as it can go. Call it after the functions above. */
void scheduler_run(void);

#endif
