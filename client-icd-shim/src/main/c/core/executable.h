/* A program as one worker built, compiled, linked or loaded it. It never changes, so launches that
 * are under way outlive a new build. */
#ifndef CLPOOL_CORE_EXECUTABLE_H
#define CLPOOL_CORE_EXECUTABLE_H

#include "core/context.h"

enum { REMEMBERED_SHAPES = 4 };

typedef struct {
  size_t local_size[3];
  bool is_uniform;
} group_shape;

/* What launches of one kernel are checked against. */
typedef struct {
  Clpool__KernelInfo *info;
  size_t max_group_size;
  size_t required_size[3];
  cl_ulong local_memory_size;
  /* Doubtful shapes that the driver took. */
  group_shape accepted[REMEMBERED_SHAPES];
  size_t accepted_count;
} kernel_facts;

typedef struct executable {
  object base;
  session *session;
  uint64_t id;
  Clpool__ToShim *answer;
  const Clpool__Built *built;
  /* Fetched when first asked for. */
  Clpool__ToShim *binary;
  /* On a fused device: what splitting its launches takes. */
  struct recipe *recipe;
  kernel_facts kernels[];
} executable;

/* Takes the answer of a Build that succeeded. NULL if memory ran out or it makes no sense. */
executable *executable_create(request *answered, uint64_t id);

/* The kernel's index, or -1. */
long executable_find_kernel(const executable *self, const char *name, size_t length);

/* Lets go of the lock. The bytes are the executable's. */
cl_int executable_binary(executable *self, ProtobufCBinaryData *binary);

#endif
