// What the members wrote comes together exactly, also when their writes meet.
#include "fuse/launch.h"

// The first and the last work-item are on different members, and change different bytes of a word.
static const char SOURCE[] =
    "#define RACE(word) if (i == 0) word = 0xff; if (i == 4095) word = 0xff00\n"
    "kernel void races(global uint *out) {\n"
    "  uint i = get_global_id(0);\n"
    "  out[i] += i;\n"
    "  RACE(out[4096]);\n"
    "}\n"
    "kernel void agrees(global uint *out) {\n"
    "  uint i = get_global_id(0);\n"
    "  out[i] += i;\n"
    "  out[4096] = 0x01020304;\n"
    "}\n"
    "kernel void interleaves(global uchar *out, global uint *absent) {\n"
    "  uint i = get_global_id(0);\n"
    "  if (!absent) out[i % 2048 * 2 + i / 2048] = i % 251;\n"
    "}\n";

static cl_kernel kernel_named(const char *name) {
  static cl_program program;
  if (!program) program = build_source(context, SOURCE, NULL);
  return new_kernel(program, name);
}

static cl_mem words_and_one_more(void) { return new_buffer(WORD_BYTES + sizeof(cl_uint), NULL); }

static void check_unmixed(cl_uint word) { CHECK(word == 0xff || word == 0xff00); }

TEST(a_conflict_mixes_no_bytes_and_applies_updates_once) {
  cl_kernel kernel = kernel_named("races");
  cl_mem out = words_and_one_more();
  for (cl_uint launches = 1; launches <= 2; launches++) {
    const cl_uint *words = launch(kernel, out);
    check_counting(words, launches);
    check_unmixed(words[ITEMS]);
  }
}

TEST(a_conflict_through_a_wider_pointer_mixes_no_bytes) {
  const char *source =
      "kernel void casts(global uchar *out) {\n"
      "  if (get_global_id(0) == 0) *(global uint *)out = 0xff;\n"
      "  if (get_global_id(0) == 4095) *(global uint *)out = 0xff00;\n"
      "}\n";
  check_unmixed(*launch(new_kernel(built(source, NULL), "casts"), words_and_one_more()));
}

TEST(a_conflict_through_a_pointer_converted_without_a_cast_mixes_no_bytes) {
  const char *source =
      "void put(global uint *word, uint value) { *word = value; }\n"
      "kernel void converts(global uchar *out) {\n"
      "  if (get_global_id(0) == 0) put(out, 0xff);\n"
      "  if (get_global_id(0) == 4095) put(out, 0xff00);\n"
      "}\n";
  check_unmixed(*launch(new_kernel(built(source, "-w"), "converts"), words_and_one_more()));
}

TEST(a_conflict_in_a_vector_of_another_name_mixes_no_bytes) {
  const char *source =
      "typedef uint4 quad;\n"
      "kernel void renames(global quad *out) {\n"
      "  if (get_global_id(0) == 0) *out = (quad)(0xff, 0, 0, 0);\n"
      "  if (get_global_id(0) == 4095) *out = (quad)(0, 0, 0, 0xff00);\n"
      "}\n";
  const cl_uint *words = launch(new_kernel(built(source, NULL), "renames"), words_and_one_more());
  check_unmixed(words[0] | words[3]);
}

// Each store leaves the other's field as it was, so the members change no common byte. The struct
// lies across the end of the first 4 KiB.
TEST(a_struct_that_two_members_store_has_the_fields_of_one) {
  const char *source =
      "typedef struct { uint a, gap[9], b; } Found;\n"
      "kernel void finds(global Found *out) {\n"
      "  if (get_global_id(0) == 0) out[93] = (Found){.a = 0xff};\n"
      "  if (get_global_id(0) == 4095) out[93] = (Found){.b = 0xff00};\n"
      "}\n";
  const cl_uint *words = launch(new_kernel(built(source, NULL), "finds"), words_and_one_more());
  check_unmixed(words[93 * 11] | words[93 * 11 + 10]);
}

