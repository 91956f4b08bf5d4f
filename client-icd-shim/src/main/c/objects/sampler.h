#ifndef CLPOOL_OBJECTS_SAMPLER_H
#define CLPOOL_OBJECTS_SAMPLER_H

#include "objects/context.h"

enum { SAMPLER_MOST_PROPERTIES = 7 };

struct _cl_sampler {
  object base;
  cl_context context;
  cl_bool normalized;
  cl_addressing_mode addressing_mode;
  cl_filter_mode filter_mode;
  /* As given to clCreateSamplerWithProperties. */
  cl_sampler_properties property_list[SAMPLER_MOST_PROPERTIES];
  size_t property_count;
};

extern const object_kind sampler_kind;

#endif
