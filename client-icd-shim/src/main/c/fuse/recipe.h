/* What is kept of a program that was built from source for a fused device, and the further programs
 * that splitting its launches takes. */
#ifndef CLPOOL_FUSE_RECIPE_H
#define CLPOOL_FUSE_RECIPE_H

#include "core/command.h"
#include "core/program.h"
#include "fuse/policy.h"
#include "fuse/traits.h"

enum { MOST_VARIANTS = 8 };

/* The program again, with work-item functions that answer for a whole range in one dimension. */
typedef struct {
  size_t dimension;
  size_t global_size;
  /* In the other dimensions, zero where the driver is asked. */
  size_t global_offset[3];
  /* One for each seat of the context; NULL where it is not built. */
  executable **built;
} variant;

/* Shared by the executables of one build. */
typedef struct recipe {
  object base;
  traits traits;
  bool is_from_source;
  /* NULL unless further programs may be built from them. */
  char *source;
  char *options;
  cl_uint seat_count;
  variant variants[MOST_VARIANTS];
  size_t variant_count;
  /* What is known of each kernel that was launched. */
  history *histories;
} recipe;

/* `whole` is NULL for a program that was not built from source. NULL if memory ran out. */
recipe *recipe_new(cl_context context, const bundle *whole);

/* NULL if memory ran out. */
history *recipe_history(recipe *self, cl_device_id face, const Clpool__KernelInfo *kernel,
                        cl_uint seat_count);

/* Why all the program's launches must go to one member, or NULL. */
const char *recipe_binding(const executable *built, cl_device_id device);

/* The size of the struct that a parameter may point to, 1 if it points to none, or 0 if the
 * compiler has not told. */
size_t recipe_struct_size(const recipe *self, const history *kernel, const Clpool__KernelInfo *info,
                          size_t parameter);

/* NULL if it is not built. */
const variant *recipe_find_variant(const recipe *self, const work_range *range, size_t dimension);

/* These build for each member of the fused device, unless that is done, and let go of the lock. */
void recipe_build_variant(recipe *self, cl_context context, cl_device_id face,
                          const work_range *range, size_t dimension);
void recipe_build_sizes(recipe *self, cl_context context, history *kernel,
                        const Clpool__KernelInfo *info);
void fuse_build_tools(cl_context context, cl_device_id face);

#endif
