#include "core/executable.h"

#include <string.h>

#include "core/refusal.h"

static void destroy(void *released) {
  executable *self = released;
  session_post_release(self->session, self->id);
  clpool__to_shim__free_unpacked(self->answer, NULL);
  if (self->binary) clpool__to_shim__free_unpacked(self->binary, NULL);
  object_release(self->recipe);
  object_free(self);
}

static const object_kind executable_kind = {"executable", CL_INVALID_PROGRAM_EXECUTABLE, destroy};

static void learn_facts(Clpool__KernelInfo *info, kernel_facts *facts) {
  facts->info = info;
  facts->max_group_size = property_number(
      property_find(info->work_group, info->n_work_group, CL_KERNEL_WORK_GROUP_SIZE));
  facts->local_memory_size = property_number(
      property_find(info->work_group, info->n_work_group, CL_KERNEL_LOCAL_MEM_SIZE));
  const ProtobufCBinaryData *required =
      property_find(info->work_group, info->n_work_group, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  if (required && required->len == sizeof facts->required_size) {
    memcpy(facts->required_size, required->data, required->len);
  }
}

executable *executable_create(request *answered, uint64_t id) {
  const Clpool__Built *built = answered->answer->reply->built;
  executable *self =
      built ? object_new(&executable_kind, sizeof *self + built->n_kernels * sizeof(kernel_facts))
            : NULL;
  if (!self) {
    session_post_release(answered->session, id);
    return NULL;
  }
  self->session = answered->session;
  self->id = id;
  self->answer = answered->answer;
  self->built = built;
  answered->answer = NULL;
  for (size_t i = 0; i < built->n_kernels; i++) learn_facts(built->kernels[i], &self->kernels[i]);
  return self;
}

long executable_find_kernel(const executable *self, const char *name, size_t length) {
  for (size_t i = 0; i < self->built->n_kernels; i++) {
    ProtobufCBinaryData known = self->kernels[i].info->name;
    if (length > 0 && known.len == length && memcmp(known.data, name, length) == 0) return (long)i;
  }
  return -1;
}

cl_int executable_binary(executable *self, ProtobufCBinaryData *binary) {
  if (!self->binary) {
    Clpool__GetBinary get = CLPOOL__GET_BINARY__INIT;
    get.program = self->id;
    Clpool__Request message = CLPOOL__REQUEST__INIT;
    message.kind_case = CLPOOL__REQUEST__KIND_GET_BINARY;
    message.get_binary = &get;
    request asked;
    request_start(&asked, self->session, &message);
    cl_int status = request_wait(&asked);
    if (status == CL_SUCCESS && !self->binary) {
      self->binary = asked.answer;
      asked.answer = NULL;
    }
    request_discard(&asked);
    TRY(status);
  }
  *binary = self->binary->reply->binary;
  return CL_SUCCESS;
}
