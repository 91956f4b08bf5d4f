/* Programs, and their builds on each of their devices. */
#ifndef CLPOOL_OBJECTS_PROGRAM_H
#define CLPOOL_OBJECTS_PROGRAM_H

#include "objects/context.h"
#include "objects/executable.h"

typedef struct {
  cl_device_id device;
  cl_build_status status;
  char *options;
  char *log;
  /* What the last step made, or NULL if it failed. */
  executable *made;
  /* What clCreateProgramWithBinary made, or NULL. */
  executable *loaded;
  /* The devices that the steps since the last change of code were for. */
  device_list wanted_by;
} program_build;

struct _cl_program {
  object base;
  cl_context context;
  /* NULL unless it was made from source. */
  char *source;
  size_t source_size;
  /* Empty unless it was made from SPIR-V: as it was given, and with its constants as they are set.
   */
  blob il;
  uint32_t *specialized;
  /* While there are kernels, or a step is under way, no other step may start. */
  size_t kernel_count;
  bool is_building;
  /* The call that began that step has returned. */
  bool builds_in_background;
  /* Its devices as the program knows them. Sub-devices share the build of their whole device. */
  device_list named;
  /* The builds for the devices that the program sees come first, then those for hidden ones. */
  cl_uint build_count;
  program_build builds[];
};

extern const object_kind program_kind;

/* Unpublished, for these devices of the context, or all of them. NULL if memory ran out. */
cl_program program_new(cl_context context, const cl_device_id *devices, cl_uint count);

/* NULL if the device is not one of the program's, or a part of one. */
program_build *program_build_for(cl_program self, cl_device_id device);

/* The executable, once it is built or linked and can give kernels; else NULL. */
executable *program_build_runnable(const program_build *self);

/* The first of the program's executables that can give kernels, or NULL. */
executable *program_first_runnable(cl_program self);

cl_program_binary_type program_build_binary_type(const program_build *self);

#endif