// The buffer is so large that the kernels which merge it are launched at a large offset.
TEST(neighbouring_structs_are_no_conflict) {
  enum { FIRST = 1500000 };
  const char *source =
      "struct point { uint x, y, z; };\n"
      "kernel void moves(global struct point *out) {\n"
      "  uint i = get_global_id(0);\n"
      "  out[1500000 + i] = (struct point){3 * i, 3 * i + 1, 3 * i + 2};\n"
      "}\n";
  cl_mem out = new_buffer((FIRST + ITEMS) * 3 * sizeof(cl_uint), NULL);
  const cl_uint *words = launch(new_kernel(built(source, NULL), "moves"), out);
  for (size_t i = 0; i < 3 * ITEMS; i++) EQUAL(words[3 * FIRST + i], i);
}

TEST(equal_values_are_no_conflict) {
  const cl_uint *words = launch(kernel_named("agrees"), words_and_one_more());
  check_counting(words, 1);
  EQUAL(words[ITEMS], 0x01020304);
}

TEST(neighbouring_bytes_of_a_buffer_that_was_never_written) {
  cl_kernel kernel = kernel_named("interleaves");
  SET_ARG(kernel, 1, cl_mem, NULL);
  cl_mem out = OWN(MAKE(clCreateBuffer, context, CL_MEM_WRITE_ONLY, ITEMS, NULL));
  const uint8_t *bytes = (uint8_t *)launch(kernel, out);
  for (size_t i = 0; i < ITEMS; i++) EQUAL(bytes[i % 2048 * 2 + i / 2048], i % 251);
}

TEST(a_split_launch_has_one_event) {
  cl_command_queue profiled = new_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_event *event = event_slot();
  static atomic_int calls;
  launch_on(profiled, kernel_named("agrees"), words_and_one_more(), 0, NULL, event);
  OK(clSetEventCallback(*event, CL_COMPLETE, count_event, &calls));
  OK(clWaitForEvents(1, event));
  await_count(&calls, 1);
  EQUAL(INFO(cl_uint, clGetEventInfo, *event, CL_EVENT_COMMAND_TYPE), CL_COMMAND_NDRANGE_KERNEL);
  cl_ulong earlier = 1;
  for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++) {
    cl_ulong time = INFO(cl_ulong, clGetEventProfilingInfo, *event, name);
    CHECK(time >= earlier);
    earlier = time;
  }
  EQUAL(calls, 1);
}

POOL_TEST(a_launch_after_a_failed_event_changes_nothing) {
  cl_mem out = words_and_one_more();
  cl_event gate = new_user_event();
  cl_event *event = event_slot();
  launch_on(new_queue(0), kernel_named("agrees"), out, 1, &gate, event);
  OK(clSetUserEventStatus(gate, -1));
  EQUAL(clWaitForEvents(1, event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  check_counting((cl_uint *)contents(out), 0);
}

// The word lies in a block that the kernel changes, and nothing orders the two queues.
TEST(a_write_beside_the_kernels_bytes_survives) {
  cl_kernel kernel = kernel_named("agrees");
  cl_command_queue other = new_queue(0);
  size_t beside = WORD_BYTES + sizeof(cl_uint);
  cl_mem out = new_buffer(beside + sizeof(cl_uint), NULL);
  for (cl_uint round = 1; round <= 20; round++) {
    OK(clEnqueueWriteBuffer(queue, out, CL_TRUE, WORD_BYTES, sizeof round, &round, NO_EVENTS));
    launch_on(queue, kernel, out, NO_EVENTS);
    OK(clFlush(queue));
    OK(clEnqueueWriteBuffer(other, out, CL_TRUE, beside, sizeof round, &round, NO_EVENTS));
    OK(clFinish(other));
    const cl_uint *words = (cl_uint *)contents(out);
    check_counting(words, round);
    EQUAL(words[ITEMS + 1], round);
  }
}

// The options take names that a rewritten program might want for itself.
TEST(a_dimension_out_of_range_and_common_macro_names) {
  const char *source =
      "kernel void beyond(global uint *out, uint dimension) {\n"
      "  size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);\n"
      "  out[i] = i * (d + id + before) * __LINE__ + get_group_id(dimension);\n"
      "}\n";
  cl_kernel kernel = new_kernel(built(source, "-Dd=1 -Did=2 -Dbefore=4"), "beyond");
  SET_ARG(kernel, 1, cl_uint, 3);
  check_counting(launch(kernel, new_buffer(WORD_BYTES, NULL)), 7 * 3);
}
