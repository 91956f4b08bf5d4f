// Mapping buffers.
#include "behaviour/harness.h"

static uint8_t *map(cl_mem buffer, cl_map_flags flags, size_t offset, size_t size) {
  return MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, flags, offset, size, NO_EVENTS);
}

TEST(a_map_shows_and_changes_only_its_range) {
  const cl_map_flags choices[] = {CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE,
                                  CL_MAP_WRITE_INVALIDATE_REGION};
  const size_t sizes[] = {5, 64 * KIB + 1, 3 * MIB + 1};
  for (size_t i = 0; i < COUNT(choices) * COUNT(sizes); i++) {
    cl_map_flags flags = choices[i % COUNT(choices)];
    size_t size = sizes[i / COUNT(choices)];
    uint8_t *expected = noise(size + 10);
    cl_mem buffer = new_buffer(size + 10, NULL);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, size + 10, expected, NO_EVENTS));
    uint8_t *mapped = map(buffer, flags, 3, size);
    bool whole = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    if (!whole) SAME(mapped, expected + 3, size);
    size_t changed = whole ? size : size / 2;
    memcpy(mapped, memcpy(expected + 3, noise(changed), changed), changed);
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
    SAME(contents(buffer), expected, size + 10);
  }
}

TEST(a_used_host_pointer_is_what_gets_mapped) {
  cl_uint *host = (cl_uint *)zeros(4096);
  cl_mem buffer = OWN(MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4096, host));
  cl_mem part = new_sub_buffer(buffer, 1024, 1024);
  CHECK(INFO(void *, clGetMemObjectInfo, part, CL_MEM_HOST_PTR) == host + 256);
  OK(enqueue(queue, step_kernel(buffer, 7), 1024, NO_EVENTS));
  uint8_t *mapped = map(part, CL_MAP_READ | CL_MAP_WRITE, 8, 8);
  CHECK(mapped == (uint8_t *)(host + 258));
  EQUAL(host[259], 7);
  host[258] = 1;
  OK(clEnqueueUnmapMemObject(queue, part, mapped, NO_EVENTS));
  OK(enqueue(queue, step_kernel(buffer, 1), 1024, NO_EVENTS));
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4096, host, NO_EVENTS));
  EQUAL(host[258], 4);
  EQUAL(host[259], 22);
}

TEST(a_map_that_does_not_block_is_filled_by_its_event) {
  cl_mem buffer = new_buffer(4096, NULL);
  cl_event gate = new_user_event();
  cl_event *event = event_slot();
  OK(enqueue(queue, step_kernel(buffer, 6), 1, 1, &gate, NULL));
  cl_uint *mapped =
      MAKE(clEnqueueMapBuffer, queue, buffer, CL_FALSE, CL_MAP_READ, 0, 4096, 0, NULL, event);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clWaitForEvents(1, event));
  EQUAL(*mapped, 6);
  EQUAL(INFO(cl_uint, clGetEventInfo, *event, CL_EVENT_COMMAND_TYPE), CL_COMMAND_MAP_BUFFER);
  OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
}

TEST(an_unmap_may_be_queued_before_its_map_has_run) {
  cl_mem buffer = new_buffer(4096, NULL);
  cl_event gate = new_user_event();
  OK(enqueue(queue, step_kernel(buffer, 6), 1, 1, &gate, NULL));
  void *mapped = MAKE(clEnqueueMapBuffer, queue, buffer, CL_FALSE, CL_MAP_WRITE, 0, 64, NO_EVENTS);
  OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EQUAL(first_word(buffer), 6);
}

TEST(several_maps_are_open_at_once) {
  uint8_t *expected = noise(4096);
  cl_mem buffer = new_buffer(4096, expected);
  uint8_t *maps[] = {map(buffer, CL_MAP_READ, 0, 100), map(buffer, CL_MAP_READ, 0, 200),
                     map(buffer, CL_MAP_WRITE, 200, 100), map(buffer, CL_MAP_WRITE, 300, 100)};
  EQUAL(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 4);
  SAME(maps[1], expected, 200);
  maps[2][99] = expected[299] = 1;
  maps[3][0] = expected[300] = 2;
  for (size_t i = 0; i < 4; i++) OK(clEnqueueUnmapMemObject(queue, buffer, maps[i], NO_EVENTS));
  SAME(contents(buffer), expected, 4096);
  EQUAL(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 0);
  EQUAL(clEnqueueUnmapMemObject(queue, buffer, maps[2], NO_EVENTS), CL_INVALID_VALUE);
}

// The usual way to get pinned memory on a discrete card.
TEST(mapped_memory_serves_as_the_host_side_of_transfers) {
  size_t size = 2 * MIB;
  cl_mem staging = OWN(MAKE(clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, size, NULL));
  cl_mem buffer = new_buffer(size, NULL);
  uint8_t *pinned = map(staging, CL_MAP_READ | CL_MAP_WRITE, 0, size);
  EQUAL((uintptr_t)pinned % 128, 0);
  uint8_t *expected = noise(size / 2);
  memcpy(pinned, expected, size / 2);
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, size / 2, pinned, NO_EVENTS));
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size / 2, pinned + size / 2, NO_EVENTS));
  OK(clEnqueueUnmapMemObject(queue, staging, pinned, NO_EVENTS));
  SAME(contents(staging) + size / 2, expected, size / 2);
}

// Over shared memory the mapped pointer is the device's own storage.
TEST(a_small_map_of_a_large_buffer_does_not_undo_what_follows_its_unmap) {
  for (int round = 0; round < 20; round++) {
    cl_mem buffer = new_buffer(2 * MIB, noise(2 * MIB));
    void *mapped = MAKE(clEnqueueMapBuffer, queue, buffer, CL_FALSE, CL_MAP_READ, 0, 64, NO_EVENTS);
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_uint){7}, 4, 0, 64, NO_EVENTS));
    OK(clFinish(queue));
    EQUAL(first_word(buffer), 7);
  }
}
