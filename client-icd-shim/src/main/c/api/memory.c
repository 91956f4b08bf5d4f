/* What buffers and images have in common. */
#include "api/memory.h"

#include "fuse/place.h"
#include "move/bytes.h"
#include "objects/allocation.h"
#include "objects/callback.h"
#include "ops/copy.h"
#include "ops/host_array.h"
#include "ops/reuse.h"
#include "ops/transfer.h"

#define HOST_POINTER_FLAGS \
  ((cl_mem_flags)(CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR))
#define HOST_ACCESS_FLAGS \
  ((cl_mem_flags)(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS))

static bool has_several(cl_mem_flags flags) { return (flags & (flags - 1)) != 0; }

cl_int check_memory_flags(cl_mem_flags flags) {
  if (flags & ~(MEMORY_KERNEL_ACCESS | HOST_POINTER_FLAGS | HOST_ACCESS_FLAGS)) {
    return REFUSE(CL_INVALID_VALUE, "no such memory flags: 0x%llX", (unsigned long long)flags);
  }
  if (has_several(flags & MEMORY_KERNEL_ACCESS) || has_several(flags & HOST_ACCESS_FLAGS) ||
      ((flags & CL_MEM_USE_HOST_PTR) && has_several(flags & HOST_POINTER_FLAGS))) {
    return REFUSE(CL_INVALID_VALUE, "the flags 0x%llX exclude each other",
                  (unsigned long long)flags);
  }
  return CL_SUCCESS;
}

cl_int check_host_pointer(cl_mem_flags flags, const void *host_pointer) {
  bool needs_one = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
  if (needs_one == (host_pointer != NULL)) {
    return check_not_device_memory(host_pointer, CL_INVALID_HOST_PTR);
  }
  return REFUSE(
      CL_INVALID_HOST_PTR,
      "a host pointer goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only so");
}

cl_int check_memory_properties(const cl_mem_properties *properties) {
  if (!properties || properties[0] == 0) return CL_SUCCESS;
  return REFUSE(CL_INVALID_PROPERTY, "property 0x%llX is not supported",
                (unsigned long long)properties[0]);
}

cl_int inherit_flags(cl_mem parent, cl_mem_flags *flags) {
  TRY(check_memory_flags(*flags));
  if (*flags & HOST_POINTER_FLAGS) {
    return REFUSE(CL_INVALID_VALUE, "the flags for host pointers come from the parent");
  }
  cl_mem_flags kernel = *flags & MEMORY_KERNEL_ACCESS;
  cl_mem_flags host = *flags & HOST_ACCESS_FLAGS;
  cl_mem_flags parent_kernel = parent->flags & MEMORY_KERNEL_ACCESS;
  cl_mem_flags parent_host = parent->flags & HOST_ACCESS_FLAGS;
  if ((kernel && (parent_kernel & ~(cl_mem_flags)CL_MEM_READ_WRITE) && kernel != parent_kernel) ||
      ((host & ~(cl_mem_flags)CL_MEM_HOST_NO_ACCESS) && parent_host && host != parent_host)) {
    return REFUSE(CL_INVALID_VALUE, "the flags allow what the parent's forbid");
  }
  *flags = (kernel ? kernel : parent_kernel) | (host ? host : parent_host) |
           (parent->flags & HOST_POINTER_FLAGS);
  return CL_SUCCESS;
}

cl_int check_host_may_read(cl_mem memory) {
  if (!(memory->flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS))) return CL_SUCCESS;
  return REFUSE(CL_INVALID_OPERATION, "the object's flags forbid the host to read it");
}

cl_int check_host_may_write(cl_mem memory) {
  if (!(memory->flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS))) return CL_SUCCESS;
  return REFUSE(CL_INVALID_OPERATION, "the object's flags forbid the host to write it");
}

cl_int enqueue_read(const enqueuing *call, cl_mem handle, region source, host_box target) {
  TRY(check_host_may_read(handle));
  TRY(check_not_device_memory(target.base, CL_INVALID_VALUE));
  if (host_array_holds(&source, &target)) return enqueue_nothing(call);
  return submit(call, transfer_new_read(call->queue->lane, handle, source, target));
}

cl_int enqueue_write(const enqueuing *call, cl_mem handle, region target, host_box source) {
  TRY(check_host_may_write(handle));
  TRY(check_not_device_memory(source.base, CL_INVALID_VALUE));
  if (host_array_holds(&target, &source)) return enqueue_nothing(call);
  fuse_place_write(call->queue, handle);
  return submit(call, transfer_new_write(call->queue->lane, handle, target, source));
}

cl_int enqueue_copy(const enqueuing *call, cl_mem from, region source, cl_mem to, region target) {
  return submit(call, copy_new(call->queue->lane, from, source, to, target));
}

cl_int enqueue_fill(const enqueuing *call, cl_mem handle, region target, const void *pattern,
                    size_t pattern_size) {
  return submit(call, fill_new(call->queue->lane, handle, target, pattern, pattern_size));
}

