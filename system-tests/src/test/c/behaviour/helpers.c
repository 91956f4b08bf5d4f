// Shorthands for the cases, and the list of what the running case owns. Main thread only.
#include <sys/stat.h>
#include <unistd.h>

#include "behaviour/harness.h"
#include "common/random.h"

typedef struct Owned {
  void *object;
  OwnedKind kind;
  struct Owned *next;
} Owned;

static Owned *owned;

void *own(void *object, OwnedKind kind) {
  Owned *entry = malloc(sizeof *entry);
  *entry = (Owned){object, kind, owned};
  owned = entry;
  return object;
}

static cl_int release(void *object, OwnedKind kind) {
  switch (kind) {
    case OWN_MEMORY_OBJECT:
      return clReleaseMemObject(object);
    case OWN_EVENT:
      return object ? clReleaseEvent(object) : CL_SUCCESS;
    case OWN_KERNEL:
      return clReleaseKernel(object);
    case OWN_PROGRAM:
      return clReleaseProgram(object);
    case OWN_SAMPLER:
      return clReleaseSampler(object);
    case OWN_QUEUE:
      return clReleaseCommandQueue(object);
    case OWN_CONTEXT:
      return clReleaseContext(object);
    default:
      free(object);
      return CL_SUCCESS;
  }
}

void release_owned(void) {
  while (owned) {
    Owned entry = *owned;
    free(owned);
    owned = entry.next;
    OK(release(entry.object, entry.kind));
  }
}

void abandon_owned(void) { owned = NULL; }

cl_event *event_slot(void) {
  own(NULL, OWN_EVENT);
  return (cl_event *)&owned->object;
}

uint8_t *zeros(size_t size) { return own(calloc(size, 1), OWN_HEAP); }

uint8_t *noise(size_t size) {
  static uint64_t state = 1;
  uint8_t *bytes = zeros(size);
  random_fill(&state, bytes, size);
  return bytes;
}

uint8_t *copy_of(const void *bytes, size_t size) { return memcpy(zeros(size), bytes, size); }

void write_file(const char *path, const void *bytes, size_t size) {
  FILE *file = fopen(path, "wb");
  CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

void write_text(const char *path, const char *text) { write_file(path, text, strlen(text)); }

uint8_t *read_file(const char *path, size_t *size) {
  struct stat status;
  EQUAL(stat(path, &status), 0);
  *size = (size_t)status.st_size;
  uint8_t *bytes = zeros(*size + 1);
  FILE *file = fopen(path, "rb");
  CHECK(file && fread(bytes, 1, *size, file) == *size && fclose(file) == 0);
  return bytes;
}

cl_command_queue new_queue(cl_command_queue_properties properties) {
  return own(MAKE(clCreateCommandQueue, context, device, properties), OWN_QUEUE);
}

cl_event new_user_event(void) { return own(MAKE(clCreateUserEvent, context), OWN_EVENT); }

cl_mem new_buffer(size_t size, const void *bytes) {
  void *host = bytes ? (void *)bytes : zeros(size);
  return own(MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, host), OWN_MEMORY_OBJECT);
}

cl_mem new_sub_buffer(cl_mem parent, size_t origin, size_t size) {
  cl_buffer_region region = {origin, size};
  return own(MAKE(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region),
             OWN_MEMORY_OBJECT);
}

uint8_t *contents(cl_mem buffer) {
  size_t size = INFO(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE);
  uint8_t *bytes = zeros(size);
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, bytes, NO_EVENTS));
  return bytes;
}

cl_uint first_word(cl_mem buffer) { return *(cl_uint *)contents(buffer); }

cl_program new_program(const char *source) {
  return own(MAKE(clCreateProgramWithSource, context, 1, &source, NULL), OWN_PROGRAM);
}

cl_program built(const char *source, const char *options) {
  return own(build_source(context, source, options), OWN_PROGRAM);
}

cl_kernel new_kernel(cl_program program, const char *name) {
  return own(MAKE(clCreateKernel, program, name), OWN_KERNEL);
}

cl_int enqueue(cl_command_queue on, cl_kernel kernel, size_t items, cl_uint wait_count,
               const cl_event *waits, cl_event *event) {
  return clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, &(size_t){1}, wait_count, waits,
                                event);
}

cl_uint answer_of(cl_program program) {
  cl_kernel kernel = new_kernel(program, "answer");
  cl_mem out = new_buffer(sizeof(cl_uint), NULL);
  SET_ARG(kernel, 0, cl_mem, out);
  OK(enqueue(queue, kernel, 1, NO_EVENTS));
  return first_word(out);
}

cl_int status_of(cl_event event) {
  return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

void await_count(atomic_int *counter, int wanted) {
  while (atomic_load(counter) < wanted) usleep(500);
}

void CL_CALLBACK count_event(cl_event event, cl_int status, void *counter) {
  (void)event, (void)status;
  atomic_fetch_add((atomic_int *)counter, 1);
}
