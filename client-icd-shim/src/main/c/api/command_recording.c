/* Recording into command buffers. Each call checks what is its own, and leaves the rest to its
 * clEnqueue* twin, on the command buffer's intake.
 *
 * Revision 0.9.5 gave the copies, the fills and the barrier a third parameter, a list of
 * properties, under the same names. Programs are built with headers from before and after, so these
 * take both forms. Every parameter is an integer or a pointer, which Linux passes alike with "...".
 */
#include <stdarg.h>

#include "api/call.h"
#include "microprogram/recording.h"

/* The parameters that all the calls have. */
typedef struct {
  recording *into;
  cl_command_queue queue;
  const cl_properties *properties;
  cl_uint wait_count;
  const cl_uint *wait_list;
  cl_uint *sync_point;
  const void *mutable_handle;
} common;

static cl_int check(const common *given) {
  TRY(object_check(given->into, &recording_kind));
  if (given->queue) return REFUSE(CL_INVALID_COMMAND_QUEUE, "the queue must be NULL");
  if (given->into->is_finalized) {
    return REFUSE(CL_INVALID_OPERATION, "the command buffer is finalized");
  }
  if ((given->properties && given->properties[0] != 0) || given->mutable_handle) {
    return REFUSE(CL_INVALID_VALUE, "a command has no properties, and is not mutable");
  }
  if (!given->wait_list != (given->wait_count == 0)) {
    return REFUSE(INVALID_SYNC_POINT_WAIT_LIST, "the wait list and its length disagree");
  }
  for (cl_uint i = 0; i < given->wait_count; i++) {
    if (given->wait_list[i] == 0 || given->wait_list[i] > given->into->sync_point_count) {
      return REFUSE(INVALID_SYNC_POINT_WAIT_LIST, "entry %u of the wait list is no sync point", i);
    }
  }
  return CL_SUCCESS;
}

static void take_last_four(common *given, cl_uint wait_count, va_list *rest) {
  given->wait_count = wait_count;
  given->wait_list = va_arg(*rest, const cl_uint *);
  given->sync_point = va_arg(*rest, cl_uint *);
  given->mutable_handle = va_arg(*rest, const void *);
}

/* If it works, `end` must follow. */
static cl_int begin(const char *name, const common *given) {
  NAMED_API_CALL(name);
  TRY(check(given));
  object_retain(given->into);
  return CL_SUCCESS;
}

static cl_int end(const common *given, cl_int status) {
  lock_acquire(NULL);
  if (status == CL_SUCCESS && given->sync_point)
    *given->sync_point = ++given->into->sync_point_count;
  object_release(given->into);
  lock_release();
  return status;
}

/* ---- Copies and fills */

enum { MOST_OWN = 9 };

/* One parameter between the properties and the wait list. */
typedef union {
  cl_mem memory;
  size_t size;
  const void *pointer;
} own;

/* `kinds` has a letter for each own parameter: m for a memory object, s for a size, and p. In the
 * older form the third parameter is the first memory object. */
static cl_int begin_either_form(const char *name, common *given, const void *third, va_list *rest,
                                const char *kinds, own *taken) {
  NAMED_API_CALL(name);
  TRY(object_check(given->into, &recording_kind));
  bool is_older = object_is(third, &memory_kind);
  given->properties = is_older ? NULL : third;
  for (size_t i = 0; kinds[i]; i++) {
    if (kinds[i] == 's') {
      taken[i].size = va_arg(*rest, size_t);
    } else {
      taken[i].pointer = i == 0 && is_older ? third : va_arg(*rest, const void *);
    }
    if (kinds[i] == 'm') TRY(object_check(taken[i].memory, &memory_kind));
  }
  take_last_four(given, va_arg(*rest, cl_uint), rest);
  TRY(check(given));
  object_retain(given->into);
  return CL_SUCCESS;
}

