/* Shared virtual memory: coarse-grained buffers, and fine-grained ones without atomics. */
#include <stdlib.h>

#include "api/pointers.h"
#include "objects/callback.h"
#include "ops/pointed.h"

static cl_int check_svm_flags(cl_context context, cl_svm_mem_flags flags) {
  if (flags & CL_MEM_SVM_ATOMICS) {
    return REFUSE(CL_INVALID_VALUE, "the pool does not carry SVM atomics");
  }
  if (flags & ~(MEMORY_KERNEL_ACCESS | CL_MEM_SVM_FINE_GRAIN_BUFFER)) {
    return REFUSE(CL_INVALID_VALUE, "no such flags: 0x%llX", (unsigned long long)flags);
  }
  TRY(check_memory_flags(flags & MEMORY_KERNEL_ACCESS));
  if (!(flags & CL_MEM_SVM_FINE_GRAIN_BUFFER)) return CL_SUCCESS;
  for (cl_uint i = 0; i < context->shown_count; i++) {
    uint64_t capabilities = device_number(context->devices[i], CL_DEVICE_SVM_CAPABILITIES);
    if (capabilities & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) return CL_SUCCESS;
  }
  return REFUSE(CL_INVALID_VALUE, "no device of the context has fine-grained buffers");
}

static cl_int allocate_svm(cl_context context, allocation_wish wish, void **pointer) {
  TRY(object_check(context, &context_kind));
  TRY(context_check_pointers(context));
  TRY(check_svm_flags(context, wish.flags));
  return check_and_allocate(context, wish, pointer);
}

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  API_CALL();
  allocation_kind kind = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? ALLOCATION_FINE : ALLOCATION_COARSE;
  void *pointer = NULL;
  allocate_svm(context, (allocation_wish){kind, size, alignment, NULL, flags}, &pointer);
  return pointer;
}

void clSVMFree(cl_context context, void *svm_pointer) {
  API_CALL();
  allocation *freed = NULL;
  if (svm_pointer && object_check(context, &context_kind) == CL_SUCCESS &&
      find_start(context, svm_pointer, ALLOCATIONS_SVM, &freed) == CL_SUCCESS) {
    allocation_free(freed);
  }
}

/* ---- Freeing in a queue */

typedef void(CL_CALLBACK *free_function)(cl_command_queue, cl_uint, void *[], void *);

typedef struct {
  free_function run;
  void *user_data;
  cl_command_queue queue;
  /* A user event, for which the command waits. */
  cl_event freed;
  cl_uint count;
  void *pointers[];
} freeing;

/* The event keeps the queue. */
static void CL_CALLBACK run_free_function(cl_event reached, cl_int status, void *argument) {
  freeing *self = argument;
  if (status == CL_COMPLETE) self->run(self->queue, self->count, self->pointers, self->user_data);
  clSetUserEventStatus(self->freed, status);
  clReleaseEvent(self->freed);
  clReleaseEvent(reached);
  free(self);
}

/* The program's function runs between two markers. Takes over `job`. */
static cl_int enqueue_free_function(enqueuing call, freeing *job) {
  cl_event reached = NULL;
  enqueuing first = call;
  first.event = &reached;
  cl_event freed = job->freed = event_new_for_user(call.queue->context);
  cl_int status = freed ? enqueue_nothing(&first) : OUT_OF_MEMORY();
  if (status == CL_SUCCESS) {
    status = callback_register(
        &reached->callbacks,
        (callback){.on_event = run_free_function, .user_data = job, .status = CL_COMPLETE});
  }
  if (status != CL_SUCCESS) {
    if (reached) object_release_for_program(reached, &event_kind);
    if (freed) object_release_for_program(freed, &event_kind);
    free(job);
    return status;
  }
  event_set_status(reached, reached->status);
  call.wait_count = 1;
  call.wait_list = &freed;
  return enqueue_nothing(&call);
}

