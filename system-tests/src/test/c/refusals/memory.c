// Commands that are refused for memory. The tenant may have 8 MiB on each of two or more devices.
#include "behaviour/harness.h"
#include "common/random.h"
// After the harness, which chooses the version of OpenCL.
#include <CL/cl_clpool_microprogram.h>

#define LIMIT (8 * MIB)
#define SMALL (64 * KIB)

static const char *source =
    "kernel void add(global const uint *in, global uint *out) {\n"
    "  out[get_global_id(0)] += in[get_global_id(0)] + 1;\n"
    "}\n";

static cl_kernel adding(cl_program program, cl_mem in, cl_mem out) {
  cl_kernel kernel = new_kernel(program, "add");
  SET_ARG(kernel, 0, cl_mem, in);
  SET_ARG(kernel, 1, cl_mem, out);
  return kernel;
}

static cl_mem unused(size_t size) { return OWN(MAKE(clCreateBuffer, context, 0, size, NULL)); }

static cl_mem filled(cl_command_queue on, size_t size, cl_uint value) {
  cl_context owner = INFO(cl_context, clGetCommandQueueInfo, on, CL_QUEUE_CONTEXT);
  cl_mem made = MAKE(clCreateBuffer, owner, 0, size, NULL);
  OK(clEnqueueFillBuffer(on, made, &value, 4, 0, size, NO_EVENTS));
  OK(clFinish(on));
  return made;
}

POOL_TEST(a_refused_launch_and_its_dependents_change_nothing) {
  cl_program program = built(source, "");
  cl_mem input = OWN(filled(queue, SMALL, 7));
  cl_mem sum = OWN(filled(queue, SMALL, 100));
  cl_mem hog = filled(queue, LIMIT / 2, 0);
  cl_mem output = unused(LIMIT / 2);
  cl_event *refused = event_slot();
  cl_event *dependent = event_slot();
  OK(enqueue(queue, adding(program, input, output), 64, 0, NULL, refused));
  OK(enqueue(queue, adding(program, input, sum), 64, 1, refused, dependent));
  OK(clEnqueueFillBuffer(queue, hog, &(cl_uint){1}, 4, 0, 4, 1, dependent, NULL));
  EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);

  EQUAL(status_of(*refused), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EQUAL(status_of(*dependent), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EQUAL(first_word(input), 7);
  EQUAL(first_word(sum), 100);
  EQUAL(first_word(hog), 0);
  OK(clReleaseMemObject(hog));
  OK(enqueue(queue, adding(program, input, output), 64, NO_EVENTS));
  EQUAL(first_word(output), 8);
}

static cl_event refused_step(cl_mem stale) {
  cl_event event = NULL;
  OK(enqueue(queue, adding(built(source, ""), unused(LIMIT), stale), 64, 0, NULL, &event));
  OK(clFinish(queue));
  return event;
}

static cl_int read_status(cl_command_queue on, cl_mem buffer) {
  return clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, 4, &(cl_uint){0}, NO_EVENTS);
}

POOL_TEST(stale_bytes_are_no_result_while_the_program_knows_of_no_failure) {
  const cl_int stale_status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  cl_mem stale = OWN(filled(queue, SMALL, 7));
  cl_mem other = OWN(filled(queue, SMALL, 9));
  cl_command_queue second = OWN(MAKE(clCreateCommandQueue, context, device, 0));
  OK(clReleaseEvent(refused_step(stale)));
  EQUAL(first_word(other), 9);
  EQUAL(read_status(second, stale), stale_status);
  EQUAL(first_word(stale), 7);

  // Of two failures, the program sees one.
  cl_event seen = OWN(refused_step(other));
  OWN(refused_step(stale));
  EQUAL(status_of(seen), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EQUAL(first_word(other), 9);
  OK(clEnqueueCopyBuffer(queue, stale, other, 0, 0, SMALL, NO_EVENTS));
  cl_uint word = 0;
  cl_event *read = event_slot();
  OK(clEnqueueReadBuffer(queue, other, CL_FALSE, 0, 4, &word, 0, NULL, read));
  EQUAL(clWaitForEvents(1, read), stale_status);
  EQUAL(first_word(stale), 7);

  for (cl_map_flags flags = CL_MAP_READ; flags <= (CL_MAP_READ | CL_MAP_WRITE); flags++) {
    OWN(refused_step(stale));
    cl_int status = CL_SUCCESS;
    CHECK(!clEnqueueMapBuffer(queue, stale, CL_TRUE, flags, 0, SMALL, NO_EVENTS, &status));
    EQUAL(status, stale_status);
  }

  // A dependent tells of its cause.
  cl_event cause = OWN(refused_step(stale));
  cl_event *dependent = event_slot();
  OK(clEnqueueMarkerWithWaitList(second, 1, &cause, dependent));
  EQUAL(clWaitForEvents(1, dependent), stale_status);
  EQUAL(first_word(stale), 7);
}

POOL_TEST(nor_are_stale_bytes_in_an_array_that_the_program_only_looks_at) {
  cl_uint *array = (cl_uint *)zeros(SMALL);
  cl_mem wrapped = OWN(MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, SMALL, array));
  cl_mem stale = OWN(filled(queue, SMALL, 7));
  cl_program program = built(source, "");
  OK(enqueue(queue, adding(program, unused(LIMIT), wrapped), 64, 0, NULL, event_slot()));
  EQUAL(clFinish(queue), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EQUAL(array[0], 0);

  OWN(refused_step(stale));
  OK(enqueue(queue, adding(program, stale, wrapped), 64, 0, NULL, event_slot()));
  EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);

  // Once it has been told, the program gets what it asks for.
  array[0] = 100;
  OK(enqueue(queue, adding(program, stale, wrapped), 64, 0, NULL, event_slot()));
  OK(clFinish(queue));
  EQUAL(array[0], 108);
}

