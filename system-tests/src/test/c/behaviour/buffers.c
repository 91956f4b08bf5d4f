// Buffers: transfers, host-pointer flags, fills, copies, rectangles and sub-buffers.
#include "behaviour/harness.h"
#include "common/box.h"

// Around the sizes at which a payload stops travelling inline, and is cut into chunks.
static const size_t sizes[] = {1,       3,   4096,    64 * KIB - 1, 64 * KIB,     64 * KIB + 1,
                               MIB - 1, MIB, MIB + 1, 4 * MIB + 5,  37 * MIB + 11};

TEST(transfers_of_every_size_touch_only_their_range) {
  for (size_t i = 0; i < COUNT(sizes); i++) {
    size_t size = sizes[i];
    uint8_t *expected = noise(size + 20);
    cl_mem buffer = new_buffer(size + 20, expected);
    uint8_t *written = noise(size);
    memcpy(expected + 7, written, size);
    OK(clEnqueueWriteBuffer(queue, buffer, i % 2, 7, size, written, NO_EVENTS));
    uint8_t *read = zeros(size + 2);
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 9, size, read + 1, NO_EVENTS));
    SAME(contents(buffer), expected, size + 20);
    SAME(read + 1, expected + 9, size);
    CHECK(read[0] == 0 && read[size + 1] == 0);
  }
}

TEST(a_blocking_write_is_done_with_its_source) {
  for (size_t i = 0; i < COUNT(sizes); i++) {
    cl_mem buffer = OWN(MAKE(clCreateBuffer, context, 0, sizes[i], NULL));
    uint8_t *expected = noise(sizes[i]);
    uint8_t *source = copy_of(expected, sizes[i]);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizes[i], source, NO_EVENTS));
    memset(source, 0, sizes[i]);
    SAME(contents(buffer), expected, sizes[i]);
  }
}

// With a kernel first, so that the bytes to be read exist on the device alone.
static void relay_through_host(size_t size, cl_command_queue writer) {
  uint8_t *expected = noise(size);
  cl_mem from = new_buffer(size, expected);
  cl_mem to = new_buffer(size, NULL);
  uint8_t *between = zeros(size);
  *(cl_uint *)expected = *(cl_uint *)expected * 3 + 1;
  cl_event *read = event_slot();
  OK(enqueue(queue, step_kernel(from, 1), 1, NO_EVENTS));
  OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, size, between, 0, NULL, read));
  OK(clEnqueueWriteBuffer(writer, to, CL_FALSE, 0, size, between, writer != queue,
                          writer != queue ? read : NULL, NULL));
  OK(clFlush(queue));
  OK(clFinish(writer));
  SAME(contents(to), expected, size);
}

TEST(a_write_takes_what_a_pending_read_brings) {
  const size_t relayed[] = {4, 64 * KIB, 64 * KIB + 4, 3 * MIB};
  for (size_t i = 0; i < COUNT(relayed); i++) {
    relay_through_host(relayed[i], queue);
    relay_through_host(relayed[i], new_queue(0));
  }
}

TEST(a_write_takes_its_bytes_after_its_user_event) {
  cl_mem buffer = new_buffer(4, NULL);
  cl_event gate = new_user_event();
  cl_uint *word = (cl_uint *)zeros(4);
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, word, 1, &gate, NULL));
  *word = 9;
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EQUAL(first_word(buffer), 9);
}

TEST(a_read_does_not_see_the_write_after_it) {
  size_t size = 9 * MIB;
  uint8_t *before = noise(size);
  uint8_t *read = zeros(size);
  cl_mem buffer = new_buffer(size, NULL);
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, size, before, NO_EVENTS));
  OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, size, read, NO_EVENTS));
  OK(clEnqueueFillBuffer(queue, buffer, "x", 1, 0, size, NO_EVENTS));
  OK(clFinish(queue));
  SAME(read, before, size);
}

