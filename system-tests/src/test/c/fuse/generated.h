// A random kernel, as OpenCL C and as a model on the host. No two work-items write one element, so
// one result is right.
#pragma once

#include <stdio.h>

#include "common/check.h"

// What a kernel may ask about its launch. Only those that see groups get a local size.
typedef enum { SEES_IDS, SEES_RANGE, SEES_GROUPS } Sight;

typedef enum { DENSE, REVERSED, SCATTERED, INTERLEAVED, PLACEMENTS } Placement;

typedef struct {
  size_t function;
  unsigned dimension;
  bool through_helper;
  // The compiler cannot tell the dimension.
  bool at_run_time;
} Term;

enum { TERMS = 24 };

typedef struct {
  char name[32];
  Sight sight;
  cl_uint dimensions;
  size_t global[3];
  size_t offset[3];
  size_t local[3];
  // The length of each of its buffers, which is a little more than its work-items.
  size_t elements;
  size_t element_size;
  Placement placement;
  // How many distant work-items write next to each other, if they are interleaved.
  size_t strands;
  bool updates_in_place;
  bool skips_some;
  Term terms[TERMS];
} Generated;

// Kernels with successive numbers take each placement, element size and dimension count in turn.
Generated generate(uint64_t *random, Sight sight, size_t number);

// Once in a program, before its kernels.
void print_helpers(FILE *source, Sight sight);

// The parameters are: TYPE *out, uint *state, const uint *in, uint salt (not zero), and for
// SEES_GROUPS a local uint for each work-item.
void print_kernel(FILE *source, const Generated *kernel);

void run_model(const Generated *kernel, uint8_t *out, uint32_t *state, const uint32_t *in,
               uint32_t salt);

static inline size_t volume(const size_t sizes[3]) { return sizes[0] * sizes[1] * sizes[2]; }
