/* A command and its event are one object. The shim also makes commands of its own, which have no
 * queue, to move bytes between devices. */
#ifndef CLPOOL_CORE_COMMAND_H
#define CLPOOL_CORE_COMMAND_H

#include "core/lane.h"
#include "core/memory.h"
#include "session/transfer.h"

typedef struct _cl_event command;

typedef enum {
  /* The program ends it. */
  WORK_USER,
  WORK_MARKER,
  WORK_LAUNCH,
  WORK_WRITE,
  WORK_READ,
  WORK_COPY,
  WORK_FILL,
  WORK_MICROPROGRAM,
  /* Brings `target` from the same region on `source_seat`, which has another worker. */
  WORK_PULL,
  /* Does nothing, here in the shim, once what it needs is complete. */
  WORK_JOIN,
} work_kind;

typedef enum {
  /* For what the program made it depend on. */
  STAGE_WAITING,
  /* Its place in the order of its memory's changes is fixed; it waits for its bytes. */
  STAGE_PLANNED,
  STAGE_BACKLOG,
  STAGE_SENT,
  /* Its outcome is known; it completes after all that it depends on. */
  STAGE_ENDED,
  STAGE_COMPLETE,
} stage;

typedef enum {
  ACCESS_READ,
  /* Reads, and may write any of it. */
  ACCESS_UPDATE,
  ACCESS_OVERWRITE,
  /* Writes a part, and keeps the rest. */
  ACCESS_PATCH,
  /* Brings valid bytes from another holder. */
  ACCESS_ARRIVE,
} access_kind;

typedef struct {
  command *owner;
  /* Retained. The range is its root's. */
  cl_mem memory;
  range bytes;
  access_kind kind;
  /* Where it writes, from when that is planned until its outcome is recorded. */
  replica *target;
  list in_replica;
} memory_access;

/* A kernel's argument. Which fields count follows from the parameter's kind. */
typedef struct {
  bool is_set;
  /* A cl_mem or cl_sampler, or NULL. A launch retains it. A kernel does not, and keeps its serial.
   */
  object *object;
  uint64_t serial;
  /* Of the value, or of the local memory. */
  size_t size;
  uint8_t *value;
} argument;

/* An NDRange. Unused dimensions have sizes of 1, and a local size that is left open is zero. */
typedef struct {
  cl_uint dimensions;
  size_t global_size[3];
  size_t global_offset[3];
  size_t local_size[3];
} work_range;

typedef struct {
  struct executable *executable;
  uint32_t kernel;
  work_range range;
  size_t argument_count;
  argument arguments[];
} launch;

/* Lets a layer above do a command's work in its own way. */
typedef struct command_hook {
  /* Called whenever nothing holds the command back, before coherence plans it. False hands it back
   * for good. True means that it waits for new edges, or that scheduler_end was called. */
  bool (*on_ready)(struct command_hook *self);
  /* Called once, when the command is complete or is dropped. */
  void (*on_release)(struct command_hook *self);
} command_hook;

struct _cl_event {
  object base;
  cl_context context;
  cl_command_queue queue;
  cl_command_type type;
  /* What the program sees. */
  cl_int status;
  list callbacks;
  bool is_profiled;
  int64_t queued_ns;
  int64_t submit_ns;
  int64_t start_ns;
  int64_t end_ns;
  /* When the last thing that it depends on ended. */
  int64_t earliest_ns;

  list in_queue;
  uint64_t position;
  /* It comes after every earlier command of an out-of-order queue. */
  bool follows_all;

  /* The scheduler's. */
  stage stage;
  lane *lane;
  uint64_t id;
  bool is_reported;
  size_t inline_bytes;
  list dependencies;
  list dependents;
  size_t blockers;
  list in_ready;
  list in_lane;
  cl_int failure;
  /* The failure began on a worker or a link, and not with the program itself. */
  bool is_fault;
  /* It may have changed memory. Only then does a failure lose what it was to write. */
  bool has_started;
  /* Its outcome is in its memory's record. */
  bool is_recorded;
  /* What must be back in host arrays before it is complete; see host_array.h. */
  list debts;
  /* Why a micro-program failed, or NULL. Freed with the event. */
  char *fault;

  work_kind work;
  command_hook *hook;
  region source;
  region target;
  transfer transfer;
  /* A read that serves a map, and is not needed if the host has the bytes. */
  bool fills_map;
  seat *source_seat;
  /* Freed on completion: the memory through which a pull is relayed. */
  uint8_t *relay;
  /* A `launch`, or a fill's pattern. */
  void *extra;
  size_t extra_size;

  size_t access_count;
  memory_access accesses[];
};

extern const object_kind event_kind;

/* With one reference, the caller's. NULL if memory ran out, or if `on` is NULL for anything but a
 * user event. */
command *command_new(cl_context context, lane *on, work_kind work, size_t most_accesses,
                     size_t extra_bytes);

void command_add_access(command *self, cl_mem memory, range bytes, access_kind kind);

/* Each also adds the access, which keeps the handle that the program named alive. */
void command_set_source(command *self, cl_mem handle, region source);
void command_set_target(command *self, cl_mem handle, region target);

/* Moves the status on, and makes due the callbacks that waited for it. */
void command_set_status(command *self, cl_int status);

/* Lets go of all that only an unfinished command needs. */
void command_release_resources(command *self);

/* Until it is complete. Lets go of the lock. */
void command_wait(command *self);

#endif
