#include "core/free_memory.h"

#include "core/refusal.h"
#include "util/sizes.h"

static cl_int lower_to(cl_device_id device, free_memory *answer) {
  session *to = device_session(device);
  if (!to) {
    return REFUSE(CL_OUT_OF_RESOURCES, "there is no session on node %s",
                  device->node->leased->name);
  }
  Clpool__GetFreeMemory question = CLPOOL__GET_FREE_MEMORY__INIT;
  question.device = device->leased->index;
  Clpool__Request message = CLPOOL__REQUEST__INIT;
  message.kind_case = CLPOOL__REQUEST__KIND_GET_FREE_MEMORY;
  message.get_free_memory = &question;
  request asked;
  request_start(&asked, to, &message);
  cl_int status = request_wait(&asked);
  for (size_t i = 0; status == CL_SUCCESS && i < 2; i++) {
    const Clpool__Reply *reply = asked.answer->reply;
    size_t told = reply->n_free_kib > 0 ? reply->free_kib[size_min(i, reply->n_free_kib - 1)] : 0;
    answer->kib[i] = size_min(answer->kib[i], told);
  }
  request_discard(&asked);
  return status;
}

cl_int free_memory_of(cl_device_id face, free_memory *answer) {
  *answer = (free_memory){{SIZE_MAX, SIZE_MAX}};
  cl_int status = lower_to(face, answer);
  for (cl_device_id member = face->next_member; member; member = member->next_member) {
    if (lower_to(member, answer) == CL_SUCCESS) status = CL_SUCCESS;
  }
  return status;
}
