// cl_khr_command_buffer, which the pool offers on every device. Headers differ about its functions,
// so the cases declare them.
#include "behaviour/harness.h"

enum { FLAGS = 0x1293, STATE = 0x1297, COMMAND_TYPE = 0x12A8, SIMULTANEOUS = 1 };
enum { RECORDING, EXECUTABLE, PENDING };
enum { INVALID_BUFFER = -1138, INVALID_SYNC_POINTS = -1139 };

typedef void *Recording;

// The last four parameters of each call that records, and their arguments if it waits for nothing.
#define POINTS cl_uint, const cl_uint *, cl_uint *, void *
#define NO_POINTS 0, NULL, NULL, NULL
#define FUNCTION(result, name, ...) \
  ((result(*)(__VA_ARGS__))clGetExtensionFunctionAddressForPlatform(platform, name "KHR"))
#define RECORDER(name, ...) \
  FUNCTION(cl_int, "clCommand" name, Recording, void *, __VA_ARGS__, POINTS)
#define PROPERTIES const cl_properties *
#define SIZES const size_t *

static Recording create(cl_command_queue on, cl_properties flags) {
  return MAKE(FUNCTION(Recording, "clCreateCommandBuffer", cl_uint, cl_command_queue *, PROPERTIES,
                       cl_int *),
              1, &on, (cl_properties[]){FLAGS, flags, 0});
}

static cl_int finalize(Recording self) {
  return FUNCTION(cl_int, "clFinalizeCommandBuffer", Recording)(self);
}

static cl_int release(Recording self) {
  return FUNCTION(cl_int, "clReleaseCommandBuffer", Recording)(self);
}

static cl_uint state_of(Recording self) {
  return INFO(
      cl_uint,
      FUNCTION(cl_int, "clGetCommandBufferInfo", Recording, cl_uint, size_t, void *, size_t *),
      self, STATE);
}

static cl_int replay(Recording self, cl_command_queue on, cl_event after, cl_event *event) {
  return FUNCTION(cl_int, "clEnqueueCommandBuffer", cl_uint, cl_command_queue *, Recording, cl_uint,
                  const cl_event *, cl_event *)(on ? 1 : 0, on ? &on : NULL, self, after ? 1 : 0,
                                                after ? &after : NULL, event);
}

static cl_int record_launch(Recording self, cl_kernel kernel, size_t items, cl_uint *sync_point) {
  return RECORDER("NDRangeKernel", PROPERTIES, cl_kernel, cl_uint, SIZES, SIZES, SIZES)(
      self, NULL, NULL, kernel, 1, NULL, &items, NULL, 0, NULL, sync_point, NULL);
}

POOL_TEST(replays_keep_their_arguments_and_see_what_came_between) {
  cl_mem words = new_buffer(4, &(cl_uint){1});
  Recording steps = create(queue, SIMULTANEOUS);
  cl_kernel kernel = step_kernel(words, 1);
  OK(record_launch(steps, kernel, 1, NULL));
  SET_ARG(kernel, 1, cl_uint, 2);
  OK(record_launch(steps, kernel, 1, NULL));
  SET_ARG(kernel, 1, cl_uint, 1000);
  OK(finalize(steps));
  EQUAL(first_word(words), 1);

  cl_uint wanted = 1;
  for (cl_uint round = 0; round < 20; round++) {
    OK(replay(steps, NULL, NULL, NULL));
    wanted = (wanted * 3 + 1) * 3 + 2;
    if (round % 5 != 0) continue;
    EQUAL(first_word(words), wanted);
    wanted = round;
    OK(clEnqueueWriteBuffer(queue, words, CL_TRUE, 0, 4, &round, NO_EVENTS));
  }
  OK(clFinish(queue));
  cl_event *last = event_slot();
  OK(replay(steps, new_queue(CL_QUEUE_PROFILING_ENABLE), NULL, last));
  OK(release(steps));
  OK(clWaitForEvents(1, last));
  EQUAL(INFO(cl_command_type, clGetEventInfo, *last, CL_EVENT_COMMAND_TYPE), COMMAND_TYPE);
  CHECK(INFO(cl_ulong, clGetEventProfilingInfo, *last, CL_PROFILING_COMMAND_START) <
        INFO(cl_ulong, clGetEventProfilingInfo, *last, CL_PROFILING_COMMAND_END));
  EQUAL(first_word(words), (wanted * 3 + 1) * 3 + 2);
}

