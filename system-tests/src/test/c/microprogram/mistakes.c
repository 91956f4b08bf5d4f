// What finalizing and enqueuing refuse, and how runs fail.
#include "microprogram/fixture.h"

static name integer, real, buffer, label, end;
static cl_mem memory;

// Each case's own steps start at number 2.
static void begin_case(void) {
  begin();
  if (memory) OK(clReleaseMemObject(memory));
  memory = new_buffer(64);
  integer = number(4);
  real = mp.new_register(m, MICRO(FLOAT), &(float){3e9F});
  buffer = mp.new_buffer(m, memory);
  label = mp.new_label(m);
  end = mp.new_label(m);
  mp.place(m, label);
  EQUAL(mp.compute(m, integer, MICRO(SET), integer, NONE), 1);
}

#define MALFORMED(text, steps)                                       \
  do {                                                               \
    begin_case();                                                    \
    steps;                                                           \
    EQUAL(mp.finalize(m), CL_INVALID_MICROPROGRAM_CLPOOL);           \
    expect_text(mp.refusal(m), text);                                \
    EQUAL(enqueue_with(0, NULL, 1), CL_INVALID_MICROPROGRAM_CLPOOL); \
  } while (0)

#define FAILS(status, text, steps)                    \
  do {                                                \
    begin_case();                                     \
    steps;                                            \
    expect_end(start(100, NULL, NULL), status, text); \
  } while (0)

#define FAULTS(text, steps) FAILS(CL_MICROPROGRAM_FAULT_CLPOOL, text, steps)
#define NAMES(...) ((name[]){__VA_ARGS__})

static cl_int enqueue_with(cl_uint count, const cl_micro_parameter_clpool *given, cl_ulong limit) {
  return mp.enqueue(queue, m, count, given, limit, NULL, NULL, NO_EVENTS);
}

static void launch_stir(const name *arguments, name global, name local) {
  mp.launch(m, stir, 5, arguments, 1, NULL, &global, local ? &local : NULL);
}

static void refuse_steps(void) {
  MALFORMED("step 2: the target is not a register",
            mp.compute(m, buffer, MICRO(ADD), integer, integer));
  MALFORMED("step 2: an operand is not a register", mp.compute(m, real, MICRO(ADD), real, 999));
  MALFORMED("step 2: the registers differ", mp.compute(m, real, MICRO(ADD), real, integer));
  MALFORMED("step 2: 0x41 is not an operation", mp.compute(m, real, MICRO(EQ), real, real));
  MALFORMED("step 2: the operation takes one", mp.compute(m, real, MICRO(NEG), real, real));
  MALFORMED("step 2: a square root", mp.compute(m, integer, MICRO(SQRT), integer, NONE));
  MALFORMED("step 2: the target is not an integer", mp.compute(m, real, MICRO(XOR), real, real));
  MALFORMED("step 2: the label was never placed", mp.branch(m, end, MICRO(EQ), real, real));
  MALFORMED("step 2: the destination is not", mp.branch(m, real, MICRO(EQ), real, real));
  MALFORMED("step 2: 0x20 is not a comparison", mp.branch(m, label, MICRO(ADD), real, real));
  MALFORMED("step 2: ALWAYS takes no", mp.branch(m, label, MICRO(ALWAYS), real, NONE));
  MALFORMED("step 2: what is placed before it", mp.place(m, label));
  MALFORMED("step 2: an operand is not a buffer", mp.swap(m, buffer, real));
  MALFORMED("step 2: the source is not a buffer", mp.load(m, real, real, NONE));
  MALFORMED("step 2: the value is not a register", mp.store(m, buffer, buffer, NONE));
  MALFORMED("step 2: an offset or a size is not an", mp.fill(m, real, buffer, real, NONE));
  MALFORMED("step 2: the target is not a buffer", mp.copy(m, buffer, NONE, NONE, NONE, NONE));
  MALFORMED("step 2: a register is sent whole", mp.send(m, 0, real, integer, NONE));
  MALFORMED("step 2: what is sent is not", mp.send(m, 0, label, NONE, NONE));
  MALFORMED("step 2: a path has", mp.load_file(m, NULL, buffer, NONE, NONE));
  MALFORMED("step 2: a path has", mp.save_file(m, "", buffer, NONE, NONE));
  MALFORMED("is not a register's type", mp.new_register(m, 7, NULL));
  MALFORMED("is not a buffer of the context", mp.new_buffer(m, (cl_mem)queue));
  MALFORMED("at most 65,536", while (mp.swap(m, buffer, buffer)){});
  MALFORMED("changed after finalizing", (mp.finalize(m), mp.swap(m, buffer, buffer)));
}

