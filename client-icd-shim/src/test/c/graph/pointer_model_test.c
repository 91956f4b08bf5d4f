/* Drives allocations of every kind against the fake backend and a model of their bytes. SEEDS sets
 * how many seeds each kind of weather gets. */
#include <stdlib.h>

#include "backend/fake.h"
#include "support/expect.h"

#define OK(call) EXPECT((call) == CL_SUCCESS)

/* PLAIN is no allocation. All are large enough to be compared by digests, and end within a block.
 */
enum { COARSE, DEVICE, FINE, HOST, SHARED, PLAIN, KINDS };
enum { SIZE = 9 * 4096 + 100, QUEUES = 4, BATCH = 10, BATCHES = 5 };

static cl_device_id devices[FAKE_DEVICES];
static cl_context context;
static cl_command_queue queues[QUEUES];
static cl_program program;
static cl_kernel kernel;
static uint8_t *memory[KINDS];
static uint8_t model[KINDS][SIZE];

typedef struct {
  enum { LAUNCH, COPY, FILL, OPERATIONS } kind;
  size_t from;
  size_t to;
  size_t offset;
  size_t size;
  uint8_t term;
} operation;

static void open_context(cl_uint count) {
  context = clCreateContext(NULL, count, devices, NULL, NULL, NULL);
  for (size_t i = 0; i < QUEUES; i++) {
    cl_command_queue_properties order =
        i == QUEUES - 1 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
    queues[i] = clCreateCommandQueue(context, devices[i % count], order, NULL);
  }
  program = clCreateProgramWithSource(context, 1, &(const char *){"plain"}, NULL, NULL);
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  kernel = clCreateKernel(program, "mix", NULL);
}

static void close_context(void) {
  for (size_t i = 0; i < QUEUES; i++) OK(clReleaseCommandQueue(queues[i]));
  OK(clReleaseKernel(kernel));
  OK(clReleaseProgram(program));
  OK(clReleaseContext(context));
  fake_settle();
  for (size_t node = 0; node < FAKE_NODES; node++) EXPECT(fake_object_count(node) == 0);
}

static void allocate_all(void) {
  memory[COARSE] = clSVMAlloc(context, 0, SIZE, 0);
  memory[DEVICE] = clDeviceMemAllocINTEL(context, devices[0], NULL, SIZE, 0, NULL);
  memory[FINE] = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, SIZE, 0);
  memory[HOST] = clHostMemAllocINTEL(context, NULL, SIZE, 0, NULL);
  memory[SHARED] = clSharedMemAllocINTEL(context, NULL, NULL, SIZE, 0, NULL);
  memory[PLAIN] = calloc(1, SIZE);
  for (size_t i = 0; i < KINDS; i++) EXPECT(memory[i]);
  memset(model, 0, sizeof model);
}

static void free_all(void) {
  clSVMFree(context, memory[COARSE]);
  clSVMFree(context, memory[FINE]);
  OK(clMemFreeINTEL(context, memory[DEVICE]));
  OK(clMemFreeINTEL(context, memory[HOST]));
  OK(clMemBlockingFreeINTEL(context, memory[SHARED]));
  free(memory[PLAIN]);
}

static void set_indirect(cl_bool is_on) {
  for (cl_kernel_exec_info name = CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL;
       name <= CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL; name++) {
    OK(clSetKernelExecInfo(kernel, name, sizeof is_on, &is_on));
  }
}

