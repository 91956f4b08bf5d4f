#include "core/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/callback.h"
#include "core/coherence.h"
#include "core/host_array.h"
#include "core/refusal.h"
#include "core/scheduler.h"
#include "session/lock.h"
#include "util/sizes.h"

enum {
  /* Enough for every OpenCL type. Larger blocks come from mmap, in zeroed pages as needed. */
  HOST_ALIGNMENT = 512,
  MAPPED_HOST_FROM = 128 << 10,
  /* With one device, larger first contents go to it at once, and are not copied here first. */
  KEPT_CONTENTS_UP_TO = 1 << 20,
};

static bool allocate_host(cl_mem root) {
  void *bytes = NULL;
  if (root->size >= MAPPED_HOST_FROM) {
    bytes = mmap(NULL, root->size, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED) return false;
    madvise(bytes, root->size, MADV_HUGEPAGE);
  } else {
    if (posix_memalign(&bytes, HOST_ALIGNMENT, root->size) != 0) return false;
    memset(bytes, 0, root->size);
  }
  root->host = bytes;
  return true;
}

static void free_host(cl_mem root) {
  if (!root->host || ((root->flags & CL_MEM_USE_HOST_PTR) && !root->array)) return;
  if (root->shared_host) {
    segment_release(root->shared_host);
  } else if (root->size >= MAPPED_HOST_FROM) {
    munmap(root->host, root->size);
  } else {
    free(root->host);
  }
  root->host = NULL;
}

uint8_t *memory_program_bytes(cl_mem root) { return root->array ? root->array->bytes : root->host; }

void memory_trim_host(cl_mem root) {
  if (!root->was_mapped && !root->array && root->uploads == 0 && root->on_host.held.count == 0) {
    free_host(root);
  }
}

static void clear_replica(replica *cleared) {
  range_set_clear(&cleared->valid);
  range_set_clear(&cleared->held);
}