static void refuse_launches(void) {
  MALFORMED("is not a kernel", mp.launch(m, NULL, 0, NULL, 1, NULL, &integer, NULL));
  MALFORMED("step 2: argument 1 has no name and is not set",
            mp.launch(m, add, 1, &buffer, 1, NULL, &integer, NULL));
  MALFORMED("step 2: the kernel has 2 arguments",
            mp.launch(m, add, 3, NAMES(buffer, buffer, buffer), 1, NULL, &integer, NULL));
  MALFORMED("step 2: a range has 1 to 3", mp.launch(m, add, 0, NULL, 4, NULL, &integer, NULL));
  MALFORMED("step 2: a local size is not", mp.launch(m, add, 2, NAMES(buffer, buffer), 2, NULL,
                                                     NAMES(integer, integer), NAMES(0, integer)));
  MALFORMED("step 2: a global size is not an integer",
            launch_stir(NAMES(buffer, buffer, real, real, integer), real, NONE));
  MALFORMED("step 2: argument 1 is not a buffer name",
            launch_stir(NAMES(buffer, real, real, real, integer), integer, NONE));
  MALFORMED("step 2: argument 2 is not a register",
            launch_stir(NAMES(buffer, buffer, buffer, real, integer), integer, NONE));
  MALFORMED("step 2: argument 2 takes 4 bytes, and its register has 8",
            launch_stir(NAMES(buffer, buffer, integer, real, integer), integer, NONE));
  MALFORMED("step 2: __local argument 4",
            launch_stir(NAMES(buffer, buffer, real, real, real), integer, NONE));
  SET_ARG(add, 1, cl_mem, memory);
  MALFORMED("step 2: argument 1 was released",
            mp.launch(m, add, 1, &buffer, 1, NULL, &integer, NULL));
}

void test_refusals(void) {
  refuse_steps();
  refuse_launches();
  REFUSED(CL_INVALID_CONTEXT, mp.create, NULL);
  EQUAL(mp.finalize((cl_microprogram_clpool)queue), CL_INVALID_MICROPROGRAM_CLPOOL);
  EQUAL(mp.swap(NULL, 1, 2), 0);
  EQUAL(mp.cancel(MAKE(clCreateUserEvent, context)), CL_INVALID_EVENT);

  begin_case();
  name open = mp.new_buffer(m, NULL);
  cl_micro_parameter_clpool given = {open, &memory};
  EQUAL(enqueue_with(1, &given, 1), CL_INVALID_OPERATION);
  OK(mp.finalize(m));
  EQUAL(enqueue_with(0, NULL, 1), CL_INVALID_MEM_OBJECT);
  EQUAL(enqueue_with(1, NULL, 1), CL_INVALID_VALUE);
  EQUAL(enqueue_with(1, &given, 0), CL_INVALID_VALUE);
  EQUAL(enqueue_with(1, &(cl_micro_parameter_clpool){label, &memory}, 1), CL_INVALID_VALUE);
  EQUAL(enqueue_with(1, &(cl_micro_parameter_clpool){open, &queue}, 1), CL_INVALID_MEM_OBJECT);
  cl_device_id device = INFO(cl_device_id, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  cl_context foreign = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
  EQUAL(mp.enqueue(MAKE(clCreateCommandQueue, foreign, device, 0), m, 1, &given, 1, NULL, NULL,
                   NO_EVENTS),
        CL_INVALID_CONTEXT);
  OK(enqueue_with(1, &given, 1));
  OK(clFinish(queue));
}

void test_faults(void) {
  FAULTS("step 2: an integer is divided by zero",
         mp.compute(m, integer, MICRO(DIV), integer, number(0)));
  FAULTS("step 2: an integer is divided by zero",
         mp.compute(m, integer, MICRO(REM), integer, number(0)));
  FAULTS("step 2: 3.0E9 does not fit",
         mp.compute(m, mp.new_register(m, MICRO(INT), NULL), MICRO(SET), real, NONE));
  FAULTS("step 2: 8 bytes at offset 57 are out of bounds in a buffer of 64",
         mp.load(m, integer, buffer, number(57)));
  FAULTS("step 2: -1 is out of bounds", mp.store(m, real, buffer, number(-1)));
  FAULTS("out of bounds", mp.send(m, 0, buffer, number(INT64_MAX), number(INT64_MAX)));
  FAULTS("out of bounds", mp.send(m, 0, buffer, number(65), NONE));
  FAULTS("step 2: 64 bytes at offset 4", mp.copy(m, buffer, buffer, NONE, integer, NONE));
  FAULTS("step 2: the copy's source and target overlap",
         mp.copy(m, buffer, buffer, NONE, integer, number(5)));
  FAULTS("step 2: a fill's offset and size", mp.fill(m, integer, buffer, integer, NONE));
  FAULTS("step 2: -4 is out of bounds",
         launch_stir(NAMES(buffer, buffer, real, real, integer), number(-4), NONE));
  FAILS(CL_INVALID_WORK_GROUP_SIZE, "step 2: the work-group [0]",
        launch_stir(NAMES(buffer, buffer, real, real, integer), integer, number(0)));
  FAILS(CL_OUT_OF_RESOURCES, "step 2: the launch needs more",
        launch_stir(NAMES(buffer, buffer, real, real, number(INT64_MAX)), integer, NONE));
  FAILS(CL_COMPLETE, "", launch_stir(NAMES(buffer, buffer, real, real, integer), number(0), NONE));
  FAILS(CL_COMPLETE, "", mp.copy(m, buffer, buffer, number(64), NONE, NONE));
  FAILS(CL_MICROPROGRAM_STEP_LIMIT_CLPOOL, "step 1: the run reached its limit of 100 steps",
        mp.branch(m, label, MICRO(ALWAYS), NONE, NONE));

  // What a failed run may have written is lost; what it only read is not.
  cl_mem source = new_buffer(64);
  cl_uint word;
  FAULTS("step 3", (mp.copy(m, mp.new_buffer(m, source), buffer, NONE, NONE, NONE),
                    mp.load(m, real, buffer, number(64))));
  CHECK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, 4, &word, NO_EVENTS) < 0);
  EQUAL(word_at(queue, source, 0), 0);
}

