// A stretch in which the program repeats a step and waits for each part, as most programs do. It
// gives no events to wait for: that a call has returned is all that orders the queues.
#include <stdlib.h>

#include "common/random.h"
#include "model/model.h"

static Queue *any_queue(void) { return &world.queues[below(world.queue_count)]; }

// Changes none of the bytes, or a few runs of them.
static void change(uint8_t *bytes, size_t size) {
  for (size_t runs = below(4); runs > 0; runs--) {
    size_t at = below(size);
    random_fill(&world.random, bytes + at, 1 + below(below(4) == 0 ? size - at : 1));
  }
}

static void transfer(const View *view, size_t offset, size_t size, bool writes) {
  uint8_t *model = view->memory->bytes + view->offset + offset;
  uint8_t *host = calloc(size, 1);
  cl_command_queue queue = any_queue()->handle;
  if (writes) {
    change(model, size);
    memcpy(host, model, size);
    CL(clEnqueueWriteBuffer(queue, view->handle, CL_TRUE, offset, size, host, 0, NULL, NULL));
  } else {
    CL(clEnqueueReadBuffer(queue, view->handle, CL_TRUE, offset, size, host, 0, NULL, NULL));
    check_bytes(host, model, size, world.operation);
  }
  explicit_bzero(host, size);
  free(host);
}

static void map(const View *view, size_t offset, size_t size, bool writes) {
  uint8_t *model = view->memory->bytes + view->offset + offset;
  cl_command_queue queue = any_queue()->handle;
  cl_int status;
  uint8_t *mapped =
      clEnqueueMapBuffer(queue, view->handle, CL_TRUE, writes ? CL_MAP_WRITE : CL_MAP_READ, offset,
                         size, 0, NULL, NULL, &status);
  check_status(status, "clEnqueueMapBuffer");
  check_bytes(mapped, model, size, world.operation);
  if (writes) {
    change(model, size);
    memcpy(mapped, model, size);
  }
  CL(clEnqueueUnmapMemObject(queue, view->handle, mapped, 0, NULL, NULL));
  CL(clFinish(queue));
}

static void blend(const View *target, size_t offset, size_t size) {
  const View *source = any_view(target->memory, false);
  size = 1 + below(size < source->size ? size : source->size);
  uint8_t *written = target->memory->bytes + target->offset + offset;
  const uint8_t *read = source->memory->bytes + source->offset;
  for (size_t i = 0; i < size; i++) written[i] = (uint8_t)(written[i] * 5u + read[i]);
  Step step = {.queue = any_queue()};
  launch(&step, "blend", target->handle, source->handle,
         (cl_uint4){{(cl_uint)offset, 0, (cl_uint)size, 0}}, size);
  CL(below(2) == 0 ? clFinish(step.queue->handle) : clWaitForEvents(1, &step.event));
  CL(clReleaseEvent(step.event));
}

void buffer_habit(void) {
  round_finish();
  const View *view = any_view(NULL, true);
  size_t offset = below(2) * below(view->size);
  size_t size = view->size - offset - below(2) * below(view->size - offset);
  void (*move)(const View *, size_t, size_t, bool) = below(2) == 0 ? transfer : map;
  for (int step = 0; step < 3; step++) {
    if (below(3) > 0) move(view, offset, size, true);
    if (below(3) > 0) blend(view, offset, size);
    move(view, offset, size, false);
  }
}
