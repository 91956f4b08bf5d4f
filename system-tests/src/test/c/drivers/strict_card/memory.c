// Buffers and images. Each lies in memory of the card's own, which is taken at the first command
// that uses it, and holds garbage unless the program gave it contents.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "card.h"

#define HOST_FLAGS (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)
#define OWN_FLAGS (HOST_FLAGS | UNRESTRICTED_SIZE)

struct storage {
  char *bytes;
  size_t size;
};

struct object {
  cl_mem handle;
  // The program's, and those of the objects that lie in this one.
  atomic_uint references;
  // What a sub-buffer or an image over a buffer lies in. These have no storage.
  struct object *parent;
  struct storage storage;
  cl_mem_flags flags;
  struct host_side host;
  bool has_contents;
  bool resident[MAX_CARDS];
  LIST_ENTRY(object) pinned;
};

static void *objects;
static LIST_HEAD(, object) pinned;
// Guards that list, and each object's contents and residence.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool is_memory(cl_mem memory) { return find_note(&objects, memory) != NULL; }

struct host_side host_side_of(cl_mem memory) {
  const struct object *object = find_note(&objects, memory);
  return object ? object->host : (struct host_side){0};
}

bool is_pinned(const void *host) {
  const char *at = host;
  pthread_mutex_lock(&lock);
  const struct object *object = LIST_FIRST(&pinned);
  while (object &&
         (at < object->storage.bytes || at >= object->storage.bytes + object->storage.size)) {
    object = LIST_NEXT(object, pinned);
  }
  pthread_mutex_unlock(&lock);
  return object != NULL;
}

cl_int make_resident(cl_command_queue queue, cl_mem memory) {
  struct object *object = find_note(&objects, memory);
  struct card *card = card_of_queue(queue);
  if (!object || !card) return CL_SUCCESS;
  while (object->parent) object = object->parent;
  size_t size = object->storage.size;
  pthread_mutex_lock(&lock);
  bool *resident = &object->resident[card - cards];
  if (!*resident && !(object->flags & CL_MEM_ALLOC_HOST_PTR)) {
    *resident = take_memory(card, size);
    if (!*resident) {
      pthread_mutex_unlock(&lock);
      report(card, "no room for %zu bytes", size);
      return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
  }
  if (!object->has_contents) memset(object->storage.bytes, GARBAGE, size);
  object->has_contents = true;
  pthread_mutex_unlock(&lock);
  return CL_SUCCESS;
}

static void CL_CALLBACK free_storage(cl_mem memory, void *data) {
  (void)memory;
  struct storage *storage = data;
  munmap(storage->bytes, storage->size);
  free(storage);
}

// An object that has no handle yet. NULL if the host has no room.
static struct object *new_object(cl_mem_flags flags, size_t size, void *host) {
  char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) return NULL;
  struct object *object = allocate(sizeof *object);
  object->storage = (struct storage){bytes, size};
  object->flags = flags & OWN_FLAGS;
  object->has_contents = host != NULL;
  object->host.maps_copy = !(flags & CL_MEM_ALLOC_HOST_PTR);
  object->host.memory = flags & CL_MEM_USE_HOST_PTR ? host : NULL;
  return object;
}

static cl_mem_flags for_pocl(cl_mem_flags flags) {
  return (flags & ~OWN_FLAGS) | CL_MEM_USE_HOST_PTR;
}

static cl_mem adopt(struct object *object, cl_mem handle) {
  if (!handle) {
    munmap(object->storage.bytes, object->storage.size);
    free(object);
    return NULL;
  }
  object->handle = handle;
  object->references = 1;
  struct storage *storage = allocate(sizeof *storage);
  *storage = object->storage;
  pocl.clSetMemObjectDestructorCallback(handle, free_storage, storage);
  if (object->flags & CL_MEM_ALLOC_HOST_PTR) {
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&pinned, object, pinned);
    pthread_mutex_unlock(&lock);
  }
  swap_note(&objects, handle, object);
  return handle;
}

static cl_mem adopt_part(cl_mem handle, cl_mem whole, size_t offset) {
  struct object *parent = find_note(&objects, whole);
  if (!handle || !parent) return handle;
  struct object *object = allocate(sizeof *object);
  *object = (struct object){.handle = handle,
                            .references = 1,
                            .parent = parent,
                            .flags = parent->flags,
                            .host = parent->host};
  if (object->host.memory) object->host.memory += offset;
  parent->references++;
  swap_note(&objects, handle, object);
  return handle;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *status) {
  size_t limit = settings.memory_bytes / (flags & UNRESTRICTED_SIZE ? 1 : 4);
  if (size == 0 || size > limit) return refuse(CL_INVALID_BUFFER_SIZE, status);
  if ((flags & CL_MEM_USE_HOST_PTR) && is_svm(host) && !settings.copies_svm) {
    return pocl.clCreateBuffer(context, flags & ~UNRESTRICTED_SIZE, size, host, status);
  }
  // PoCL judges the rest.
  cl_mem trial = pocl.clCreateBuffer(context, flags & ~UNRESTRICTED_SIZE, 1, host, status);
  if (!trial) return NULL;
  pocl.clReleaseMemObject(trial);
  struct object *object = new_object(flags, size, host);
  if (!object) return refuse(CL_OUT_OF_HOST_MEMORY, status);
  if (host) memcpy(object->storage.bytes, host, size);
  return adopt(object,
               pocl.clCreateBuffer(context, for_pocl(flags), size, object->storage.bytes, status));
}

