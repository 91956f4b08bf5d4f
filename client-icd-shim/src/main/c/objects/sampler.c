#include "objects/sampler.h"

static void destroy(void *sampler) {
  cl_sampler self = sampler;
  object_release(self->context);
  object_free(self);
}

const object_kind sampler_kind = {"sampler", CL_INVALID_SAMPLER, destroy};
