// The operations on buffers and sub-buffers.
#include <stdlib.h>

#include "common/box.h"
#include "common/random.h"
#include "model/model.h"

static uint8_t *bytes_of(const View *view) { return view->memory->bytes + view->offset; }

static uint8_t *duplicate(const uint8_t *bytes, size_t size) {
  return memcpy(malloc(size), bytes, size);
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

// From 1 to `most`: often all or a few bytes, which take other paths than the sizes between.
static size_t any_size(size_t most) {
  size_t kind = below(4);
  return kind == 0 ? most : 1 + below(kind == 1 ? smaller(most, 64) : most);
}

View *any_view(const Memory *other_than, bool for_kernel_writes) {
  for (;;) {
    Memory *memory = &world.buffers[below(BUFFERS)];
    if (memory != other_than && !(for_kernel_writes && memory->read_only)) {
      return &memory->views[below(VIEWS)];
    }
  }
}

// PoCL 3.1 crashes when it copies a box to or from a sub-buffer.
const View *any_view_for_box_copy(const Memory *other_than) {
  const View *view = any_view(other_than, false);
  return world.gentle ? &view->memory->views[0] : view;
}

static void CL_CALLBACK free_host_memory(cl_mem buffer, void *host) {
  (void)buffer;
  free(host);
}

void buffer_create(Memory *memory) {
  const size_t least_sizes[BUFFERS] = {1 * KIB,  9 * KIB,   20 * KIB,
                                       60 * KIB, 150 * KIB, world.largest_kib * KIB};
  static const cl_mem_flags host_flags[] = {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR,
                                            CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR};
  size_t index = (size_t)(memory - world.buffers);
  size_t size = least_sizes[index] + below(least_sizes[index] / 2);
  *memory = (Memory){.bytes = random_bytes(size), .size = size, .read_only = index == 2};

  cl_mem_flags flags = host_flags[below(COUNT(host_flags))];
  // Intel's runtime refuses to fill a sub-buffer of an array that is not aligned.
  size_t alignment = world.gentle ? world.sub_buffer_alignment : sizeof(void *);
  uint8_t *host = aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
  memcpy(host, memory->bytes, size);
  cl_int status;
  cl_mem whole = clCreateBuffer(world.context, flags | (memory->read_only ? CL_MEM_READ_ONLY : 0),
                                size, host, &status);
  check_status(status, "clCreateBuffer");
  if (flags == CL_MEM_USE_HOST_PTR) {
    CL(clSetMemObjectDestructorCallback(whole, free_host_memory, host));
  } else {
    free(host);
  }

  memory->views[0] = (View){memory, whole, 0, size};
  for (size_t i = 1; i < VIEWS; i++) {
    cl_buffer_region region = {.origin = below(size - 256)};
    region.origin -= region.origin % world.sub_buffer_alignment;
    region.size = 256 + below(size - region.origin - 255);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    check_status(status, "clCreateSubBuffer");
    memory->views[i] = (View){memory, part, region.origin, region.size};
  }
}

void memory_release(Memory *memory) {
  for (size_t i = 0; i < VIEWS && memory->views[i].handle; i++) {
    CL(clReleaseMemObject(memory->views[i].handle));
  }
  free(memory->bytes);
}

// Commands may still be using the old buffer.
void buffer_replace(void) {
  Memory *memory = &world.buffers[below(BUFFERS)];
  memory_release(memory);
  buffer_create(memory);
}

static void read_range(const View *view, size_t offset, size_t size) {
  Step step;
  uint8_t *host = calloc(size, 1);
  step_begin(&step, view, NULL, below(4) == 0);
  CL(clEnqueueReadBuffer(step.queue->handle, view->handle, step.blocking, offset, size, host,
                         WAITS(step)));
  step_end(&step);
  step_keep(&step, host, duplicate(bytes_of(view) + offset, size), size);
}

void buffer_check_whole(Memory *memory) { read_range(&memory->views[0], 0, memory->size); }

void buffer_read(void) {
  const View *view = any_view(NULL, false);
  size_t size = any_size(view->size);
  read_range(view, below(view->size - size + 1), size);
}

void buffer_write(void) {
  const View *view = any_view(NULL, false);
  size_t size = any_size(view->size);
  size_t offset = below(view->size - size + 1);
  uint8_t *host = random_bytes(size);
  memcpy(bytes_of(view) + offset, host, size);
  Step step;
  step_begin(&step, NULL, view, below(6) == 0);
  CL(clEnqueueWriteBuffer(step.queue->handle, view->handle, step.blocking, offset, size, host,
                          WAITS(step)));
  step_end(&step);
  step_keep(&step, host, NULL, size);
}

// A box of which any_layout can place one in `size` bytes, which are at least 256.
static void any_box(size_t box[3], size_t size) {
  box[2] = 1 + below(3);
  box[1] = 1 + below(smaller(size / 64, 40));
  box[0] = 1 + below(size / (box[2] + 1) / (box[1] + 2));
}

static Layout any_layout(const size_t box[3], size_t size) {
  size_t widest = size / (box[2] + 1) / (box[1] + 2);
  Layout at = {.row_pitch = box[0] + below(widest - box[0] + 1)};
  at.slice_pitch = at.row_pitch * (box[1] + below(2));
  at.origin[0] = below(at.row_pitch - box[0] + 1);
  at.origin[1] = below(2);
  at.origin[2] = below(2);
  return at;
}

static void transfer_rect(bool writes) {
  const View *view = any_view(NULL, false);
  size_t box[3];
  any_box(box, view->size);
  Layout at = any_layout(box, view->size);
  Layout host_at = any_layout(box, view->size);
  size_t size = layout_end(host_at, box);
  uint8_t *host = random_bytes(size);
  uint8_t *expected = NULL;
  Step step;
  step_begin(&step, writes ? NULL : view, writes ? view : NULL, below(5) == 0);
  if (writes) {
    box_copy(bytes_of(view), at, host, host_at, box);
    CL(clEnqueueWriteBufferRect(step.queue->handle, view->handle, step.blocking, at.origin,
                                host_at.origin, box, at.row_pitch, at.slice_pitch,
                                host_at.row_pitch, host_at.slice_pitch, host, WAITS(step)));
  } else {
    expected = duplicate(host, size);
    box_copy(expected, host_at, bytes_of(view), at, box);
    CL(clEnqueueReadBufferRect(step.queue->handle, view->handle, step.blocking, at.origin,
                               host_at.origin, box, at.row_pitch, at.slice_pitch, host_at.row_pitch,
                               host_at.slice_pitch, host, WAITS(step)));
  }
  step_end(&step);
  step_keep(&step, host, expected, size);
}

void buffer_read_rect(void) { transfer_rect(false); }

void buffer_write_rect(void) { transfer_rect(true); }

void buffer_copy(void) {
  const View *source = any_view(NULL, false);
  const View *target = below(5) == 0 ? source : any_view(source->memory, false);
  // Within one buffer, from the first half to the second.
  size_t start = source == target ? source->size / 2 : 0;
  size_t source_end = source == target ? start : source->size;
  size_t size = any_size(smaller(source_end, target->size - start));
  size_t from = below(source_end - size + 1);
  size_t to = start + below(target->size - start - size + 1);
  memcpy(bytes_of(target) + to, bytes_of(source) + from, size);
  Step step;
  step_begin(&step, source, target, false);
  CL(clEnqueueCopyBuffer(step.queue->handle, source->handle, target->handle, from, to, size,
                         WAITS(step)));
  step_end(&step);
}

void buffer_copy_rect(void) {
  const View *source = any_view_for_box_copy(NULL);
  const View *target = any_view_for_box_copy(source->memory);
  size_t box[3];
  any_box(box, smaller(source->size, target->size));
  Layout from = any_layout(box, source->size);
  Layout to = any_layout(box, target->size);
  box_copy(bytes_of(target), to, bytes_of(source), from, box);
  Step step;
  step_begin(&step, source, target, false);
  CL(clEnqueueCopyBufferRect(step.queue->handle, source->handle, target->handle, from.origin,
                             to.origin, box, from.row_pitch, from.slice_pitch, to.row_pitch,
                             to.slice_pitch, WAITS(step)));
  step_end(&step);
}

void buffer_fill(void) {
  const View *view = any_view(NULL, false);
  uint8_t pattern[128];
  size_t unit = (size_t)1 << below(8);
  random_fill(&world.random, pattern, unit);
  size_t count = any_size(view->size / unit);
  size_t offset = unit * below(view->size / unit - count + 1);
  for (size_t i = 0; i < count * unit; i++) bytes_of(view)[offset + i] = pattern[i & (unit - 1)];
  Step step;
  step_begin(&step, NULL, view, false);
  CL(clEnqueueFillBuffer(step.queue->handle, view->handle, pattern, unit, offset, count * unit,
                         WAITS(step)));
  step_end(&step);
}

void buffer_map(void) {
  static const cl_map_flags choices[] = {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE,
                                         CL_MAP_WRITE_INVALIDATE_REGION};
  cl_map_flags flags = choices[below(COUNT(choices))];
  const View *view = any_view(NULL, false);
  size_t size = any_size(view->size);
  size_t offset = below(view->size - size + 1);
  uint8_t *model = bytes_of(view) + offset;

  Step step;
  step_begin(&step, view, flags == CL_MAP_READ ? NULL : view, true);
  cl_int status;
  cl_bool blocking = below(2) == 0;
  uint8_t *mapped = clEnqueueMapBuffer(step.queue->handle, view->handle, blocking, flags, offset,
                                       size, WAITS(step), &status);
  check_status(status, "clEnqueueMapBuffer");
  if (!blocking) CL(clWaitForEvents(1, &step.event));
  step_end(&step);

  bool whole = flags == CL_MAP_WRITE_INVALIDATE_REGION;
  if (!whole) check_bytes(mapped, model, size, world.operation);
  if (flags != CL_MAP_READ) {
    size_t changed = whole ? size : any_size(size);
    random_fill(&world.random, model, changed);
    memcpy(mapped, model, changed);
  }
  CL(clEnqueueUnmapMemObject(step.queue->handle, view->handle, mapped, 0, NULL, &step.event));
  step_end(&step);
}

void launch(Step *step, const char *name, cl_mem target, cl_mem source, cl_uint4 numbers,
            size_t items) {
  cl_int status;
  cl_kernel kernel = clCreateKernel(world.program, name, &status);
  check_status(status, "clCreateKernel");
  CL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &target));
  CL(clSetKernelArg(kernel, 1, sizeof(cl_mem), &source));
  CL(clSetKernelArg(kernel, 2, sizeof numbers, &numbers));
  // One work-group size, because a CPU driver compiles the kernel again for each.
  size_t local = 16;
  size_t global = (items + local - 1) / local * local;
  CL(clEnqueueNDRangeKernel(step->queue->handle, kernel, 1, NULL, &global, &local, WAITS(*step)));
  CL(clReleaseKernel(kernel));
}

void buffer_kernel(void) {
  const View *target = any_view(NULL, true);
  const View *source = any_view(target->memory, false);
  size_t size = any_size(smaller(source->size, target->size));
  size_t to = below(target->size - size + 1);
  size_t from = below(source->size - size + 1);
  cl_uint salt = (cl_uint)below(256);
  uint8_t *written = bytes_of(target) + to;
  const uint8_t *read = bytes_of(source) + from;
  for (size_t i = 0; i < size; i++) written[i] = (uint8_t)(written[i] * 5u + (read[i] ^ salt));
  Step step;
  step_begin(&step, source, target, false);
  launch(&step, "blend", target->handle, source->handle,
         (cl_uint4){{(cl_uint)to, (cl_uint)from, (cl_uint)size, salt}}, size);
  step_end(&step);
}

void buffer_migrate(void) {
  const View *view = any_view(NULL, false);
  Step step;
  step_begin(&step, NULL, view, false);
  CL(clEnqueueMigrateMemObjects(step.queue->handle, 1, &view->handle,
                                below(3) == 0 ? CL_MIGRATE_MEM_OBJECT_HOST : 0, WAITS(step)));
  step_end(&step);
}