cl_int clEnqueueSVMFree(cl_command_queue command_queue, cl_uint num_svm_pointers,
                        void *svm_pointers[], free_function pfn_free_func, void *user_data,
                        cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                        cl_event *event) {
  API_CALL();
  const enqueuing call = {
      command_queue, CL_COMMAND_SVM_FREE, num_events_in_wait_list, event_wait_list, event, false};
  TRY(check_pointer_command(&call));
  if (!svm_pointers != (num_svm_pointers == 0)) {
    return REFUSE(CL_INVALID_VALUE, "the list of pointers and its length disagree");
  }
  cl_context context = command_queue->context;
  if (pfn_free_func) {
    freeing *job = malloc(sizeof *job + num_svm_pointers * sizeof(void *));
    if (!job) return OUT_OF_MEMORY();
    *job = (freeing){pfn_free_func, user_data, command_queue, NULL, num_svm_pointers};
    for (cl_uint i = 0; i < num_svm_pointers; i++) job->pointers[i] = svm_pointers[i];
    return enqueue_free_function(call, job);
  }
  for (cl_uint i = 0; i < num_svm_pointers; i++) {
    allocation *freed = NULL;
    if (svm_pointers[i]) TRY(find_start(context, svm_pointers[i], ALLOCATIONS_SVM, &freed));
  }
  return submit(&call,
                pointed_new_free(context, command_queue->lane, svm_pointers, num_svm_pointers));
}

/* ---- The other commands */

cl_int clEnqueueSVMMemcpy(cl_command_queue command_queue, cl_bool blocking_copy, void *dst_ptr,
                          const void *src_ptr, size_t size, cl_uint num_events_in_wait_list,
                          const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return enqueue_pointer_copy(
      (enqueuing){command_queue, CL_COMMAND_SVM_MEMCPY, num_events_in_wait_list, event_wait_list,
                  event, blocking_copy},
      dst_ptr, src_ptr, size);
}

cl_int clEnqueueSVMMemFill(cl_command_queue command_queue, void *svm_ptr, const void *pattern,
                           size_t pattern_size, size_t size, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return enqueue_pointer_fill((enqueuing){command_queue, CL_COMMAND_SVM_MEMFILL,
                                          num_events_in_wait_list, event_wait_list, event, false},
                              svm_ptr, pattern, pattern_size, size);
}

static cl_int find_mappable(const enqueuing *call, const void *pointer, size_t size, region *part) {
  TRY(check_pointer_command(call));
  TRY(find_region(call->queue->context, pointer, size, part));
  return check_not_device_memory(pointer, CL_INVALID_VALUE);
}

cl_int clEnqueueSVMMap(cl_command_queue command_queue, cl_bool blocking_map, cl_map_flags flags,
                       void *svm_ptr, size_t size, cl_uint num_events_in_wait_list,
                       const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  const enqueuing call = {
      command_queue, CL_COMMAND_SVM_MAP, num_events_in_wait_list, event_wait_list,
      event,         blocking_map};
  region part;
  TRY(find_mappable(&call, svm_ptr, size, &part));
  if (size == 0) return REFUSE(CL_INVALID_VALUE, "the size is zero");
  /* Another thread may free it while this one waits. */
  object_retain(part.memory);
  cl_int status = enqueue_map(&call, part.memory, flags, part, &svm_ptr);
  object_release(part.memory);
  return status;
}

cl_int clEnqueueSVMUnmap(cl_command_queue command_queue, void *svm_ptr,
                         cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                         cl_event *event) {
  API_CALL();
  const enqueuing call = {
      command_queue, CL_COMMAND_SVM_UNMAP, num_events_in_wait_list, event_wait_list, event, false};
  region part;
  TRY(find_mappable(&call, svm_ptr, 0, &part));
  return enqueue_unmap(&call, part.memory, svm_ptr);
}

cl_int clEnqueueSVMMigrateMem(cl_command_queue command_queue, cl_uint num_svm_pointers,
                              const void **svm_pointers, const size_t *sizes,
                              cl_mem_migration_flags flags, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return enqueue_pointer_migration(
      (enqueuing){command_queue, CL_COMMAND_SVM_MIGRATE_MEM, num_events_in_wait_list,
                  event_wait_list, event, false},
      num_svm_pointers, svm_pointers, sizes, flags);
}
