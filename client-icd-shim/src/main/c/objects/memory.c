#include "objects/memory.h"

#include <stdlib.h>

#include "objects/callback.h"
#include "util/refusal.h"

static void destroy(void *memory) {
  cl_mem self = memory;
  if (callback_announce_end(&self->end_callbacks, self)) return;
  /* A mapping starts with its node. */
  for (list *node; (node = list_pop(&self->mappings));) free(node);
  object_end_attachments(self);
  object_release(self->parent);
  object_release(self->context);
  object_free(self);
}

const object_kind memory_kind = {"memory object", CL_INVALID_MEM_OBJECT, destroy};

cl_mem memory_new(cl_context context, cl_mem_object_type type, cl_mem_flags flags, cl_mem parent,
                  size_t offset, size_t size) {
  cl_mem self = object_new(&memory_kind, sizeof *self);
  if (!self) return NULL;
  self->context = object_retain(context);
  self->type = type;
  self->flags = flags;
  self->size = size;
  list_init(&self->end_callbacks);
  list_init(&self->mappings);
  self->parent = object_retain(parent);
  self->root = parent ? parent->root : self;
  self->bytes.begin = parent ? parent->bytes.begin + offset : 0;
  self->bytes.end = self->bytes.begin + size;
  return self;
}

cl_int memory_check_usable_on(cl_mem self, cl_device_id device) {
  if (self->context->device_count == 1) return CL_SUCCESS;
  if (self->bytes.begin % device->base_alignment != 0) {
    return REFUSE(CL_MISALIGNED_SUB_BUFFER_OFFSET,
                  "this device needs offsets in steps of %zu bytes", device->base_alignment);
  }
  size_t most = device_most_allocation(device, self->root->flags);
  if (self->root->bytes.end > most) {
    return REFUSE(CL_MEM_OBJECT_ALLOCATION_FAILURE, "this device takes at most %zu bytes at once",
                  most);
  }
  if (!memory_is_image(self)) return CL_SUCCESS;
  if (!device_number(device, CL_DEVICE_IMAGE_SUPPORT)) {
    return REFUSE(CL_INVALID_OPERATION, "this device has no images");
  }
  if (self->parent && self->type == CL_MEM_OBJECT_IMAGE2D &&
      !device_number(device, CL_DEVICE_IMAGE_PITCH_ALIGNMENT)) {
    return REFUSE(CL_INVALID_OPERATION, "this device has no 2D images over buffers");
  }
  if (!device_fits_image(device, self->type, self->extent)) {
    return REFUSE(CL_INVALID_IMAGE_SIZE, "the image is too large for this device");
  }
  if (!device_supports_format(device, memory_kernel_access(self->flags), self->type,
                              self->format)) {
    return REFUSE(CL_IMAGE_FORMAT_NOT_SUPPORTED, "this device lacks the image's format");
  }
  return CL_SUCCESS;
}

memory_recipe memory_recipe_of(cl_mem self) {
  /* What several devices compute for one that the program sees, kernels read to merge it. */
  bool is_merged = context_has_hidden_devices(self->context) && !memory_is_image(self) &&
                   !(self->flags & CL_MEM_READ_ONLY);
  return (memory_recipe){.type = self->type,
                         .flags = is_merged ? CL_MEM_READ_WRITE : memory_kernel_access(self->flags),
                         .offset = self->bytes.begin,
                         .size = self->size,
                         .format = self->format,
                         .extent = self->extent,
                         .row_pitch = self->row_pitch};
}
