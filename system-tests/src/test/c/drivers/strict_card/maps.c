// Maps are copies: into the program's memory if it gave the object some, else into new memory. A
// native kernel makes each copy, just ahead of PoCL's own map or unmap, whose event the program
// gets.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "card.h"

#define COPY_ALIGNMENT 4096

struct side {
  char *bytes;
  size_t row_pitch, slice_pitch;
};

struct mapping {
  cl_mem memory;
  cl_map_flags flags;
  struct side card, host;
  bool owns_host;
  size_t row, rows, slices;
  // Held until the fields above are known, which is after the copy has been enqueued.
  pthread_mutex_t unfinished;
  LIST_ENTRY(mapping) link;
};

static LIST_HEAD(, mapping) mappings;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void copy(const struct mapping *mapping, struct side to, struct side from) {
  for (size_t z = 0; z < mapping->slices; z++) {
    for (size_t y = 0; y < mapping->rows; y++) {
      memcpy(to.bytes + z * to.slice_pitch + y * to.row_pitch,
             from.bytes + z * from.slice_pitch + y * from.row_pitch, mapping->row);
    }
  }
}

static void CL_CALLBACK copy_out(void *argument) {
  struct mapping *mapping = *(struct mapping **)argument;
  pthread_mutex_lock(&mapping->unfinished);
  pthread_mutex_unlock(&mapping->unfinished);
  if (!mapping->card.bytes) {
    free(mapping);
  } else if (!(mapping->flags & CL_MAP_WRITE_INVALIDATE_REGION)) {
    copy(mapping, mapping->host, mapping->card);
  }
}

static void CL_CALLBACK copy_back(void *argument) {
  struct mapping *mapping = *(struct mapping **)argument;
  if (mapping->flags != CL_MAP_READ) copy(mapping, mapping->card, mapping->host);
  if (mapping->owns_host) free(mapping->host.bytes);
  free(mapping);
}

static struct mapping *begin(cl_command_queue queue, cl_mem memory, cl_map_flags flags,
                             cl_uint count, const cl_event *after, cl_event *copied,
                             cl_int *status) {
  struct mapping *mapping = allocate(sizeof *mapping);
  *mapping =
      (struct mapping){.memory = memory, .flags = flags, .unfinished = PTHREAD_MUTEX_INITIALIZER};
  pthread_mutex_lock(&mapping->unfinished);
  cl_int error = pocl.clEnqueueNativeKernel(queue, copy_out, &mapping, sizeof(struct mapping *), 0,
                                            NULL, NULL, count, after, copied);
  if (error == CL_SUCCESS) return mapping;
  pthread_mutex_unlock(&mapping->unfinished);
  free(mapping);
  return refuse(error, status);
}

