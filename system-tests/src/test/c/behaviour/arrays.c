// Arrays that a program wraps with CL_MEM_USE_HOST_PTR and never maps, as programs do on a CPU.
#include <sys/mman.h>

#include "behaviour/harness.h"
#include "common/random.h"

enum { WORDS = 64 * 1024, PART = 1024 };

// Some drivers share only an array that starts on a page.
static cl_uint *new_array(size_t words) {
  return memset(own(aligned_alloc(4096, words * 4), OWN_HEAP), 0, words * 4);
}

static cl_mem wrap(cl_uint *array, size_t words) {
  return OWN(MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, words * 4, array));
}

static void step(cl_mem buffer, cl_uint term, size_t words, cl_event *event) {
  OK(enqueue(queue, step_kernel(buffer, term), words, 0, NULL, event));
}

typedef struct {
  const cl_uint *array;
  cl_uint seen;
  atomic_int calls;
} Witness;

static void CL_CALLBACK look_at_end(cl_mem memory, void *witness) {
  (void)memory;
  Witness *self = witness;
  self->seen = self->array[5];
  self->calls++;
}

static void CL_CALLBACK look(cl_event event, cl_int status, void *witness) {
  (void)event, (void)status;
  look_at_end(NULL, witness);
}

CPU_TEST(every_kind_of_wait_shows_what_a_kernel_wrote) {
  cl_uint *array = new_array(WORDS);
  cl_mem buffer = wrap(array, WORDS);
  cl_mem other = new_buffer(4, NULL);
  cl_command_queue second = new_queue(0);
  for (cl_uint kind = 0; kind < 6; kind++) {
    cl_event *event = event_slot();
    Witness witness = {.array = array};
    array[5] = kind;
    step(buffer, 1, WORDS, NULL);
    step(buffer, 2, WORDS, kind >= 3 ? event : NULL);
    if (kind == 0) OK(clFinish(queue));
    if (kind == 1) first_word(other);
    if (kind == 2) {
      OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, event));
      OK(clEnqueueBarrierWithWaitList(second, 1, event, NULL));
      OK(clFlush(queue));
      OK(clFinish(second));
    }
    if (kind == 3) OK(clWaitForEvents(1, event));
    OK(clFlush(queue));
    while (kind == 4 && status_of(*event) != CL_COMPLETE) continue;
    if (kind == 5) {
      OK(clSetEventCallback(*event, CL_COMPLETE, look, &witness));
      await_count(&witness.calls, 1);
    }
    EQUAL(kind == 5 ? witness.seen : array[5], (kind * 3 + 1) * 3 + 2);
  }
}

CPU_TEST(a_released_buffer_still_gives_its_result) {
  cl_uint *array = new_array(PART);
  Witness witness = {.array = array};
  cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, PART * 4, array);
  OK(clSetMemObjectDestructorCallback(buffer, look_at_end, &witness));
  step(buffer, 9, PART, NULL);
  OK(clFlush(queue));
  OK(clReleaseMemObject(buffer));
  await_count(&witness.calls, 1);
  EQUAL(witness.seen, 9);
}

CPU_TEST(a_command_sees_the_array_as_it_is_when_it_may_start) {
  cl_uint *array = new_array(PART);
  cl_event gate = new_user_event();
  OK(enqueue(queue, step_kernel(wrap(array, PART), 1), PART, 1, &gate, NULL));
  array[7] = 10;
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));
  EQUAL(array[7], 31);
}

CPU_TEST(the_program_may_work_on_bytes_that_a_kernel_leaves_alone) {
  cl_uint *array = new_array(PART);
  cl_mem buffer = wrap(array, PART);
  step(buffer, 4, 2, NULL);
  array[2] = 100;
  step(buffer, 1, 3, NULL);
  array[3] = 200;
  OK(clFinish(queue));
  SAME(array, ((cl_uint[]){13, 13, 301, 200}), 16);
}

CPU_TEST(a_command_may_restore_what_the_program_changed) {
  cl_uint *array = new_array(PART);
  cl_mem buffer = wrap(array, PART);
  for (int round = 0; round < 2; round++) {
    array[1] = 5;
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_uint){0}, 4, 0, PART * 4, NO_EVENTS));
    OK(clFinish(queue));
    EQUAL(array[1], 0);
  }
}