cl_int check_migration_flags(cl_mem_migration_flags flags) {
  cl_mem_migration_flags known =
      CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  return flags & ~known ? REFUSE(CL_INVALID_VALUE, "no such migration flags") : CL_SUCCESS;
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue command_queue, cl_uint num_mem_objects,
                                  const cl_mem *mem_objects, cl_mem_migration_flags flags,
                                  cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                                  cl_event *event) {
  API_CALL();
  const enqueuing call = {command_queue,
                          CL_COMMAND_MIGRATE_MEM_OBJECTS,
                          num_events_in_wait_list,
                          event_wait_list,
                          event,
                          false};
  TRY(check_enqueuing(&call));
  if (num_mem_objects == 0 || !mem_objects) return REFUSE(CL_INVALID_VALUE, "the list is empty");
  TRY(check_migration_flags(flags));
  for (cl_uint i = 0; i < num_mem_objects; i++) {
    TRY(object_check(mem_objects[i], &memory_kind));
    if (mem_objects[i]->context != command_queue->context) {
      return REFUSE(CL_INVALID_CONTEXT, "entry %u of the list is of another context", i);
    }
    if (flags == 0) TRY(memory_check_usable_on(mem_objects[i], command_queue->lane->device));
  }
  /* With either flag no byte need move: the host fetches what it maps, when it maps it. */
  cl_uint moved = flags == 0 ? num_mem_objects : 0;
  command *migration = marker_new(command_queue->context, command_queue->lane, moved);
  for (cl_uint i = 0; migration && i < moved; i++) {
    command_add_access(migration, mem_objects[i], mem_objects[i]->bytes, ACCESS_READ);
  }
  return submit(&call, migration);
}

cl_int clRetainMemObject(cl_mem memobj) {
  API_CALL();
  return object_retain_for_program(memobj, &memory_kind);
}

cl_int clReleaseMemObject(cl_mem memobj) {
  API_CALL();
  /* Its destructor callback may look at the array, and must not wait for the queue's next wait. */
  if (object_is(memobj, &memory_kind) && memobj->base.program_references == 1) {
    cl_command_queue debtor = host_array_debtor(memobj);
    if (debtor) TRY(submit_debts(debtor));
    bytes_await(memobj);
    /* The program may count on the room that it frees. */
    if (memobj->root->size > LARGE_OBJECT || !list_is_empty(&memobj->end_callbacks)) {
      reuse_await_unseen(memobj->root);
    }
  }
  return callback_release_for_program(memobj, &memory_kind);
}

cl_int clSetMemObjectDestructorCallback(cl_mem memobj,
                                        void(CL_CALLBACK *pfn_notify)(cl_mem, void *),
                                        void *user_data) {
  API_CALL();
  TRY(object_check(memobj, &memory_kind));
  if (!pfn_notify) return REFUSE(CL_INVALID_VALUE, "the callback is NULL");
  return callback_register(&memobj->end_callbacks,
                           (callback){.on_memory_end = pfn_notify, .user_data = user_data});
}

static cl_uint count_mappings(cl_mem memory) {
  cl_uint count = 0;
  LIST_EACH(node, &memory->mappings) { count++; }
  return count;
}

cl_int clGetMemObjectInfo(cl_mem memobj, cl_mem_info param_name, size_t param_value_size,
                          void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(memobj, &memory_kind));
  bool uses_host = memobj->flags & CL_MEM_USE_HOST_PTR;
  cl_mem parent = memory_shown_parent(memobj);
  const allocation *under = memobj->root->allocation;
  switch (param_name) {
    case CL_MEM_TYPE:
      return INFO_VALUE(&query, cl_mem_object_type, memobj->type);
    case CL_MEM_FLAGS:
      return INFO_VALUE(&query, cl_mem_flags, memobj->flags);
    case CL_MEM_SIZE:
      return INFO_VALUE(&query, size_t, memobj->size);
    case CL_MEM_HOST_PTR:
      return INFO_VALUE(&query, void *,
                        uses_host ? contents_address(memobj->root) + memobj->bytes.begin : NULL);
    case CL_MEM_MAP_COUNT:
      return INFO_VALUE(&query, cl_uint, count_mappings(memobj));
    case CL_MEM_REFERENCE_COUNT:
      return INFO_VALUE(&query, cl_uint, memobj->base.program_references);
    case CL_MEM_CONTEXT:
      return INFO_VALUE(&query, cl_context, memobj->context);
    case CL_MEM_ASSOCIATED_MEMOBJECT:
      return INFO_VALUE(&query, cl_mem, parent);
    case CL_MEM_OFFSET:
      return INFO_VALUE(
          &query, size_t,
          parent && !memory_is_image(memobj) ? memobj->bytes.begin - parent->bytes.begin : 0);
    case CL_MEM_USES_SVM_POINTER:
      return INFO_VALUE(&query, cl_bool, under && (under->is.kind & ALLOCATIONS_SVM));
    case CL_MEM_PROPERTIES:
      return info_bytes(&query, &(cl_mem_properties){0},
                        memobj->has_property_list ? sizeof(cl_mem_properties) : 0);
    default:
      return info_unknown(param_name);
  }
}