static void put(uint8_t *at, const char *text) {
  while (*text) *at++ = (uint8_t)*text++;
}

POOL_TEST(copies_fills_and_barriers_are_recorded_in_either_form) {
  uint8_t *wanted = noise(64);
  cl_mem target = new_buffer(64, wanted);
  cl_mem between = MAKE(clCreateBuffer, context, 0, 16, NULL);
  Recording steps = create(queue, 0);
  cl_uint points[4] = {0};
  const cl_properties none[] = {0};
  OK(RECORDER("FillBuffer", cl_mem, const void *, size_t, size_t, size_t)(
      steps, NULL, between, "0123456789abcdef", 16, 0, 16, 0, NULL, &points[0], NULL));
  OK(RECORDER("FillBuffer", PROPERTIES, cl_mem, const void *, size_t, size_t, size_t)(
      steps, NULL, none, between, "x", 1, 2, 2, 1, points, NULL, NULL));
  OK(FUNCTION(cl_int, "clCommandBarrierWithWaitList", Recording, void *, POINTS)(
      steps, NULL, 1, points, &points[1], NULL));
  OK(FUNCTION(cl_int, "clCommandBarrierWithWaitList", Recording, void *, POINTS)(
      steps, NULL, 0, NULL, &points[2], NULL));
  OK(RECORDER("BarrierWithWaitList", PROPERTIES)(steps, NULL, NULL, 3, points, NULL, NULL));
  OK(RECORDER("BarrierWithWaitList", PROPERTIES)(steps, NULL, NULL, 0, NULL, &points[3], NULL));
  OK(RECORDER("CopyBuffer", cl_mem, cl_mem, size_t, size_t, size_t)(steps, NULL, between, target, 0,
                                                                    8, 8, 4, points, NULL, NULL));
  OK(RECORDER("CopyBufferRect", PROPERTIES, cl_mem, cl_mem, SIZES, SIZES, SIZES, size_t, size_t,
              size_t, size_t)(steps, NULL, NULL, between, target, XYZ(0, 2, 0), XYZ(0, 2, 0),
                              XYZ(4, 2, 1), 4, 0, 16, 0, NO_POINTS));
  OK(clReleaseMemObject(between));
  OK(finalize(steps));
  OK(replay(steps, NULL, NULL, NULL));
  put(wanted + 8, "01xx4567");
  put(wanted + 32, "89ab");
  put(wanted + 48, "cdef");
  SAME(contents(target), wanted, 64);
  OK(release(steps));
}

POOL_TEST(images_are_filled_and_copied) {
  if (!INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_IMAGE_SUPPORT)) return;
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 2, .image_height = 2};
  cl_mem first = OWN(MAKE(clCreateImage, context, 0, &format, &shape, NULL));
  cl_mem second = OWN(MAKE(clCreateImage, context, 0, &format, &shape, NULL));
  cl_mem bytes = new_buffer(16, "0123456789abcdef");
  Recording steps = create(queue, 0);
  OK(RECORDER("CopyBufferToImage", cl_mem, cl_mem, size_t, SIZES, SIZES)(
      steps, NULL, bytes, first, 0, XYZ(0, 0, 0), XYZ(2, 2, 1), NO_POINTS));
  OK(RECORDER("FillImage", PROPERTIES, cl_mem, const void *, SIZES, SIZES)(
      steps, NULL, NULL, second, (cl_uint[]){'w', 'x', 'y', 'z'}, XYZ(0, 0, 0), XYZ(2, 2, 1),
      NO_POINTS));
  OK(RECORDER("CopyImage", cl_mem, cl_mem, SIZES, SIZES, SIZES)(
      steps, NULL, first, second, XYZ(1, 0, 0), XYZ(0, 0, 0), XYZ(1, 2, 1), NO_POINTS));
  OK(RECORDER("CopyImageToBuffer", PROPERTIES, cl_mem, cl_mem, SIZES, SIZES, size_t)(
      steps, NULL, NULL, second, bytes, XYZ(0, 0, 0), XYZ(2, 2, 1), 0, NO_POINTS));
  OK(finalize(steps));
  OK(replay(steps, NULL, NULL, NULL));
  SAME(contents(bytes), "4567wxyzcdefwxyz", 16);
  OK(release(steps));
}