// Which read has the last word in the scrap is left open, but neither may change a buffer.
TEST(reads_into_the_same_memory_leave_their_buffers_alone) {
  const size_t size = 4 * MIB;
  cl_command_queue other = new_queue(0);
  cl_mem rival = new_buffer(size, NULL);
  cl_mem buffer = new_buffer(size, NULL);
  uint8_t *scrap = zeros(size);
  uint8_t *found = zeros(size);
  uint8_t *wanted = zeros(size);
  for (uint8_t round = 1; round <= 16; round++) {
    memset(wanted, round, size);
    OK(clEnqueueFillBuffer(queue, buffer, &round, 1, 0, size, NO_EVENTS));
    OK(clEnqueueFillBuffer(queue, rival, &(uint8_t){0}, 1, 0, size, NO_EVENTS));
    OK(clFinish(queue));
    OK(clEnqueueReadBuffer(other, rival, CL_FALSE, 0, size, scrap, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, scrap, NO_EVENTS));
    OK(clFinish(other));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, found, NO_EVENTS));
    SAME(found, wanted, size);
  }
}

TEST(every_host_pointer_flag_reaches_a_kernel) {
  const cl_mem_flags choices[] = {0, CL_MEM_ALLOC_HOST_PTR, CL_MEM_COPY_HOST_PTR,
                                  CL_MEM_USE_HOST_PTR,
                                  CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR};
  for (size_t i = 0; i < 2 * COUNT(choices); i++) {
    cl_mem_flags flags = CL_MEM_READ_WRITE | choices[i / 2];
    size_t size = i % 2 ? MIB + 4 : 256;
    uint8_t *expected = noise(size);
    bool takes_pointer = flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR);
    uint8_t *host = takes_pointer ? copy_of(expected, size) : NULL;
    cl_mem buffer = OWN(MAKE(clCreateBuffer, context, flags, size, host));
    if (flags & CL_MEM_COPY_HOST_PTR) memset(host, 0, size);
    if (!host) OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, expected, NO_EVENTS));
    OK(enqueue(queue, step_kernel(buffer, 5), 1, NO_EVENTS));
    *(cl_uint *)expected = *(cl_uint *)expected * 3 + 5;
    SAME(contents(buffer), expected, size);
    EQUAL(INFO(cl_mem_flags, clGetMemObjectInfo, buffer, CL_MEM_FLAGS), flags);
    CHECK(INFO(void *, clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR) ==
          (flags & CL_MEM_USE_HOST_PTR ? host : NULL));
  }
}

POOL_TEST(new_memory_shows_nothing_of_the_old) {
  for (int round = 0; round < 4; round++) {
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, 100 * KIB, NULL);
    OK(enqueue(queue, step_kernel(buffer, 0), 1, NO_EVENTS));
    SAME(contents(buffer), zeros(100 * KIB), 100 * KIB);
    OK(clEnqueueFillBuffer(queue, buffer, "x", 1, 0, 100 * KIB, NO_EVENTS));
    OK(clReleaseMemObject(buffer));
  }
}

TEST(fills_of_every_pattern_size) {
  uint8_t *expected = noise(4096);
  cl_mem buffer = new_buffer(4096, expected);
  for (size_t unit = 1; unit <= 128; unit *= 2) {
    uint8_t *pattern = noise(unit);
    for (size_t i = 0; i < 5 * unit; i++) expected[11 * unit + i] = pattern[i % unit];
    OK(clEnqueueFillBuffer(queue, buffer, pattern, unit, 11 * unit, 5 * unit, NO_EVENTS));
    memset(pattern, 0, unit);
  }
  SAME(contents(buffer), expected, 4096);
}

TEST(rectangles_with_odd_pitches_leave_the_gaps_alone) {
  static const size_t boxes[][3] = {{1, 1, 1}, {13, 7, 3}, {3, 2000, 1}, {1001, 333, 5}};
  for (size_t i = 0; i < COUNT(boxes); i++) {
    const size_t *box = boxes[i];
    Layout a = {{5, 1, 1}, box[0] + 9, (box[0] + 9) * (box[1] + 2)};
    Layout b = {{2, 3, 0}, box[0] + 4, (box[0] + 4) * (box[1] + 3)};
    size_t size = layout_end(a, box) + layout_end(b, box);
    uint8_t *host = noise(size);
    uint8_t *first = noise(size);
    uint8_t *second = noise(size);
    cl_mem buffer = new_buffer(size, first);
    cl_mem other = new_buffer(size, second);

    OK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, a.origin, b.origin, box, a.row_pitch,
                                a.slice_pitch, b.row_pitch, b.slice_pitch, host, NO_EVENTS));
    box_copy(first, a, host, b, box);
    OK(clEnqueueCopyBufferRect(queue, buffer, other, a.origin, b.origin, box, a.row_pitch,
                               a.slice_pitch, b.row_pitch, b.slice_pitch, NO_EVENTS));
    box_copy(second, b, first, a, box);
    uint8_t *expected = copy_of(host, size);
    OK(clEnqueueReadBufferRect(queue, other, CL_FALSE, b.origin, a.origin, box, b.row_pitch,
                               b.slice_pitch, a.row_pitch, a.slice_pitch, host, NO_EVENTS));
    box_copy(expected, a, second, b, box);

    SAME(contents(buffer), first, size);
    SAME(contents(other), second, size);
    SAME(host, expected, size);
  }
}