static cl_mem create_sub_buffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *region, cl_int *status) {
  cl_mem made = pocl.clCreateSubBuffer(buffer, flags, type, region, status);
  return made ? adopt_part(made, buffer, ((const cl_buffer_region *)region)->origin) : NULL;
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *shape, void *host, cl_int *status) {
  cl_mem trial = pocl.clCreateImage(context, flags, format, shape, host, status);
  if (!trial) return NULL;
  if (shape->buffer) return adopt_part(trial, shape->buffer, 0);
  size_t pixel = 0;
  pocl.clGetImageInfo(trial, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL);
  pocl.clReleaseMemObject(trial);

  cl_mem_object_type type = shape->image_type;
  bool flat = type == CL_MEM_OBJECT_IMAGE1D || type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  bool layered = type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  size_t row = shape->image_width * pixel;
  size_t rows = flat ? 1 : shape->image_height;
  size_t slices = layered ? shape->image_array_size : 1;
  if (type == CL_MEM_OBJECT_IMAGE3D) slices = shape->image_depth;
  struct object *object = new_object(flags, row * rows * slices, host);
  if (!object) return refuse(CL_OUT_OF_HOST_MEMORY, status);
  size_t row_pitch = shape->image_row_pitch ? shape->image_row_pitch : row;
  size_t slice_pitch = shape->image_slice_pitch ? shape->image_slice_pitch : row_pitch * rows;
  object->host.row_pitch = row_pitch;
  object->host.slice_pitch = slice_pitch;
  for (size_t i = 0; host && i < rows * slices; i++) {
    memcpy(object->storage.bytes + i * row,
           (char *)host + i / rows * slice_pitch + i % rows * row_pitch, row);
  }
  cl_image_desc packed = *shape;
  packed.image_row_pitch = packed.image_slice_pitch = 0;
  return adopt(object, pocl.clCreateImage(context, for_pocl(flags), format, &packed,
                                          object->storage.bytes, status));
}

static cl_mem create_buffer_with(cl_context context, const cl_mem_properties *properties,
                                 cl_mem_flags flags, size_t size, void *host, cl_int *status) {
  if (properties && properties[0]) return refuse(CL_INVALID_PROPERTY, status);
  return create_buffer(context, flags, size, host, status);
}

static cl_mem create_image_with(cl_context context, const cl_mem_properties *properties,
                                cl_mem_flags flags, const cl_image_format *format,
                                const cl_image_desc *shape, void *host, cl_int *status) {
  if (properties && properties[0]) return refuse(CL_INVALID_PROPERTY, status);
  return create_image(context, flags, format, shape, host, status);
}

static cl_int retain_memory(cl_mem memory) {
  struct object *object = find_note(&objects, memory);
  if (object) object->references++;
  return pocl.clRetainMemObject(memory);
}

// The card has room again at once. PoCL frees an object some time after its last command.
static cl_int release_memory(cl_mem memory) {
  struct object *object = find_note(&objects, memory);
  while (object && --object->references == 0) {
    swap_note(&objects, object->handle, NULL);
    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < card_count; i++) {
      if (object->resident[i]) return_memory(&cards[i], object->storage.size);
    }
    if (!object->parent && object->flags & CL_MEM_ALLOC_HOST_PTR) LIST_REMOVE(object, pinned);
    pthread_mutex_unlock(&lock);
    struct object *parent = object->parent;
    free(object);
    object = parent;
  }
  return pocl.clReleaseMemObject(memory);
}

static cl_int memory_info(cl_mem memory, cl_mem_info name, size_t room, void *out,
                          size_t *size_out) {
  const struct object *object = find_note(&objects, memory);
  if (object && name == CL_MEM_HOST_PTR) return ANSWER(void *, object->host.memory);
  if (object && name == CL_MEM_FLAGS) {
    cl_mem_flags flags = 0;
    pocl.clGetMemObjectInfo(memory, name, sizeof flags, &flags, NULL);
    return ANSWER(cl_mem_flags, (flags & ~OWN_FLAGS) | object->flags);
  }
  return pocl.clGetMemObjectInfo(memory, name, room, out, size_out);
}

void patch_memory(cl_icd_dispatch *table) {
  table->clCreateBuffer = create_buffer;
  table->clCreateBufferWithProperties = create_buffer_with;
  table->clCreateSubBuffer = create_sub_buffer;
  table->clCreateImage = create_image;
  table->clCreateImageWithProperties = create_image_with;
  table->clRetainMemObject = retain_memory;
  table->clReleaseMemObject = release_memory;
  table->clGetMemObjectInfo = memory_info;
}
