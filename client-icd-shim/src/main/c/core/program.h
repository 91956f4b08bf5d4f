/* Programs, and their builds on each of their devices. */
#ifndef CLPOOL_CORE_PROGRAM_H
#define CLPOOL_CORE_PROGRAM_H

#include "core/executable.h"
#include "source/bundle.h"

/* Of a source or a binary: what fits in a frame, with room for the rest of its message. */
enum { PROGRAM_MOST_BYTES = FRAME_MAX_MESSAGE - (1 << 20) };

typedef struct {
  seat *seat;
  cl_build_status status;
  char *options;
  char *log;
  /* What the last step made, or NULL if it failed. */
  executable *made;
  /* As given to clCreateProgramWithBinary. */
  ProtobufCBinaryData binary;
} program_build;

struct _cl_program {
  object base;
  cl_context context;
  /* NULL unless it was made from source. */
  char *source;
  size_t source_size;
  /* While there are kernels, or a step is under way, no other step may start. */
  size_t kernel_count;
  bool is_building;
  /* The builds for the devices that the program sees come first, then other fused members'. */
  cl_uint device_count;
  cl_uint build_count;
  program_build builds[];
};

extern const object_kind program_kind;

/* Unpublished, for these devices of the context, or all of them. NULL if memory ran out. */
cl_program program_new(cl_context context, const cl_device_id *devices, cl_uint count);

/* NULL if the device is not one of the program's. */
program_build *program_build_for(cl_program self, cl_device_id device);

/* The executable, once it is built or linked and can give kernels; else NULL. */
executable *program_build_runnable(const program_build *self);

cl_program_binary_type program_build_binary_type(const program_build *self);

/* One step, on some devices at once. */
typedef struct {
  Clpool__Build__Step step;
  /* NULL is all of the program's devices. */
  const cl_device_id *devices;
  cl_uint device_count;
  const char *options;
  const embedded_header *headers;
  size_t header_count;
  const cl_program *inputs;
  cl_uint input_count;
} build_order;

/* Everything is checked. Lets go of the lock. Each build's status tells how it went. */
cl_int program_run_step(cl_program self, const build_order *order);

#endif
