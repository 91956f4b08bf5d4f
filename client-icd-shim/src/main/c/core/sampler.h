#ifndef CLPOOL_CORE_SAMPLER_H
#define CLPOOL_CORE_SAMPLER_H

#include "core/context.h"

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
  remote *remotes;
};

extern const object_kind sampler_kind;

/* The id on a device, where it is created on first use. Zero if memory ran out. */
uint64_t sampler_remote_id(cl_sampler self, const seat *where);

#endif
