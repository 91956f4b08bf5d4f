/* What every entry point shares. The files of api/ define the OpenCL functions under their own
 * names, hidden, for the dispatch table. They check; the layers below act. */
#ifndef CLPOOL_API_CALL_H
#define CLPOOL_API_CALL_H

#include "ops/submit.h"
#include "util/lock.h"
#include "util/refusal.h"

/* Holds the lock until the function returns. */
#define API_CALL() NAMED_API_CALL(__func__)
#define NAMED_API_CALL(function)                                             \
  call this_call __attribute__((cleanup(api_leave))) = {.name = (function)}; \
  api_enter(&this_call)

void api_enter(call *entered);
void api_leave(const call *left);

static inline void api_set_error(cl_int *errcode_ret, cl_int status) {
  if (errcode_ret) *errcode_ret = status;
}

/* Ends a call that has an `errcode_ret`. `making` gives the status, and stores into `made`. */
#define RETURN_MADE(type, making)     \
  type made = NULL;                   \
  api_set_error(errcode_ret, making); \
  return made

/* A function that programs find by name. */
typedef struct {
  const char *name;
  void (*function)(void);
} named_function;

#define NAMED_FUNCTION(name, function) \
  { (name), (void (*)(void))(function) }

/* Those of the extensions. Each list ends with a NULL name. */
extern const named_function command_buffer_functions[];
extern const named_function command_recording_functions[];
extern const named_function microprogram_functions[];
extern const named_function usm_functions[];

/* The last three parameters of every clGet*Info call. */
typedef struct {
  size_t room;
  void *value;
  size_t *size_ret;
} info_query;

cl_int info_bytes(const info_query *query, const void *bytes, size_t size);

/* Adds the final NUL. `text` may be NULL if the length is zero. */
cl_int info_text(const info_query *query, const void *text, size_t length);
cl_int info_string(const info_query *query, const char *text);

/* For an answer that the caller writes itself, if `query->value` is not NULL. */
cl_int info_reserve(const info_query *query, size_t size);

cl_int info_unknown(cl_uint name);

#define INFO_VALUE(query, type, value) \
  info_bytes((query), (const void *)&(type){value}, sizeof(type))

/* Checks a list of devices against a context. An empty list is NULL. */
cl_int check_device_list(cl_context context, const cl_device_id *devices, cl_uint count);

/* Checks the queue and the wait list. */
cl_int check_enqueuing(const enqueuing *call);

/* Checks the above, and that this is a buffer, or an image, that the queue's device can use. */
cl_int check_buffer_command(const enqueuing *call, cl_mem buffer);
cl_int check_image_command(const enqueuing *call, cl_mem image);

/* Enqueues a command that does nothing. */
cl_int enqueue_nothing(const enqueuing *call);

#endif
