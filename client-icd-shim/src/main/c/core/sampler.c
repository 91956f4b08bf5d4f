#include "core/sampler.h"

static void destroy(void *sampler) {
  cl_sampler self = sampler;
  remote_release_all(&self->remotes);
  object_release(self->context);
  object_free(self);
}

const object_kind sampler_kind = {"sampler", CL_INVALID_SAMPLER, destroy};

uint64_t sampler_remote_id(cl_sampler self, const seat *where) {
  uint64_t known = remote_find(self->remotes, where);
  if (known != 0) return known;
  Clpool__CreateSampler create = CLPOOL__CREATE_SAMPLER__INIT;
  create.id = remote_add(&self->remotes, where);
  if (create.id == 0) return 0;
  create.device = seat_device_index(where);
  create.normalized = self->normalized != CL_FALSE;
  create.addressing_mode = self->addressing_mode;
  create.filter_mode = self->filter_mode;
  Clpool__ToWorker message = CLPOOL__TO_WORKER__INIT;
  message.kind_case = CLPOOL__TO_WORKER__KIND_CREATE_SAMPLER;
  message.create_sampler = &create;
  session_post(where->session, &message, NULL);
  return create.id;
}
