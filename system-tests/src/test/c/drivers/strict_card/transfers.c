// Reads, writes, copies and fills. Each allocates what it names, and one that touches host memory
// that is not pinned blocks, whatever the program asked for.
#include "card.h"

#define EVENTS cl_uint count, const cl_event *after, cl_event *event
#define USE(memory)                                \
  do {                                             \
    cl_int status_ = make_resident(queue, memory); \
    if (status_ != CL_SUCCESS) return status_;     \
  } while (0)

static cl_bool blocks(cl_command_queue queue, cl_bool asked, const void *host, const char *what) {
  if (asked) note_wait();
  // A call that waited for its own caller would never return.
  if (asked || is_pinned(host) || has_open_user_events()) return asked;
  report(card_of_queue(queue), "%s blocks, as its host memory is not pinned", what);
  note_wait();
  return CL_TRUE;
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, EVENTS) {
  USE(buffer);
  return pocl.clEnqueueReadBuffer(queue, buffer, blocks(queue, blocking, host, "a buffer read"),
                                  offset, size, host, count, after, event);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, EVENTS) {
  USE(buffer);
  return pocl.clEnqueueWriteBuffer(queue, buffer, blocks(queue, blocking, host, "a buffer write"),
                                   offset, size, host, count, after, event);
}

static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                             const size_t *origin, const size_t *host_origin, const size_t *region,
                             size_t row, size_t slice, size_t host_row, size_t host_slice,
                             void *host, EVENTS) {
  USE(buffer);
  return pocl.clEnqueueReadBufferRect(queue, buffer, blocks(queue, blocking, host, "a buffer read"),
                                      origin, host_origin, region, row, slice, host_row, host_slice,
                                      host, count, after, event);
}

static cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                              const size_t *origin, const size_t *host_origin, const size_t *region,
                              size_t row, size_t slice, size_t host_row, size_t host_slice,
                              const void *host, EVENTS) {
  USE(buffer);
  return pocl.clEnqueueWriteBufferRect(
      queue, buffer, blocks(queue, blocking, host, "a buffer write"), origin, host_origin, region,
      row, slice, host_row, host_slice, host, count, after, event);
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                         const size_t *origin, const size_t *region, size_t row, size_t slice,
                         void *host, EVENTS) {
  USE(image);
  return pocl.clEnqueueReadImage(queue, image, blocks(queue, blocking, host, "an image read"),
                                 origin, region, row, slice, host, count, after, event);
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                          const size_t *origin, const size_t *region, size_t row, size_t slice,
                          const void *host, EVENTS) {
  USE(image);
  return pocl.clEnqueueWriteImage(queue, image, blocks(queue, blocking, host, "an image write"),
                                  origin, region, row, slice, host, count, after, event);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t from,
                          size_t to, size_t size, EVENTS) {
  USE(source);
  USE(target);
  return pocl.clEnqueueCopyBuffer(queue, source, target, from, to, size, count, after, event);
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem source, cl_mem target,
                             const size_t *from, const size_t *to, const size_t *region,
                             size_t from_row, size_t from_slice, size_t to_row, size_t to_slice,
                             EVENTS) {
  USE(source);
  USE(target);
  return pocl.clEnqueueCopyBufferRect(queue, source, target, from, to, region, from_row, from_slice,
                                      to_row, to_slice, count, after, event);
}

static cl_int copy_image(cl_command_queue queue, cl_mem source, cl_mem target, const size_t *from,
                         const size_t *to, const size_t *region, EVENTS) {
  USE(source);
  USE(target);
  return pocl.clEnqueueCopyImage(queue, source, target, from, to, region, count, after, event);
}

static cl_int image_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                              const size_t *origin, const size_t *region, size_t offset, EVENTS) {
  USE(image);
  USE(buffer);
  return pocl.clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset, count, after,
                                         event);
}

static cl_int buffer_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                              const size_t *origin, const size_t *region, EVENTS) {
  USE(buffer);
  USE(image);
  return pocl.clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region, count, after,
                                         event);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, EVENTS) {
  USE(buffer);
  return pocl.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, count, after,
                                  event);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour,
                         const size_t origin[3], const size_t region[3], EVENTS) {
  USE(image);
  return pocl.clEnqueueFillImage(queue, image, colour, origin, region, count, after, event);
}

static cl_int migrate(cl_command_queue queue, cl_uint objects, const cl_mem *memory,
                      cl_mem_migration_flags flags, EVENTS) {
  for (cl_uint i = 0; memory && !(flags & CL_MIGRATE_MEM_OBJECT_HOST) && i < objects; i++) {
    USE(memory[i]);
  }
  return pocl.clEnqueueMigrateMemObjects(queue, objects, memory, flags, count, after, event);
}

void patch_transfers(cl_icd_dispatch *table) {
  table->clEnqueueReadBuffer = read_buffer;
  table->clEnqueueWriteBuffer = write_buffer;
  table->clEnqueueReadBufferRect = read_rectangle;
  table->clEnqueueWriteBufferRect = write_rectangle;
  table->clEnqueueReadImage = read_image;
  table->clEnqueueWriteImage = write_image;
  table->clEnqueueCopyBuffer = copy_buffer;
  table->clEnqueueCopyBufferRect = copy_rectangle;
  table->clEnqueueCopyImage = copy_image;
  table->clEnqueueCopyImageToBuffer = image_to_buffer;
  table->clEnqueueCopyBufferToImage = buffer_to_image;
  table->clEnqueueFillBuffer = fill_buffer;
  table->clEnqueueFillImage = fill_image;
  table->clEnqueueMigrateMemObjects = migrate;
}
