/* cl_intel_unified_shared_memory: host, device and shared allocations. */

#include "api/call.h"
#include "api/pointers.h"
#include "ops/pointed.h"
#include "util/pages.h"

#define PLACEMENTS \
  (CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL)

/* All the flags are hints. */
static cl_int read_properties(const cl_mem_properties_intel *properties, allocation_wish *wish) {
  if (!properties || properties[0] == 0) return CL_SUCCESS;
  if (properties[0] != CL_MEM_ALLOC_FLAGS_INTEL || properties[2] != 0) {
    return REFUSE(CL_INVALID_PROPERTY, "the only property is CL_MEM_ALLOC_FLAGS_INTEL, once");
  }
  wish->flags = properties[1];
  cl_bitfield known =
      CL_MEM_ALLOC_WRITE_COMBINED_INTEL | (wish->kind == ALLOCATION_SHARED ? PLACEMENTS : 0);
  if ((wish->flags & ~known) || (wish->flags & PLACEMENTS) == PLACEMENTS) {
    return REFUSE(CL_INVALID_PROPERTY, "this allocation takes no flags 0x%llX",
                  (unsigned long long)wish->flags);
  }
  return CL_SUCCESS;
}

static cl_int check_wish(cl_context context, const cl_mem_properties_intel *properties,
                         allocation_wish *wish) {
  TRY(object_check(context, &context_kind));
  if (wish->device || wish->kind == ALLOCATION_DEVICE) {
    TRY(check_device_list(context, &wish->device, 1));
    TRY(device_check_pointers(wish->device->shown));
  }
  TRY(context_check_pointers(context));
  return read_properties(properties, wish);
}

static void *allocate_usm(cl_context context, const cl_mem_properties_intel *properties,
                          allocation_wish wish, cl_int *errcode_ret) {
  void *pointer = NULL;
  cl_int status = check_wish(context, properties, &wish);
  if (status == CL_SUCCESS) status = check_and_allocate(context, wish, &pointer);
  /* The extension has no code of its own for a full device. */
  api_set_error(errcode_ret,
                status == CL_MEM_OBJECT_ALLOCATION_FAILURE ? CL_OUT_OF_RESOURCES : status);
  return pointer;
}

void *clHostMemAllocINTEL(cl_context context, const cl_mem_properties_intel *properties,
                          size_t size, cl_uint alignment, cl_int *errcode_ret) {
  API_CALL();
  return allocate_usm(context, properties,
                      (allocation_wish){ALLOCATION_HOST, size, alignment, NULL, 0}, errcode_ret);
}

void *clDeviceMemAllocINTEL(cl_context context, cl_device_id device,
                            const cl_mem_properties_intel *properties, size_t size,
                            cl_uint alignment, cl_int *errcode_ret) {
  API_CALL();
  return allocate_usm(context, properties,
                      (allocation_wish){ALLOCATION_DEVICE, size, alignment, device, 0},
                      errcode_ret);
}

void *clSharedMemAllocINTEL(cl_context context, cl_device_id device,
                            const cl_mem_properties_intel *properties, size_t size,
                            cl_uint alignment, cl_int *errcode_ret) {
  API_CALL();
  return allocate_usm(context, properties,
                      (allocation_wish){ALLOCATION_SHARED, size, alignment, device, 0},
                      errcode_ret);
}

static cl_int free_with(void (*end)(allocation *), cl_context context, const void *pointer) {
  TRY(object_check(context, &context_kind));
  if (!pointer) return CL_SUCCESS;
  allocation *freed = NULL;
  TRY(find_start(context, pointer, ALLOCATIONS_USM, &freed));
  end(freed);
  return CL_SUCCESS;
}

cl_int clMemFreeINTEL(cl_context context, void *ptr) {
  API_CALL();
  return free_with(allocation_free, context, ptr);
}

cl_int clMemBlockingFreeINTEL(cl_context context, void *ptr) {
  API_CALL();
  return free_with(pointed_free_and_wait, context, ptr);
}

static cl_unified_shared_memory_type_intel type_of(allocation_kind kind) {
  if (kind == ALLOCATION_HOST) return CL_MEM_TYPE_HOST_INTEL;
  if (kind == ALLOCATION_DEVICE) return CL_MEM_TYPE_DEVICE_INTEL;
  return kind == ALLOCATION_SHARED ? CL_MEM_TYPE_SHARED_INTEL : CL_MEM_TYPE_UNKNOWN_INTEL;
}

