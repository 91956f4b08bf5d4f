/* A command, and what it depends on. What a command does is up to its kind. Programs enqueue some,
 * and the shim makes others of its own, which have no queue, mostly to move bytes. */
#ifndef CLPOOL_GRAPH_COMMAND_H
#define CLPOOL_GRAPH_COMMAND_H

#include "graph/fault.h"
#include "graph/lane.h"
#include "residency/record.h"
#include "util/trace.h"

typedef struct command command;

typedef struct {
  const char *name;
  /* Called whenever nothing holds the command back, until it is planned or has ended or failed.
   * Else it adds edges, and waits for them. */
  void (*plan)(command *self);
  /* Gives its order to the backend; or changes its kind, to be dispatched again. False if memory
   * ran out. NULL for a command that ends here in the shim. */
  bool (*send)(command *self);
  /* The rest may be NULL. Hears how its order ended. True has it dispatched again. */
  bool (*retries)(command *self, const outcome *how);
  /* Tells a trace more than its name. */
  void (*describe)(const command *self, trace_span *span);
  /* Called once, when the command is complete or is dropped. */
  void (*release)(command *self);
  /* Its order names no host memory, so it may be a step of a recording. */
  bool can_repeat;
  /* If a worker hands it back, it can be sent to another once its bytes are there. */
  bool can_come_back;
} command_kind;

typedef enum {
  /* For what it depends on, or for its device. */
  STAGE_WAITING,
  /* Its site, and its place among its memory's changes, are fixed. It waits for its bytes. */
  STAGE_PLANNED,
  STAGE_SENT,
  /* Its outcome is known; it goes on after all that it depends on. */
  STAGE_ENDED,
  /* Its outcome is in its memory's record. */
  STAGE_RECORDED,
  STAGE_COMPLETE,
} stage;

typedef struct {
  int64_t queued_ns;
  int64_t submit_ns;
  int64_t start_ns;
  int64_t end_ns;
  /* When the last thing that it depends on ended. */
  int64_t earliest_ns;
} command_times;

/* A kind's own struct starts with this. */
struct command {
  object base;
  const command_kind *kind;
  cl_context context;
  /* All retained. It has a site from when it is planned until it is recorded. */
  lane *lane;
  site *site;
  order order;
  command_times times;

  stage stage;
  cl_int failure;
  /* The failure began on a worker or a link, and not with the program itself. */
  bool is_fault;
  fault *cause;
  /* It may have changed memory. Only then does a failure lose what it was to write. */
  bool has_started;
  /* It does so even if it never started, as the program or a part of it has gone ahead. */
  bool is_irrevocable;
  /* The call that enqueued it waits for it. */
  bool is_blocking;
  /* The program knows nothing of it, or takes it for complete. */
  bool is_unseen;

  list dependencies;
  list dependents;
  size_t blockers;
  /* Its dependents wait for its completion, even on its own worker. */
  bool holds_dependents;
  /* Called once it is recorded. It may add edges, which delay what the program sees of its end. */
  void (*epilogue)(command *self);
  /* In the scheduler's ready list, at the gate, or in its lane's backlog. */
  list in_line;
  /* See handback.h. It is recalled from when its worker is asked for it until it is sent again. */
  list in_away;
  bool is_recalled;
  void (*plan_again)(command *self);

  /* What the program has of it, or NULL. Both are retained while it is under way. */
  cl_event event;
  cl_command_queue queue;
  list in_queue;
  uint64_t position;

  size_t access_count;
  memory_access *accesses;
};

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

/* A zeroed struct of `size` bytes, with one reference. NULL if memory ran out, or if `on` is NULL
 * and the kind sends. */
void *command_new(const command_kind *kind, size_t size, cl_context context, lane *on,
                  size_t most_accesses);

void command_add_access(command *self, cl_mem memory, range bytes, access_kind kind);
void command_add_write(command *self, cl_mem memory, const region *target);

/* If the program's memory there is an allocation, adds an access of no bytes, which keeps it. */
void command_keep_host(command *self, const void *pointer);

/* Lets go of all that only an unfinished command needs. */
void command_release_resources(command *self);

/* ---- Edges. `to` is not yet sent, or is only to complete later. `from` may be in any stage. */

void command_add_edge(command *from, command *to, edge_kind kind);
void command_add_program_edge(command *from, command *to, edge_kind kind);

/* Holds the command back until all that it now depends on is complete. False if that is so. */
bool command_await_all(command *waiting);

/* Whether an edge blocks may change when one of its ends is planned or sent. */
void edge_review(edge *self);

/* Passes on the outcome of `from` and removes the edge; or only removes it. */
void edge_pass_on(edge *self);
void edge_remove(edge *self);

/* ---- Progress. After these, scheduler_run takes the command further. */

/* Takes a reference until the command is complete. */
void command_start(command *self);

/* Fixes its site: its lane's, which has one. */
void command_set_planned(command *self);

/* For a command that is not at a worker. If it has not started, it never will. */
void command_fail(command *self, cl_int status, const char *reason);
void command_fail_for_memory(command *self);
void command_set_failure(command *self, cl_int status, bool is_fault);

void command_end(command *self);

/* Puts it on the list of commands that may be able to go on; and takes the first from there. */
void command_reconsider(command *self);
command *command_take_ready(void);

#endif
