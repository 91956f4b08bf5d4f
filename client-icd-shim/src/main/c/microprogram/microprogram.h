/* A micro-program as it was recorded. Only runs of it reach a worker. */
#ifndef CLPOOL_MICROPROGRAM_MICROPROGRAM_H
#define CLPOOL_MICROPROGRAM_MICROPROGRAM_H

#include "objects/kernel.h"
/* After the OpenCL headers have their settings. */
#include <CL/cl_clpool_microprogram.h>

/* microprogram.proto's limit, and where a launch's operands lie. */
enum { MICRO_MOST_ITEMS = 1 << 16, MICRO_GLOBAL = 3, MICRO_LOCAL = 6, MICRO_ARGUMENTS = 9 };

typedef struct _cl_microprogram_clpool microprogram;
typedef cl_micro_name_clpool micro_id;

typedef enum { NAME_REGISTER, NAME_BUFFER, NAME_LABEL } name_kind;

typedef struct {
  name_kind kind;
  cl_uint type;
  uint64_t bits;
  /* Retained, or NULL. */
  cl_mem buffer;
  /* Once finalized: names that swaps connect share a group, and its first has their writes. */
  micro_id group;
  bool is_written;
  bool is_written_by_kernel;
  bool is_placed;
  uint32_t position;
} micro_name;

typedef struct {
  /* Owns its operands and path. */
  micro_instruction does;
  micro_id label;
  /* A launch's retained kernel, and the arguments that no operand stands for, also retained. */
  cl_kernel kernel;
  argument *fixed;
} micro_step;

struct _cl_microprogram_clpool {
  object base;
  cl_context context;
  micro_name *names;
  uint32_t name_count;
  micro_step *steps;
  uint32_t step_count;
  bool is_finalized;
  /* The first mistake. Nothing is recorded after it. */
  cl_int status;
  char refusal[256];
};

extern const object_kind microprogram_kind;

/* NULL for none, and for a number that is no name. */
static inline micro_name *microprogram_name(const microprogram *self, micro_id id) {
  return id >= 1 && id <= self->name_count ? &self->names[id - 1] : NULL;
}

static inline size_t micro_type_size(cl_uint type) {
  bool is_short =
      type == CL_MICRO_INT_CLPOOL || type == CL_MICRO_UINT_CLPOOL || type == CL_MICRO_FLOAT_CLPOOL;
  return is_short ? 4 : 8;
}

/* Keeps the first mistake, of a step (from 1) or of none. Returns false. */
bool microprogram_refuse(microprogram *self, uint32_t step, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Checks that a handle is a buffer that the micro-program can use. */
bool microprogram_takes_buffer(const microprogram *self, cl_mem buffer);

/* Zero or NULL after a mistake. */
micro_id microprogram_add_name(microprogram *self, micro_name added);
micro_step *microprogram_add_step(microprogram *self, micro_kind kind, uint32_t detail,
                                  const micro_id *operands, size_t count);

/* Gives a new launch step its kernel, and the arguments that are set now. */
void microprogram_capture_kernel(microprogram *self, micro_step *step, cl_kernel kernel);

/* Checks every step, resolves labels, and finds which buffers a run may write. */
void microprogram_check(microprogram *self);

#endif