// `mapped` is the event of PoCL's map, or NULL if that was refused.
static void *finish(struct mapping *mapping, cl_event copied, cl_event mapped, cl_bool blocking,
                    cl_event *event, cl_int *status) {
  pocl.clReleaseEvent(copied);
  if (!mapped) {
    pthread_mutex_unlock(&mapping->unfinished);
    return NULL;
  }
  mapping->owns_host = !mapping->host.bytes;
  if (mapping->owns_host) {
    size_t size = mapping->row * mapping->rows * mapping->slices;
    mapping->host.bytes =
        aligned_alloc(COPY_ALIGNMENT, (size / COPY_ALIGNMENT + 1) * COPY_ALIGNMENT);
    if (!mapping->host.bytes) abort();
  }
  void *host = mapping->host.bytes;
  pthread_mutex_lock(&lock);
  LIST_INSERT_HEAD(&mappings, mapping, link);
  pthread_mutex_unlock(&lock);
  pthread_mutex_unlock(&mapping->unfinished);
  cl_int error = blocking ? pocl.clWaitForEvents(1, &mapped) : CL_SUCCESS;
  if (event && error == CL_SUCCESS) {
    *event = mapped;
  } else {
    pocl.clReleaseEvent(mapped);
  }
  return error == CL_SUCCESS ? host : refuse(error, status);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t size, cl_uint count, const cl_event *after,
                        cl_event *event, cl_int *status) {
  cl_int error = make_resident(queue, buffer);
  if (error != CL_SUCCESS) return refuse(error, status);
  struct host_side host = host_side_of(buffer);
  if (!host.maps_copy) {
    return pocl.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, count, after,
                                   event, status);
  }
  cl_event copied = NULL;
  cl_event mapped = NULL;
  struct mapping *mapping = begin(queue, buffer, flags, count, after, &copied, status);
  if (!mapping) return NULL;
  mapping->card.bytes = pocl.clEnqueueMapBuffer(queue, buffer, CL_FALSE, flags, offset, size, 1,
                                                &copied, &mapped, status);
  mapping->row = size;
  mapping->rows = mapping->slices = 1;
  if (host.memory) mapping->host.bytes = host.memory + offset;
  return finish(mapping, copied, mapped, blocking, event, status);
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                       const size_t *origin, const size_t *region, size_t *row_pitch,
                       size_t *slice_pitch, cl_uint count, const cl_event *after, cl_event *event,
                       cl_int *status) {
  cl_int error = make_resident(queue, image);
  if (error != CL_SUCCESS) return refuse(error, status);
  struct host_side host = host_side_of(image);
  if (!host.maps_copy) {
    return pocl.clEnqueueMapImage(queue, image, blocking, flags, origin, region, row_pitch,
                                  slice_pitch, count, after, event, status);
  }
  cl_event copied = NULL;
  cl_event mapped = NULL;
  struct mapping *mapping = begin(queue, image, flags, count, after, &copied, status);
  if (!mapping) return NULL;
  char *bytes = pocl.clEnqueueMapImage(queue, image, CL_FALSE, flags, origin, region, row_pitch,
                                       slice_pitch, 1, &copied, &mapped, status);
  if (bytes) {
    size_t pixel = 0;
    cl_mem_object_type type = 0;
    pocl.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL);
    pocl.clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof type, &type, NULL);
    bool rows_are_layers = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    mapping->card = (struct side){bytes, *row_pitch, slice_pitch ? *slice_pitch : 0};
    mapping->row = region[0] * pixel;
    mapping->rows = rows_are_layers ? 1 : region[1];
    mapping->slices = rows_are_layers ? region[1] : region[2];
    mapping->host = (struct side){NULL, mapping->row, mapping->row * mapping->rows};
    if (host.memory) {
      size_t y_pitch = rows_are_layers ? host.slice_pitch : host.row_pitch;
      char *first =
          host.memory + origin[2] * host.slice_pitch + origin[1] * y_pitch + origin[0] * pixel;
      mapping->host = (struct side){first, host.row_pitch, host.slice_pitch};
    }
    if (mapping->host.row_pitch) *row_pitch = mapping->host.row_pitch;
    bool has_slices =
        rows_are_layers || type == CL_MEM_OBJECT_IMAGE2D_ARRAY || type == CL_MEM_OBJECT_IMAGE3D;
    if (slice_pitch) *slice_pitch = has_slices ? mapping->host.slice_pitch : 0;
  }
  return finish(mapping, copied, mapped, blocking, event, status);
}

static cl_int unmap(cl_command_queue queue, cl_mem memory, void *host, cl_uint count,
                    const cl_event *after, cl_event *event) {
  pthread_mutex_lock(&lock);
  struct mapping *mapping = LIST_FIRST(&mappings);
  while (mapping && (mapping->memory != memory || mapping->host.bytes != host)) {
    mapping = LIST_NEXT(mapping, link);
  }
  if (mapping) LIST_REMOVE(mapping, link);
  pthread_mutex_unlock(&lock);
  if (!mapping) return pocl.clEnqueueUnmapMemObject(queue, memory, host, count, after, event);
  void *card = mapping->card.bytes;
  cl_event copied = NULL;
  cl_int status = pocl.clEnqueueNativeKernel(queue, copy_back, &mapping, sizeof(struct mapping *),
                                             0, NULL, NULL, count, after, &copied);
  if (status != CL_SUCCESS) {
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&mappings, mapping, link);
    pthread_mutex_unlock(&lock);
    return status;
  }
  status = pocl.clEnqueueUnmapMemObject(queue, memory, card, 1, &copied, event);
  pocl.clReleaseEvent(copied);
  return status;
}

void patch_maps(cl_icd_dispatch *table) {
  table->clEnqueueMapBuffer = map_buffer;
  table->clEnqueueMapImage = map_image;
  table->clEnqueueUnmapMemObject = unmap;
}