CPU_TEST(an_array_that_no_kernel_changes_may_be_constant) {
  cl_uint *array = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  array[0] = 3;
  EQUAL(mprotect(array, 4096, PROT_READ), 0);
  cl_mem out = new_buffer(4, NULL);
  cl_kernel kernel = stock_kernel("is_null");
  SET_ARG(kernel, 0, cl_mem, out);
  SET_ARG(kernel, 1, cl_mem, wrap(array, 1024));
  OK(enqueue(queue, kernel, 1, NO_EVENTS));
  EQUAL(first_word(out), 1);
  EQUAL(munmap(array, 4096), 0);
}

CPU_TEST(an_image_follows_its_array_too) {
  enum { WIDTH = 8, HEIGHT = 4, PITCH = 64 };
  cl_uint *array = new_array(1024);
  const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                               .image_width = WIDTH,
                               .image_height = HEIGHT,
                               .image_row_pitch = PITCH * 4};
  cl_mem image = OWN(MAKE(clCreateImage, context, CL_MEM_USE_HOST_PTR, &format, &shape, array));
  cl_kernel paint = stock_kernel("paint");
  SET_ARG(paint, 0, cl_mem, image);
  OK(clSetKernelArg(paint, 1, sizeof(cl_int2), &(cl_int2){{3, 2}}));
  array[PITCH + 1] = 77;
  OK(enqueue(queue, paint, 1, NO_EVENTS));
  cl_uint pixel = 0;
  OK(clEnqueueReadImage(queue, image, CL_TRUE, XYZ(1, 1, 0), XYZ(1, 1, 1), 0, 0, &pixel,
                        NO_EVENTS));
  EQUAL(pixel, 77);
  SAME(&array[2 * PITCH + 3], ((uint8_t[]){1, 2, 3, 4}), 4);
}

// Two buffers wrap overlapping parts of one array, which reads and writes also use as host memory.
CPU_TEST(random_commands_see_one_array_by_every_way) {
  enum { PARTS = WORDS / PART, SHIFT = PARTS / 4 };
  cl_uint *array = new_array(WORDS);
  cl_uint *model = new_array(WORDS);
  cl_uint *plain_model = new_array(PART);
  cl_mem plain = new_buffer(PART * 4, plain_model);
  cl_mem wrappers[] = {wrap(array, WORDS), wrap(array + SHIFT * PART, WORDS - SHIFT * PART)};
  uint64_t seed = 15;
  for (int round = 0; round < 60; round++) {
    bool is_used[PARTS] = {false};
    for (int i = 0; i < 12; i++) {
      size_t part = SHIFT + random_next(&seed) % 6 * 7;
      size_t which = random_next(&seed) % 2;
      size_t offset = (part - which * SHIFT) * PART * 4;
      cl_uint value = random_next(&seed) % 3;
      cl_uint *expected = model + part * PART;
      cl_event *event = random_next(&seed) % 5 == 0 ? event_slot() : NULL;
      if (!is_used[part]) array[part * PART + value] = expected[value] = (cl_uint)i;
      is_used[part] = true;
      switch (random_next(&seed) % 5) {
        case 0:
          step(new_sub_buffer(wrappers[which], offset, PART * 4), value, PART, event);
          for (size_t j = 0; j < PART; j++) expected[j] = expected[j] * 3 + value;
          break;
        case 1:
          OK(clEnqueueFillBuffer(queue, wrappers[which], &value, 4, offset, 8, 0, NULL, event));
          expected[0] = expected[1] = value;
          break;
        case 2:
          OK(clEnqueueReadBuffer(queue, plain, CL_FALSE, 0, PART * 4, array + part * PART, 0, NULL,
                                 event));
          memcpy(expected, plain_model, PART * 4);
          break;
        case 3:
          OK(clEnqueueWriteBuffer(queue, plain, CL_FALSE, 0, PART * 4, array + part * PART, 0, NULL,
                                  event));
          memcpy(plain_model, expected, PART * 4);
          break;
        default:
          OK(clEnqueueCopyBuffer(queue, wrappers[which], plain, offset, 0, PART * 4, 0, NULL,
                                 event));
          memcpy(plain_model, expected, PART * 4);
      }
    }
    OK(clFinish(queue));
    SAME(array, model, WORDS * 4);
  }
  SAME(contents(plain), plain_model, PART * 4);
}