/* Defines the function that records clEnqueue<what>, whose arguments are made of `a`. */
#define RECORDS(what, kinds, ...)                                                               \
  static cl_int record##what(recording *into, cl_command_queue queue, const void *third, ...) { \
    common given = {.into = into, .queue = queue};                                              \
    own a[MOST_OWN];                                                                            \
    va_list rest;                                                                               \
    va_start(rest, third);                                                                      \
    cl_int status = begin_either_form("clCommand" #what "KHR", &given, third, &rest, kinds, a); \
    va_end(rest);                                                                               \
    TRY(status);                                                                                \
    return end(&given, clEnqueue##what(into->intake, __VA_ARGS__, 0, NULL, NULL));              \
  }

RECORDS(CopyBuffer, "mmsss", a[0].memory, a[1].memory, a[2].size, a[3].size, a[4].size)
RECORDS(CopyBufferRect, "mmpppssss", a[0].memory, a[1].memory, a[2].pointer, a[3].pointer,
        a[4].pointer, a[5].size, a[6].size, a[7].size, a[8].size)
RECORDS(CopyBufferToImage, "mmspp", a[0].memory, a[1].memory, a[2].size, a[3].pointer, a[4].pointer)
RECORDS(CopyImage, "mmppp", a[0].memory, a[1].memory, a[2].pointer, a[3].pointer, a[4].pointer)
RECORDS(CopyImageToBuffer, "mmpps", a[0].memory, a[1].memory, a[2].pointer, a[3].pointer, a[4].size)
RECORDS(FillBuffer, "mpsss", a[0].memory, a[1].pointer, a[2].size, a[3].size, a[4].size)
RECORDS(FillImage, "mppp", a[0].memory, a[1].pointer, a[2].pointer, a[3].pointer)

/* ---- The barrier */

/* No address is this low, and no wait list longer. */
static bool is_count(const void *parameter) { return (uintptr_t)parameter < RECORDING_MOST_STEPS; }

/* The older form goes on with a count, a list, a sync point and a handle, and the newer with the
 * properties before those. Any two valid calls that look alike mean the same. */
static bool is_older_barrier(const void *third, va_list *rest) {
  if (third) return is_count(third);
  va_list ahead;
  va_copy(ahead, *rest);
  const void *fourth = va_arg(ahead, const void *);
  const void *fifth = va_arg(ahead, const void *);
  const void *sixth = va_arg(ahead, const void *);
  va_end(ahead);
  return fourth ? !is_count(fourth) : fifth || !sixth;
}

static cl_int record_barrier(recording *into, cl_command_queue queue, const void *third, ...) {
  common given = {.into = into, .queue = queue};
  va_list rest;
  va_start(rest, third);
  if (is_older_barrier(third, &rest)) {
    take_last_four(&given, (cl_uint)(uintptr_t)third, &rest);
  } else {
    given.properties = third;
    take_last_four(&given, va_arg(rest, cl_uint), &rest);
  }
  va_end(rest);
  TRY(begin("clCommandBarrierWithWaitListKHR", &given));
  return end(&given, CL_SUCCESS);
}

/* ---- The calls that have one form */

static cl_int record_launch(recording *into, cl_command_queue queue,
                            const cl_properties *properties, cl_kernel kernel, cl_uint dimensions,
                            const size_t *offset, const size_t *global_size,
                            const size_t *local_size, cl_uint wait_count, const cl_uint *wait_list,
                            cl_uint *sync_point, const void *handle) {
  const common given = {into, queue, properties, wait_count, wait_list, sync_point, handle};
  TRY(begin("clCommandNDRangeKernelKHR", &given));
  return end(&given, clEnqueueNDRangeKernel(into->intake, kernel, dimensions, offset, global_size,
                                            local_size, 0, NULL, NULL));
}

static cl_int record_svm_copy(recording *into, cl_command_queue queue,
                              const cl_properties *properties, void *target, const void *source,
                              size_t size, cl_uint wait_count, const cl_uint *wait_list,
                              cl_uint *sync_point, const void *handle) {
  const common given = {into, queue, properties, wait_count, wait_list, sync_point, handle};
  TRY(begin("clCommandSVMMemcpyKHR", &given));
  return end(&given,
             clEnqueueSVMMemcpy(into->intake, CL_FALSE, target, source, size, 0, NULL, NULL));
}

static cl_int record_svm_fill(recording *into, cl_command_queue queue,
                              const cl_properties *properties, void *target, const void *pattern,
                              size_t pattern_size, size_t size, cl_uint wait_count,
                              const cl_uint *wait_list, cl_uint *sync_point, const void *handle) {
  const common given = {into, queue, properties, wait_count, wait_list, sync_point, handle};
  TRY(begin("clCommandSVMMemFillKHR", &given));
  return end(&given,
             clEnqueueSVMMemFill(into->intake, target, pattern, pattern_size, size, 0, NULL, NULL));
}

const named_function command_recording_functions[] = {
    NAMED_FUNCTION("clCommandBarrierWithWaitListKHR", record_barrier),
    NAMED_FUNCTION("clCommandCopyBufferKHR", recordCopyBuffer),
    NAMED_FUNCTION("clCommandCopyBufferRectKHR", recordCopyBufferRect),
    NAMED_FUNCTION("clCommandCopyBufferToImageKHR", recordCopyBufferToImage),
    NAMED_FUNCTION("clCommandCopyImageKHR", recordCopyImage),
    NAMED_FUNCTION("clCommandCopyImageToBufferKHR", recordCopyImageToBuffer),
    NAMED_FUNCTION("clCommandFillBufferKHR", recordFillBuffer),
    NAMED_FUNCTION("clCommandFillImageKHR", recordFillImage),
    NAMED_FUNCTION("clCommandNDRangeKernelKHR", record_launch),
    NAMED_FUNCTION("clCommandSVMMemcpyKHR", record_svm_copy),
    NAMED_FUNCTION("clCommandSVMMemFillKHR", record_svm_fill),
    {NULL, NULL},
};