// The grant holds "given" (the eight bytes "abcdefgh"), the directory "inner", and the links
// "link" to a file outside and "door" to a directory outside.
void test_files(void) {
  FAILS(CL_COMPLETE, "",
        (mp.load_file(m, "given", buffer, integer, number(8)),
         mp.save_file(m, "inner/saved", buffer, number(6), integer)));
  EQUAL(word_at(other_queue, memory, 4), 0x64636261);
  // Empty ranges, by their size or at the buffer's end, neither empty a file, make one nor need
  // one.
  FAILS(CL_COMPLETE, "",
        (mp.save_file(m, "inner/saved", buffer, NONE, number(0)),
         mp.save_file(m, "given", buffer, number(64), NONE),
         mp.save_file(m, "unmade", buffer, NONE, number(0)),
         mp.load_file(m, "absent", buffer, NONE, number(0))));
  FAULTS("out of bounds", mp.save_file(m, "inner/saved", buffer, number(65), NONE));
  const char *const outside[] = {"../outside/kept", "inner/../../outside/kept", "/given", ".."};
  for (size_t i = 0; i < COUNT(outside); i++) {
    FAULTS("outside the grant", mp.load_file(m, outside[i], buffer, NONE, integer));
    FAULTS("outside the grant", mp.save_file(m, outside[i], buffer, NONE, integer));
  }
  FAULTS("step 2: link: link is a symbolic link", mp.load_file(m, "link", buffer, NONE, integer));
  FAULTS("symbolic link", mp.save_file(m, "link", buffer, NONE, integer));
  FAULTS("symbolic link", mp.load_file(m, "door/kept", buffer, NONE, integer));
  FAULTS("symbolic link", mp.save_file(m, "door/new", buffer, NONE, integer));
  FAULTS("no such file", mp.load_file(m, "absent", buffer, NONE, integer));
  FAULTS("not a plain file", mp.save_file(m, "inner", buffer, NONE, integer));
  FAULTS("not a directory", mp.load_file(m, "given/x", buffer, NONE, integer));
  FAULTS("it has 8 of the 64 bytes", mp.load_file(m, "given", buffer, NONE, NONE));

  size_t large = 3 * MIB + 12;
  cl_mem first = new_buffer(large), second = new_buffer(large);
  begin();
  name from = mp.new_buffer(m, first);
  mp.store(m, number(77), from, number((cl_long)large - 8));
  mp.save_file(m, "large", from, NONE, NONE);
  mp.load_file(m, "./large", mp.new_buffer(m, second), NONE, NONE);
  expect_end(start(3, NULL, NULL), CL_COMPLETE, "");
  EQUAL(word_at(queue, second, large - 8), 77);
}

void test_no_grant(void) {
  FAULTS("step 2: this node grants the tenant no directory",
         mp.load_file(m, "given", buffer, NONE, integer));
  FAULTS("grants the tenant no directory", mp.save_file(m, "new", buffer, NONE, integer));
}
