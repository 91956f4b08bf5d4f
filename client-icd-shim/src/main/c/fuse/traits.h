/* What a program's text allows. Every token that can reach the compiler counts, also in branches
 * that are not taken, so no preprocessing can bring up anything unseen. */
#ifndef CLPOOL_FUSE_TRAITS_H
#define CLPOOL_FUSE_TRAITS_H

#include <stdbool.h>
#include <stddef.h>

#include "source/bundle.h"

/* No scalar is wider, so writes of an unknown type are never torn. */
enum { WIDEST_SCALAR = 8 };

typedef struct {
  /* Why its launches must run whole, or NULL. */
  const char *hazard;
  /* It can tell how its work-items are grouped. */
  bool sees_groups;
  /* It asks for numbers that differ between a launch and a part of it. */
  bool sees_range;
  /* It may write through another type than its parameter's. */
  bool casts_pointers;
  /* The widest scalar behind a writable global pointer that is not a kernel's parameter. A compiler
   * converts a parameter to such a pointer without a cast. */
  size_t widest_pointee;
  /* Of the widest scalar or vector type that it names anywhere. */
  size_t widest_type;
  bool has_loops;
  bool has_structs;
  /* It is OpenCL C 2.0 or C++, in which program-scope variables are not optional. */
  bool allows_variables;
  /* Two builds of it may compute different things. */
  bool sees_build_time;
} traits;

traits traits_of(const bundle *whole);

/* The size of what a parameter of this type points to, or zero if the name does not say. */
size_t traits_element_size(const char *type_name, size_t length);

#endif
