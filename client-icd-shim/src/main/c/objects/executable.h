/* A program as it was built, compiled, linked or loaded for one device, with the recipe that makes
 * it again. It never changes, so launches that are under way outlive a new build. */
#ifndef CLPOOL_OBJECTS_EXECUTABLE_H
#define CLPOOL_OBJECTS_EXECUTABLE_H

#include "backend/backend.h"
#include "objects/device.h"

/* What one step was given, which its executables share. It owns the bytes and the options. */
typedef struct {
  object base;
  build_recipe build;
} recipe;

/* Empty. NULL if memory ran out. */
recipe *recipe_new(build_step step);

enum { REMEMBERED_SHAPES = 4 };

typedef struct {
  size_t local_size[3];
  bool is_uniform;
} group_shape;

/* What launches of one kernel are checked against. */
typedef struct {
  struct executable *of;
  uint32_t index;
  kernel_info *info;
  size_t max_group_size;
  size_t required_size[3];
  cl_ulong local_memory_size;
  /* Doubtful shapes that the driver took. */
  group_shape accepted[REMEMBERED_SHAPES];
  size_t accepted_count;
} kernel_facts;

typedef struct executable {
  object base;
  cl_device_id device;
  list in_device;
  recipe *recipe;
  /* These are NULL until it is first made. */
  build_facts *built;
  kernel_facts *kernels;
  /* Empty until the program asks for it. */
  blob binary;
  /* Its code may hold the time of its build. */
  bool is_unrepeatable;
  /* A kernel may have changed its variables, or seen that time. And that was lost with its worker.
   */
  bool has_state;
  bool has_lost_state;
  /* What is linked, or the loaded binary that is built. */
  size_t input_count;
  struct executable *inputs[];
} executable;

/* The caller fills in the inputs, retained. NULL if memory ran out. */
executable *executable_new(cl_device_id device, recipe *from, size_t input_count);

/* Takes over the facts of its first making. False if memory ran out. */
bool executable_learn(executable *self, build_facts *built);

/* Whether a later making gave the same kernels. */
bool executable_matches(const executable *self, const build_facts *built);

static inline bool executable_can_run(const executable *self) {
  return self->built && self->built->binary_type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE &&
         self->recipe->build.step != STEP_LOAD;
}

/* NULL if it has none of that name. */
kernel_facts *executable_find_kernel(const executable *self, const char *name, size_t length);

bool kernels_have_same_parameters(const kernel_info *a, const kernel_info *b);

#endif