POOL_TEST(first_contents_outlast_a_device_that_has_no_room_for_them) {
  cl_mem hog = filled(queue, LIMIT, 0);
  uint8_t *expected = noise(SMALL);
  cl_mem buffer = new_buffer(SMALL, expected);
  OK(enqueue(queue, step_kernel(buffer, 1), 1, NO_EVENTS));
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, SMALL, noise(SMALL), NO_EVENTS));
  EQUAL(clFinish(queue), CL_MEM_OBJECT_ALLOCATION_FAILURE);

  SAME(contents(buffer), expected, SMALL);
  OK(clReleaseMemObject(hog));
  OK(enqueue(queue, step_kernel(buffer, 1), 1, NO_EVENTS));
  EQUAL(first_word(buffer), *(cl_uint *)expected * 3 + 1);
}

POOL_TEST(a_refused_microprogram_takes_no_step) {
  cl_microprogram_api_clpool api;
  CHECK(clLoadMicroprogramApiCLPOOL(platform, &api));
  cl_mem kept = OWN(filled(queue, SMALL, 7));
  cl_microprogram_clpool program = MAKE(api.create, context);
  cl_micro_name_clpool one = api.new_register(program, CL_MICRO_UINT_CLPOOL, &(cl_uint){1});
  api.launch(program, step_kernel(kept, 1), 0, NULL, 1, NULL, &one, NULL);
  api.launch(program, step_kernel(unused(LIMIT), 1), 0, NULL, 1, NULL, &one, NULL);
  OK(api.finalize(program));
  OK(api.enqueue(queue, program, 0, NULL, 100, NULL, NULL, NO_EVENTS));
  EQUAL(clFinish(queue), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  OK(api.release(program));

  EQUAL(first_word(kept), 7);
}

enum { BUFFERS = 5, WORDS = 32 * 1024, COMMANDS = 10 };

typedef struct {
  enum { ADD, FILL, WRITE, COPY, READ, KINDS } kind;
  size_t from;
  size_t to;
  size_t first;
  size_t count;
  cl_uint *host;
  cl_event done;
} Operation;

static void start(Operation *op, cl_command_queue on, cl_program program, cl_mem *buffers) {
  cl_mem to = buffers[op->to];
  size_t offset = op->first * 4;
  size_t size = op->count * 4;
  if (op->kind == ADD) {
    OK(clEnqueueNDRangeKernel(on, adding(program, buffers[op->from], to), 1, NULL, &(size_t){WORDS},
                              &(size_t){64}, 0, NULL, &op->done));
  } else if (op->kind == FILL) {
    OK(clEnqueueFillBuffer(on, to, op->host, 4, offset, size, 0, NULL, &op->done));
  } else if (op->kind == WRITE) {
    OK(clEnqueueWriteBuffer(on, to, CL_FALSE, offset, size, op->host, 0, NULL, &op->done));
  } else if (op->kind == COPY) {
    OK(clEnqueueCopyBuffer(on, buffers[op->from], to, offset, offset, size, 0, NULL, &op->done));
  } else {
    OK(clEnqueueReadBuffer(on, to, CL_FALSE, offset, size, op->host, 0, NULL, &op->done));
  }
}

static void apply(const Operation *op, cl_uint **models) {
  cl_uint *to = models[op->to];
  const cl_uint *from = models[op->from];
  for (size_t i = 0; op->kind == ADD && i < WORDS; i++) to[i] += from[i] + 1;
  for (size_t i = 0; op->kind == FILL && i < op->count; i++) to[op->first + i] = op->host[0];
  if (op->kind == WRITE) memcpy(to + op->first, op->host, op->count * 4);
  if (op->kind == COPY) memcpy(to + op->first, from + op->first, op->count * 4);
  if (op->kind == READ) SAME(op->host, to + op->first, op->count * 4);
}

// Returns how many were refused. Markers order the commands, and pass no failure on.
static int run_commands(uint64_t *seed, cl_command_queue *queues, cl_uint count, cl_program program,
                        cl_mem *buffers, cl_uint **models) {
  Operation ops[COMMANDS];
  cl_event *last = NULL;
  for (Operation *op = ops; op < ops + COMMANDS; op++) {
    *op = (Operation){.kind = random_next(seed) % KINDS, .to = random_next(seed) % BUFFERS};
    op->from = (op->to + 1 + random_next(seed) % (BUFFERS - 1)) % BUFFERS;
    op->first = random_next(seed) % 2 * (random_next(seed) % WORDS);
    op->count =
        WORDS - op->first - random_next(seed) % 2 * (random_next(seed) % (WORDS - op->first));
    op->host = (cl_uint *)noise(op->count * 4);
    cl_command_queue on = queues[random_next(seed) % count];
    if (last) OK(clEnqueueBarrierWithWaitList(on, 1, last, NULL));
    start(op, on, program, buffers);
    OWN(op->done);
    OK(clEnqueueMarkerWithWaitList(on, 0, NULL, last = event_slot()));
  }
  OK(clWaitForEvents(1, last));
  int refused = 0;
  for (const Operation *op = ops; op < ops + COMMANDS; op++) {
    if (status_of(op->done) == CL_COMPLETE) apply(op, models);
    refused += status_of(op->done) != CL_COMPLETE;
  }
  return refused;
}

// Each device has room for some of the buffers. They must end as if what failed had not been asked.
POOL_TEST(random_commands_on_full_devices_lose_no_byte) {
  cl_uint count;
  cl_device_id *devices = all_devices(&count);
  cl_context all = OWN(MAKE(clCreateContext, NULL, count, devices, NULL, NULL));
  cl_program program = OWN(build_source(all, source, ""));
  cl_command_queue *queues = (cl_command_queue *)zeros(count * sizeof(cl_command_queue));
  cl_mem *hogs = (cl_mem *)zeros(count * sizeof(cl_mem));
  for (cl_uint i = 0; i < count; i++) {
    queues[i] = OWN(MAKE(clCreateCommandQueue, all, devices[i], 0));
  }
  uint64_t seed = getenv("SEED") ? strtoull(getenv("SEED"), NULL, 10) : 1;
  int refused = 0;
  for (int round = 0; round < 40; round++) {
    cl_mem buffers[BUFFERS];
    cl_uint *models[BUFFERS];
    for (cl_uint i = 0; i < count; i++) {
      hogs[i] = filled(queues[i], LIMIT - random_next(&seed) % BUFFERS * WORDS * 4, 0);
    }
    for (size_t i = 0; i < BUFFERS; i++) {
      bool has_contents = random_next(&seed) % 2;
      models[i] = (cl_uint *)(has_contents ? noise(WORDS * 4) : zeros(WORDS * 4));
      buffers[i] = MAKE(clCreateBuffer, all, has_contents ? CL_MEM_COPY_HOST_PTR : 0, WORDS * 4,
                        has_contents ? models[i] : NULL);
    }
    for (int i = 0; i < 2; i++)
      refused += run_commands(&seed, queues, count, program, buffers, models);
    for (cl_uint i = 0; i < count; i++) OK(clReleaseMemObject(hogs[i]));
    for (size_t i = 0; i < BUFFERS; i++) {
      uint8_t *found = zeros(WORDS * 4);
      OK(clEnqueueReadBuffer(queues[i % count], buffers[i], CL_TRUE, 0, WORDS * 4, found,
                             NO_EVENTS));
      SAME(found, models[i], WORDS * 4);
      OK(clReleaseMemObject(buffers[i]));
    }
  }
  CHECK(refused > 40 && refused < 40 * 2 * COMMANDS - 40);
}