static void destroy(void *memory) {
  cl_mem self = memory;
  if (callback_announce_end(&self->end_callbacks, self)) return;
  remote_release_all(&self->remotes);
  /* A mapping starts with its node. */
  for (list *node; (node = list_pop(&self->mappings));) free(node);
  while (self->replicas) {
    replica *first = self->replicas;
    self->replicas = first->next;
    clear_replica(first);
    free(first);
  }
  clear_replica(&self->on_host);
  range_set_clear(&self->lost);
  free_host(self);
  host_array_free(self->array);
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

static region whole(cl_mem root) {
  if (memory_is_image(root)) return region_of_image(root, (size_t[3]){0}, root->extent);
  return region_of_buffer(root, 0, box_of_bytes(root->size));
}

static cl_int upload_now(cl_mem root, uint8_t *contents) {
  seat *where = &root->context->seats[0];
  TRY(seat_connect(where));
  command *write = command_new(root->context, lane_for_service(where), WORK_WRITE, 1, 0);
  if (!write) return OUT_OF_MEMORY();
  command_set_target(write, root, whole(root));
  write->transfer.host = region_in_host(&write->target, contents);
  lock_call()->bytes += region_packed_size(&write->target);
  scheduler_start(write);
  scheduler_run();
  command_wait(write);
  cl_int status = write->status;
  object_release(write);
  return status == CL_COMPLETE ? CL_SUCCESS : REFUSE(status, "the first contents were not taken");
}

static cl_int take_contents(cl_mem root, uint8_t *contents) {
  if ((root->flags & CL_MEM_USE_HOST_PTR) && host_array_is_expected(root->context)) {
    root->array = host_array_new(root, contents);
    return root->array && allocate_host(root) ? CL_SUCCESS : OUT_OF_MEMORY();
  }
  if (root->flags & CL_MEM_USE_HOST_PTR) {
    root->host = contents;
  } else if (root->context->seat_count == 1 && root->size > KEPT_CONTENTS_UP_TO) {
    return upload_now(root, contents);
  } else {
    if (!allocate_host(root)) return OUT_OF_MEMORY();
    /* The program's last row need not have its padding. */
    region all = whole(root);
    size_t span = box_span(region_in_host(&all, contents).shape);
    call *current = lock_release();
    memcpy(root->host, contents, span);
    lock_acquire(current);
  }
  coherence_note_host_write(root, root->bytes);
  return root->is_untracked ? OUT_OF_MEMORY() : CL_SUCCESS;
}

cl_int memory_publish(cl_mem self, void *host_pointer) {
  cl_int status = host_pointer ? take_contents(self, host_pointer) : CL_SUCCESS;
  if (status == CL_SUCCESS) return object_publish(self);
  object_release(self);
  return status;
}

static uint64_t kernel_access(cl_mem self) {
  return (self->flags & MEMORY_KERNEL_ACCESS) ? self->flags & MEMORY_KERNEL_ACCESS
                                              : CL_MEM_READ_WRITE;
}

cl_int memory_check_usable_on(cl_mem self, cl_device_id device) {
  if (self->context->seat_count == 1) return CL_SUCCESS;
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
  if (!device_fits_image(device, self->type, self->extent)) {
    return REFUSE(CL_INVALID_IMAGE_SIZE, "the image is too large for this device");
  }
  if (!device_supports_format(device, kernel_access(self), self->type, self->format)) {
    return REFUSE(CL_IMAGE_FORMAT_NOT_SUPPORTED, "this device lacks the image's format");
  }
  return CL_SUCCESS;
}

static void describe_image(cl_mem self, Clpool__CreateImage *image) {
  image->image_type = self->type;
  image->channel_order = self->format.image_channel_order;
  image->channel_type = self->format.image_channel_data_type;
  image->width = self->extent[0];
  if (self->type == CL_MEM_OBJECT_IMAGE1D_ARRAY) {
    image->array_size = self->extent[1];
  } else if (self->type != CL_MEM_OBJECT_IMAGE1D && self->type != CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    image->height = self->extent[1];
  }
  if (self->type == CL_MEM_OBJECT_IMAGE2D_ARRAY) image->array_size = self->extent[2];
  if (self->type == CL_MEM_OBJECT_IMAGE3D) image->depth = self->extent[2];
}

/* The kernels that merge a split launch read what it wrote. */
static uint64_t buffer_access(cl_mem self, const seat *where) {
  bool is_merged = where->device->is_fused && !(self->flags & CL_MEM_READ_ONLY);
  return is_merged ? CL_MEM_READ_WRITE : kernel_access(self);
}

static uint64_t create_remote(cl_mem self, const seat *where, uint64_t parent) {
  uint64_t id = remote_add(&self->remotes, where);
  if (id == 0) return 0;
  Clpool__CreateImage image = CLPOOL__CREATE_IMAGE__INIT;
  Clpool__CreateSubBuffer part = CLPOOL__CREATE_SUB_BUFFER__INIT;
  Clpool__CreateBuffer buffer = CLPOOL__CREATE_BUFFER__INIT;
  Clpool__ToWorker message = CLPOOL__TO_WORKER__INIT;
  if (memory_is_image(self)) {
    image.id = id;
    image.device = seat_device_index(where);
    image.access = kernel_access(self);
    image.buffer = parent;
    describe_image(self, &image);
    message.kind_case = CLPOOL__TO_WORKER__KIND_CREATE_IMAGE;
    message.create_image = &image;
  } else if (self->parent) {
    part.id = id;
    part.parent = parent;
    part.access = buffer_access(self, where);
    part.offset = self->bytes.begin;
    part.size = self->size;
    message.kind_case = CLPOOL__TO_WORKER__KIND_CREATE_SUB_BUFFER;
    message.create_sub_buffer = &part;
  } else {
    buffer.id = id;
    buffer.device = seat_device_index(where);
    buffer.access = buffer_access(self, where);
    buffer.size = self->size;
    message.kind_case = CLPOOL__TO_WORKER__KIND_CREATE_BUFFER;
    message.create_buffer = &buffer;
  }
  session_post(where->session, &message, NULL);
  return id;
}

uint64_t memory_remote_id(cl_mem self, const seat *where) {
  uint64_t id = remote_find(self->remotes, where);
  if (id != 0) return id;
  /* At most an image over a sub-buffer of a buffer. */
  cl_mem lineage[] = {self->root, self->parent ? self->parent : self, self};
  for (size_t i = 0; i < sizeof lineage / sizeof(cl_mem); i++) {
    uint64_t known = remote_find(lineage[i]->remotes, where);
    id = known != 0 ? known : create_remote(lineage[i], where, id);
    if (id == 0) break;
  }
  return id;
}

/* With one device on this host, the worker's own storage can be where maps point. */
static void try_sharing(cl_mem root) {
  seat *where = &root->context->seats[0];
  if (root->context->seat_count != 1 || memory_is_image(root) || root->size < MAPPED_HOST_FROM ||
      !seat_is_alive(where) || !where->session->stream || !stream_is_unix(where->session->stream)) {
    return;
  }
  Clpool__ShareBuffer share = CLPOOL__SHARE_BUFFER__INIT;
  share.buffer = memory_remote_id(root, where);
  if (share.buffer == 0) return;
  Clpool__Request message = CLPOOL__REQUEST__INIT;
  message.kind_case = CLPOOL__REQUEST__KIND_SHARE_BUFFER;
  message.share_buffer = &share;
  request asked;
  request_start(&asked, where->session, &message);
  if (request_wait(&asked) == CL_SUCCESS && !root->host) {
    segment *shared = id_map_get(&where->session->segments, asked.answer->reply->segment);
    if (shared && shared->size >= root->size) {
      shared->references++;
      root->shared_host = shared;
      root->host = shared->bytes;
    }
  }
  request_discard(&asked);
}

cl_int memory_prepare_for_map(cl_mem root) {
  root->was_mapped = true;
  if (!root->host) try_sharing(root);
  return root->host || allocate_host(root) ? CL_SUCCESS : OUT_OF_MEMORY();
}