cl_int clGetMemAllocInfoINTEL(cl_context context, const void *ptr, cl_mem_info_intel param_name,
                              size_t param_value_size, void *param_value,
                              size_t *param_value_size_ret) {
  API_CALL();
  static const allocation unknown;
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(context, &context_kind));
  const allocation *found = allocation_at(context, ptr);
  if (!found || !(found->is.kind & ALLOCATIONS_USM)) found = &unknown;
  switch (param_name) {
    case CL_MEM_ALLOC_TYPE_INTEL:
      return INFO_VALUE(&query, cl_unified_shared_memory_type_intel, type_of(found->is.kind));
    case CL_MEM_ALLOC_BASE_PTR_INTEL:
      return INFO_VALUE(&query, void *, pointer_at(found->address));
    case CL_MEM_ALLOC_SIZE_INTEL:
      return INFO_VALUE(&query, size_t, found->is.size);
    case CL_MEM_ALLOC_DEVICE_INTEL:
      return INFO_VALUE(&query, cl_device_id, found->is.device);
    case CL_MEM_ALLOC_FLAGS_INTEL:
      return INFO_VALUE(&query, cl_mem_alloc_flags_intel, found->is.flags);
    default:
      return info_unknown(param_name);
  }
}

cl_int clEnqueueMemFillINTEL(cl_command_queue command_queue, void *dst_ptr, const void *pattern,
                             size_t pattern_size, size_t size, cl_uint num_events_in_wait_list,
                             const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return enqueue_pointer_fill((enqueuing){command_queue, CL_COMMAND_MEMFILL_INTEL,
                                          num_events_in_wait_list, event_wait_list, event, false},
                              dst_ptr, pattern, pattern_size, size);
}

cl_int clEnqueueMemsetINTEL(cl_command_queue command_queue, void *dst_ptr, cl_int value,
                            size_t size, cl_uint num_events_in_wait_list,
                            const cl_event *event_wait_list, cl_event *event) {
  return clEnqueueMemFillINTEL(command_queue, dst_ptr, &(cl_uchar){(cl_uchar)value}, 1, size,
                               num_events_in_wait_list, event_wait_list, event);
}

cl_int clEnqueueMemcpyINTEL(cl_command_queue command_queue, cl_bool blocking, void *dst_ptr,
                            const void *src_ptr, size_t size, cl_uint num_events_in_wait_list,
                            const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return enqueue_pointer_copy(
      (enqueuing){command_queue, CL_COMMAND_MEMCPY_INTEL, num_events_in_wait_list, event_wait_list,
                  event, blocking},
      dst_ptr, src_ptr, size);
}

cl_int clEnqueueMigrateMemINTEL(cl_command_queue command_queue, const void *ptr, size_t size,
                                cl_mem_migration_flags flags, cl_uint num_events_in_wait_list,
                                const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return enqueue_pointer_migration(
      (enqueuing){command_queue, CL_COMMAND_MIGRATEMEM_INTEL, num_events_in_wait_list,
                  event_wait_list, event, false},
      1, &ptr, &size, flags);
}

/* The extension defines no advice, and a device may ignore any. */
cl_int clEnqueueMemAdviseINTEL(cl_command_queue command_queue, const void *ptr, size_t size,
                               cl_mem_advice_intel advice, cl_uint num_events_in_wait_list,
                               const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  (void)ptr, (void)size, (void)advice;
  const enqueuing call = {
      command_queue, CL_COMMAND_MEMADVISE_INTEL, num_events_in_wait_list, event_wait_list, event,
      false};
  TRY(check_pointer_command(&call));
  return enqueue_nothing(&call);
}

const named_function usm_functions[] = {
    NAMED_FUNCTION("clHostMemAllocINTEL", clHostMemAllocINTEL),
    NAMED_FUNCTION("clDeviceMemAllocINTEL", clDeviceMemAllocINTEL),
    NAMED_FUNCTION("clSharedMemAllocINTEL", clSharedMemAllocINTEL),
    NAMED_FUNCTION("clMemFreeINTEL", clMemFreeINTEL),
    NAMED_FUNCTION("clMemBlockingFreeINTEL", clMemBlockingFreeINTEL),
    NAMED_FUNCTION("clGetMemAllocInfoINTEL", clGetMemAllocInfoINTEL),
    NAMED_FUNCTION("clSetKernelArgMemPointerINTEL", clSetKernelArgSVMPointer),
    NAMED_FUNCTION("clEnqueueMemFillINTEL", clEnqueueMemFillINTEL),
    NAMED_FUNCTION("clEnqueueMemsetINTEL", clEnqueueMemsetINTEL),
    NAMED_FUNCTION("clEnqueueMemcpyINTEL", clEnqueueMemcpyINTEL),
    NAMED_FUNCTION("clEnqueueMigrateMemINTEL", clEnqueueMigrateMemINTEL),
    NAMED_FUNCTION("clEnqueueMemAdviseINTEL", clEnqueueMemAdviseINTEL),
    {NULL, NULL},
};
