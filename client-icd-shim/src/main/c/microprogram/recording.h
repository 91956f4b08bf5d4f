/* A command buffer: a micro-program without names or branches, whose steps are ordinary commands
 * that are never submitted. A worker gets them once, and then runs them for one small order. */
#ifndef CLPOOL_MICROPROGRAM_RECORDING_H
#define CLPOOL_MICROPROGRAM_RECORDING_H

#include "objects/kernel_pointers.h"
#include "ops/submit.h"

/* cl_khr_command_buffer's numbers. The headers have them only in some versions. */
enum {
  INVALID_COMMAND_BUFFER = -1138,
  INVALID_SYNC_POINT_WAIT_LIST = -1139,
  COMMAND_COMMAND_BUFFER = 0x12A8,
};

enum { RECORDING_MOST_STEPS = 1 << 16 };

typedef struct {
  object base;
  recorder takes;
  /* Both retained: the program's, and the one on which each step is enqueued to be recorded. */
  cl_command_queue queue;
  cl_command_queue intake;
  cl_properties properties[3];
  size_t property_count;
  bool is_simultaneous;
  bool is_finalized;
  /* Steps run in the order in which they were recorded, which honours every sync point. */
  cl_uint sync_point_count;
  list steps;
  size_t step_count;
  /* Once finalized: what the steps do to memory, with little said twice. */
  const memory_access **accesses;
  size_t access_count;
  /* The kinds of which some launch may reach every allocation, also one that is made later. */
  indirect_kinds indirect;
  size_t unfinished_replays;
} recording;

extern const object_kind recording_kind;

/* Unpublished. NULL if memory ran out. */
recording *recording_new(cl_command_queue queue);

cl_int recording_finalize(recording *self);

/* The queue is one of the intake's device. Lets go of the lock. */
cl_int recording_enqueue(recording *self, const enqueuing *call);

#endif