static cl_int mix(cl_command_queue on, const uint8_t *from, uint8_t *to, size_t size,
                  uint8_t term) {
  OK(clSetKernelArgSVMPointer(kernel, 0, from));
  OK(clSetKernelArgSVMPointer(kernel, 1, to));
  OK(clSetKernelArg(kernel, 2, 1, &term));
  return clEnqueueNDRangeKernel(on, kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
}

static operation pick(void) {
  operation op = {.kind = fake_random(OPERATIONS), .term = (uint8_t)fake_random(256)};
  size_t choices = op.kind == COPY ? KINDS : PLAIN;
  op.to = fake_random(choices);
  op.from = (op.to + 1 + fake_random(choices - 1)) % choices;
  op.offset = fake_random(2) * fake_random(SIZE);
  op.size = SIZE - op.offset - fake_random(2) * fake_random(SIZE - op.offset);
  return op;
}

static cl_int enqueue(cl_command_queue on, const operation *op) {
  uint8_t *to = memory[op->to] + op->offset;
  if (op->kind == FILL) return clEnqueueSVMMemFill(on, to, &op->term, 1, op->size, 0, NULL, NULL);
  if (op->kind == COPY) {
    return clEnqueueSVMMemcpy(on, CL_FALSE, to, memory[op->from], op->size, 0, NULL, NULL);
  }
  set_indirect(fake_random(2));
  return mix(on, memory[op->from], to, op->size, op->term);
}

static void apply(const operation *op) {
  uint8_t *to = model[op->to] + op->offset;
  const uint8_t *from = model[op->from];
  if (op->kind == FILL) memset(to, op->term, op->size);
  if (op->kind == COPY) memcpy(to, from, op->size);
  for (size_t i = 0; op->kind == LAUNCH && i < op->size; i++) {
    to[i] = (uint8_t)(to[i] * 3 + from[i] + op->term);
  }
}

/* The commands run one after another, on queues that change now and then. Meanwhile the program
 * writes to an allocation that they do not name, but may reach. False if any failed. */
static bool run_batch(void) {
  size_t aside = FINE + fake_random(PLAIN - FINE);
  cl_command_queue on = queues[fake_random(QUEUES)];
  bool works = true;
  for (size_t i = 0; works && i < BATCH; i++) {
    operation op = pick();
    if (op.from == aside || op.to == aside) continue;
    if (on == queues[QUEUES - 1] || fake_random(3) == 0) {
      cl_event passed = NULL;
      if (clEnqueueMarkerWithWaitList(on, 0, NULL, &passed) != CL_SUCCESS) return false;
      on = queues[fake_random(QUEUES)];
      works = clEnqueueBarrierWithWaitList(on, 1, &passed, NULL) == CL_SUCCESS;
      OK(clReleaseEvent(passed));
    }
    works = works && enqueue(on, &op) == CL_SUCCESS;
    apply(&op);
    size_t at = fake_random(SIZE);
    memory[aside][at] = ++model[aside][at];
    fake_run(fake_random(6));
  }
  return works;
}

/* What the program may see after a wait must be right. It then changes a byte of each. */
static bool check_and_change(void) {
  static uint8_t found[SIZE];
  cl_command_queue on = queues[fake_random(QUEUES)];
  for (size_t i = FINE; i < KINDS; i++) EXPECT(memcmp(memory[i], model[i], SIZE) == 0);
  if (clEnqueueSVMMemcpy(on, CL_TRUE, found, memory[DEVICE], SIZE, 0, NULL, NULL) != CL_SUCCESS ||
      clEnqueueSVMMap(on, CL_TRUE, CL_MAP_WRITE, memory[COARSE], SIZE, 0, NULL, NULL) !=
          CL_SUCCESS) {
    return false;
  }
  EXPECT(memcmp(found, model[DEVICE], SIZE) == 0);
  EXPECT(memcmp(memory[COARSE], model[COARSE], SIZE) == 0);
  for (size_t i = 0; i < KINDS; i++) {
    size_t at = fake_random(SIZE);
    if (i != DEVICE) memory[i][at] = ++model[i][at];
  }
  return clEnqueueSVMUnmap(on, memory[COARSE], 0, NULL, NULL) == CL_SUCCESS &&
         clFinish(on) == CL_SUCCESS;
}

static bool finish_all(void) {
  bool works = true;
  for (size_t i = 0; i < QUEUES; i++) works &= clFinish(queues[i]) == CL_SUCCESS;
  return works;
}

/* Until a call reports a failure, nothing may be wrong. */
static void weather(fake_odds odds, bool may_fail) {
  const char *seeds = getenv("SEEDS");
  fake_count = (fake_counts){0};
  for (uint64_t seed = 1; seed <= (seeds ? strtoull(seeds, NULL, 10) : 25); seed++) {
    fake_seed(seed);
    open_context(seed % 3 == 0 ? 1 : FAKE_DEVICES);
    allocate_all();
    fake_chances = odds;
    bool works = true;
    for (int i = 0; works && i < BATCHES; i++) {
      works = run_batch();
      works = finish_all() && works && check_and_change();
    }
    EXPECT(works || may_fail);
    fake_chances = (fake_odds){0};
    finish_all();
    free_all();
    close_context();
  }
  EXPECT(fake_count.launches > 0 && !odds.moves == !fake_count.left);
}

/* ---- Single cases */

static void only_changes_travel(void) {
  enum { LARGE = 4 << 20, TOUCHED = 8192 };
  open_context(1);
  uint8_t *shared = clSharedMemAllocINTEL(context, devices[0], NULL, LARGE, 0, NULL);
  memset(shared, 1, LARGE);
  for (size_t step = 0; step < 3; step++) {
    uint8_t *part = shared + (step + 1) * (LARGE / 4);
    fake_count = (fake_counts){0};
    shared[0] = (uint8_t)(step + 2);
    OK(mix(queues[0], shared, part, TOUCHED, 0));
    OK(clFinish(queues[0]));
    EXPECT(part[0] == 3 + shared[0] && part[TOUCHED - 1] == 4 && part[TOUCHED] == 1);
    EXPECT(fake_count.bytes_read == TOUCHED + LARGE / 256);
    EXPECT(fake_count.bytes_written == (step == 0 ? LARGE : 4096));
  }
  OK(clMemFreeINTEL(context, shared));
  close_context();
}

static void put_first_on(size_t node) {
  fake_move(0, node);
  fake_settle();
  for (size_t each = 0; each < FAKE_NODES; each++) {
    fake_park(each);
    fake_settle();
  }
}

static void addresses_of_the_driver_pin_a_job(void) {
  put_first_on(0);
  open_context(1);
  allocate_all();
  EXPECT(run_batch() && finish_all() && check_and_change());
  fake_count = (fake_counts){0};
  fake_move(0, 1);
  fake_settle();
  EXPECT(fake_count.stayed == 1 && strstr(fake_objection, "addresses that the driver picked"));
  EXPECT(run_batch() && finish_all() && check_and_change());
  free_all();
  fake_park(0);
  fake_settle();
  EXPECT(fake_count.left == 1);
  close_context();
}

static void addresses_of_the_driver_serve_one_device(void) {
  open_context(2);
  uint8_t *first = clSharedMemAllocINTEL(context, devices[0], NULL, SIZE, 0, NULL);
  uint8_t *second = clSharedMemAllocINTEL(context, devices[1], NULL, SIZE, 0, NULL);
  set_indirect(CL_TRUE);
  OK(mix(queues[0], first, first + 1, 1, 7));
  OK(clFinish(queues[0]));
  EXPECT(mix(queues[1], first, second, 1, 0) == CL_INVALID_KERNEL_ARGS);
  OK(clEnqueueMemcpyINTEL(queues[1], CL_TRUE, second, first, SIZE, 0, NULL, NULL));
  EXPECT(second[1] == 7);
  /* It goes to the newest queue's device, and the other's kernels might follow a pointer into it.
   */
  uint8_t *host = clHostMemAllocINTEL(context, NULL, SIZE, 0, NULL);
  EXPECT(mix(queues[0], first, first + 1, 1, 0) == CL_INVALID_KERNEL_ARGS);
  OK(mix(queues[1], host, host + 1, 1, 9));
  OK(clFinish(queues[1]));
  EXPECT(host[1] == 9);
  OK(clMemFreeINTEL(context, host));
  OK(clMemFreeINTEL(context, first));
  OK(clMemFreeINTEL(context, second));
  close_context();
}

static void addresses_of_the_driver_end_with_their_worker(void) {
  put_first_on(0);
  open_context(1);
  uint8_t *lost = clSVMAlloc(context, 0, SIZE, 0);
  fake_kill(0);
  OK(mix(queues[0], lost, lost + 1, 1, 0));
  EXPECT(clFinish(queues[0]) == CL_OUT_OF_RESOURCES);
  clSVMFree(context, lost);
  close_context();
}

int main(void) {
  OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, FAKE_DEVICES, devices, NULL));
  weather((fake_odds){0}, false);
  fake_odds restless = {
      .moves = 10, .parks = 3, .finds_no_link = 100, .breaks_link = 5, .fails_to_reach = 100};
  weather(restless, false);
  restless.refuses_memory = 20;
  restless.fails_midway = 3;
  restless.loses_worker = 1;
  weather(restless, true);
  only_changes_travel();
  for (uint32_t slot = 0; slot < FAKE_DEVICES; slot++) {
    fake_set_addressing(slot, ADDRESSING_BY_DRIVER);
  }
  addresses_of_the_driver_pin_a_job();
  addresses_of_the_driver_serve_one_device();
  addresses_of_the_driver_end_with_their_worker();
  return 0;
}
