/* What fusing has learnt of one build of a program, and the further programs that splitting its
 * launches takes. */
#ifndef CLPOOL_FUSE_STUDY_H
#define CLPOOL_FUSE_STUDY_H

#include "fuse/policy.h"
#include "fuse/traits.h"
#include "objects/program.h"

enum { MOST_VARIANTS = 8 };

/* The program again, with work-item functions that answer for a whole range in one dimension. */
typedef struct {
  size_t dimension;
  size_t global_size;
  /* In the other dimensions, zero where the driver is asked. */
  size_t global_offset[3];
  /* One for each device of the context; NULL where it is not built. */
  executable **built;
} variant;

/* Attached to the recipe that the executables of one build share. */
typedef struct {
  attachment base;
  const build_recipe *of;
  traits traits;
  cl_uint device_count;
  variant variants[MOST_VARIANTS];
  size_t variant_count;
  /* What is known of each kernel that was launched. */
  history *histories;
} study;

/* It lasts as long as the executable. NULL if memory ran out. */
study *study_of(const executable *built);

/* NULL if memory ran out. */
history *study_history(study *self, cl_device_id shown, const kernel_info *kernel,
                       cl_uint device_count);

/* Why all the program's launches must go to one member, or NULL. */
const char *study_binding(const executable *built);

/* The size of the struct that a parameter may point to, 1 if it points to none, or 0 if the
 * compiler has not told. */
size_t study_struct_size(const study *self, const history *kernel, const kernel_info *info,
                         size_t parameter);

/* NULL if it is not built. */
const variant *study_find_variant(const study *self, const work_range *range, size_t dimension);

/* These build for each member of the fused device, unless that is done, and let go of the lock. */
void study_build_variant(study *self, cl_context context, cl_device_id shown,
                         const work_range *range, size_t dimension);
void study_build_sizes(study *self, cl_context context, history *kernel, const kernel_info *info);
void fuse_build_tools(cl_context context, cl_device_id shown);

/* The kernels that compare and merge the parts of a split launch, or NULL. */
executable *fuse_tools_on(cl_context context, cl_device_id member);

#endif