TEST(interleaved_rectangles_of_one_buffer_do_not_overlap) {
  uint8_t *expected = noise(160);
  cl_mem buffer = new_buffer(160, expected);
  OK(clEnqueueCopyBufferRect(queue, buffer, buffer, XYZ(0, 0, 0), XYZ(8, 0, 0), XYZ(8, 10, 1), 16,
                             0, 16, 0, NO_EVENTS));
  for (size_t row = 0; row < 10; row++) memcpy(expected + row * 16 + 8, expected + row * 16, 8);
  SAME(contents(buffer), expected, 160);
  EQUAL(clEnqueueCopyBufferRect(queue, buffer, buffer, XYZ(0, 0, 0), XYZ(7, 0, 0), XYZ(8, 10, 1),
                                16, 0, 16, 0, NO_EVENTS),
        CL_MEM_COPY_OVERLAP);
}

TEST(overlapping_sub_buffers_share_their_parents_bytes) {
  cl_mem parent = new_buffer(4096, NULL);
  cl_mem low = new_sub_buffer(parent, 1024, 2048);
  cl_mem high = new_sub_buffer(parent, 2048, 1024);
  OK(enqueue(queue, step_kernel(low, 1), 512, NO_EVENTS));
  OK(enqueue(queue, step_kernel(high, 2), 256, NO_EVENTS));
  OK(clEnqueueWriteBuffer(queue, high, CL_TRUE, 4, 4, &(cl_uint){9}, NO_EVENTS));
  const cl_uint *words = (cl_uint *)contents(parent);
  for (size_t i = 0; i < 1024; i++) {
    EQUAL(words[i], i == 513 ? 9 : i / 256 == 1 ? 1 : i / 256 == 2 ? 5 : 0);
  }
  CHECK(INFO(cl_mem, clGetMemObjectInfo, high, CL_MEM_ASSOCIATED_MEMOBJECT) == parent);
  EQUAL(INFO(size_t, clGetMemObjectInfo, high, CL_MEM_OFFSET), 2048);
}

// PoCL 3.1 crashes on this directly.
POOL_TEST(rectangles_are_copied_between_sub_buffers) {
  uint8_t *expected = noise(4096);
  cl_mem parent = new_buffer(4096, expected);
  OK(clEnqueueCopyBufferRect(queue, new_sub_buffer(parent, 1024, 512),
                             new_sub_buffer(parent, 2048, 512), XYZ(1, 0, 0), XYZ(0, 1, 0),
                             XYZ(5, 3, 1), 7, 0, 9, 0, NO_EVENTS));
  box_copy(expected, (Layout){{2048, 1, 0}, 9, 0}, expected, (Layout){{1025, 0, 0}, 7, 0},
           XYZ(5, 3, 1));
  SAME(contents(parent), expected, 4096);
}

TEST(migration_keeps_the_contents) {
  cl_mem buffer = new_buffer(MIB, NULL);
  OK(enqueue(queue, step_kernel(buffer, 1), 1, NO_EVENTS));
  OK(clEnqueueMigrateMemObjects(queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
  OK(enqueue(queue, step_kernel(buffer, 1), 1, NO_EVENTS));
  OK(clEnqueueMigrateMemObjects(queue, 1, &buffer, 0, NO_EVENTS));
  EQUAL(first_word(buffer), 4);
}

// The specification leaves this undefined, but drivers let it work and programs do it.
POOL_TEST(what_a_kernel_writes_to_a_read_only_buffer_is_read_back) {
  cl_mem buffer = OWN(MAKE(clCreateBuffer, context, CL_MEM_READ_ONLY, 4, NULL));
  OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &(cl_uint){2}, NO_EVENTS));
  EQUAL(first_word(buffer), 2);
  OK(enqueue(queue, step_kernel(buffer, 1), 1, NO_EVENTS));
  EQUAL(first_word(buffer), 7);
}