POOL_TEST(each_state_refuses_what_it_must) {
  cl_mem words = new_buffer(4, NULL);
  Recording steps = create(queue, 0);
  EQUAL(state_of(steps), RECORDING);
  EQUAL(replay(steps, NULL, NULL, NULL), CL_INVALID_OPERATION);
  EQUAL(record_launch(steps, stock_kernel("advance"), 1, NULL), CL_INVALID_KERNEL_ARGS);
  EQUAL(record_launch(words, step_kernel(words, 1), 1, NULL), INVALID_BUFFER);
  __auto_type copy = RECORDER("CopyBuffer", cl_mem, cl_mem, size_t, size_t, size_t);
  EQUAL(copy(steps, NULL, words, words, 0, 0, 4, NO_POINTS), CL_MEM_COPY_OVERLAP);
  EQUAL(copy(steps, NULL, (cl_mem)8, words, 0, 0, 4, NO_POINTS), CL_INVALID_MEM_OBJECT);
  EQUAL(copy(steps, NULL, words, words, 0, 2, 2, 1, &(cl_uint){7}, NULL, NULL),
        INVALID_SYNC_POINTS);
  OK(record_launch(steps, step_kernel(words, 5), 1, NULL));
  OK(finalize(steps));
  EQUAL(finalize(steps), CL_INVALID_OPERATION);
  EQUAL(record_launch(steps, step_kernel(words, 1), 1, NULL), CL_INVALID_OPERATION);

  cl_event gate = new_user_event();
  OK(replay(steps, NULL, gate, NULL));
  EQUAL(state_of(steps), PENDING);
  EQUAL(replay(steps, NULL, NULL, NULL), CL_INVALID_OPERATION);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));
  EQUAL(state_of(steps), EXECUTABLE);
  EQUAL(first_word(words), 5);
  OK(release(steps));
  EQUAL(release(steps), INVALID_BUFFER);
}

POOL_TEST(a_replay_follows_pointers_into_what_was_allocated_since) {
  cl_bitfield svm = 0;
  clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL);
  if (!svm) return;
  cl_kernel add = new_kernel(
      built("kernel void add(global ulong *link) { *(global uint *)*link += 5; }", ""), "add");
  void *link = clSVMAlloc(context, 0, sizeof(void *), 0);
  OK(clSetKernelArgSVMPointer(add, 0, link));
  Recording steps = create(queue, 0);
  OK(record_launch(steps, add, 1, NULL));
  OK(finalize(steps));
  for (cl_uint round = 0; round < 3; round++) {
    cl_uint *word = clSVMAlloc(context, 0, sizeof *word, 0);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, link, (void *)&word, sizeof word, NO_EVENTS));
    if (round > 0) OK(clEnqueueSVMMemFill(queue, word, &round, 4, 4, NO_EVENTS));
    OK(replay(steps, NULL, NULL, NULL));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, word, sizeof *word, NO_EVENTS));
    EQUAL(*word, round + 5);
    OK(clEnqueueSVMUnmap(queue, word, NO_EVENTS));
    OK(clFinish(queue));
    clSVMFree(context, word);
  }
  OK(release(steps));
  clSVMFree(context, link);
}

// MovedTest moves it at the checkpoint, while a replay waits.
CHILD(a_recording_on_a_sub_device_moves) {
  cl_device_id part;
  cl_device_partition_property one[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
  OK(clCreateSubDevices(device, one, 1, &part, NULL));
  queue = OWN(MAKE(clCreateCommandQueue, context, part, 0));
  cl_mem words = new_buffer(4, &(cl_uint){1});
  Recording steps = create(queue, 0);
  OK(record_launch(steps, step_kernel(words, 1), 1, NULL));
  OK(finalize(steps));
  OK(replay(steps, NULL, NULL, NULL));
  OK(clFinish(queue));
  cl_event gate = new_user_event();
  OK(replay(steps, NULL, gate, NULL));
  checkpoint("ready");
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EQUAL(first_word(words), 13);
  OK(release(steps));
  OK(clReleaseDevice(part));
}
