/* Drives the whole core, through its entry points, against the fake backend and a model of the
 * bytes. SEEDS sets how many seeds each kind of weather gets, and WEATHER picks kinds. */
#include <stdio.h>
#include <stdlib.h>

#include "backend/fake.h"
#include "support/expect.h"

#define OK(call) EXPECT((call) == CL_SUCCESS)

enum { BUFFERS = 5, SIZE = 256, QUEUES = 5, BATCH = 24, BATCHES = 6 };

static cl_device_id devices[FAKE_DEVICES];

typedef struct {
  cl_context context;
  cl_command_queue queues[QUEUES];
  cl_program program;
  cl_kernel kernel;
  cl_mem buffers[BUFFERS];
  /* The last buffer wraps this array. */
  uint8_t array[SIZE];
  uint8_t model[BUFFERS][SIZE];
  /* Markers after the last command that used each buffer. */
  cl_event last_use[BUFFERS];
  size_t failures;
} world;

typedef struct {
  enum { LAUNCH, WRITE, WRITE_RECT, READ, FILL, COPY, KINDS } kind;
  size_t from;
  size_t to;
  size_t offset;
  size_t size;
  uint8_t host[SIZE];
  cl_event done;
} operation;

static void scramble(uint8_t *bytes) {
  for (size_t i = 0; i < SIZE; i++) bytes[i] = (uint8_t)fake_random(256);
}

static void open_world(world *self, const char *source) {
  cl_int status = CL_SUCCESS;
  *self = (world){.context = clCreateContext(NULL, FAKE_DEVICES, devices, NULL, NULL, &status)};
  OK(status);
  for (size_t i = 0; i < QUEUES; i++) {
    cl_command_queue_properties order =
        i == QUEUES - 1 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
    self->queues[i] =
        clCreateCommandQueue(self->context, devices[i % FAKE_DEVICES], order, &status);
    OK(status);
  }
  self->program = clCreateProgramWithSource(self->context, 1, &source, NULL, NULL);
  OK(clBuildProgram(self->program, 0, NULL, NULL, NULL, NULL));
  self->kernel = clCreateKernel(self->program, "mix", NULL);
  for (size_t i = 0; i < BUFFERS; i++) {
    cl_mem_flags flags = i == BUFFERS - 1 ? CL_MEM_USE_HOST_PTR : i % 2 * CL_MEM_COPY_HOST_PTR;
    if (flags) scramble(self->model[i]);
    memcpy(self->array, self->model[i], SIZE);
    self->buffers[i] =
        clCreateBuffer(self->context, flags, SIZE, flags ? self->array : NULL, &status);
    OK(status);
  }
}

static void close_world(world *self) {
  for (size_t i = 0; i < BUFFERS; i++) {
    if (self->last_use[i]) OK(clReleaseEvent(self->last_use[i]));
    OK(clReleaseMemObject(self->buffers[i]));
  }
  for (size_t i = 0; i < QUEUES; i++) OK(clReleaseCommandQueue(self->queues[i]));
  OK(clReleaseKernel(self->kernel));
  OK(clReleaseProgram(self->program));
  OK(clReleaseContext(self->context));
  fake_settle();
  for (size_t node = 0; node < FAKE_NODES; node++) EXPECT(fake_object_count(node) == 0);
}

static cl_int launch(world *self, cl_command_queue on, operation *op) {
  cl_buffer_region part = {op->offset, op->size};
  cl_mem target =
      clCreateSubBuffer(self->buffers[op->to], 0, CL_BUFFER_CREATE_TYPE_REGION, &part, NULL);
  OK(clSetKernelArg(self->kernel, 0, sizeof(cl_mem), &self->buffers[op->from]));
  OK(clSetKernelArg(self->kernel, 1, sizeof(cl_mem), &target));
  OK(clSetKernelArg(self->kernel, 2, 1, op->host));
  cl_int status =
      clEnqueueNDRangeKernel(on, self->kernel, 1, NULL, &op->size, NULL, 0, NULL, &op->done);
  OK(clReleaseMemObject(target));
  return status;
}

static cl_int enqueue(world *self, cl_command_queue on, operation *op) {
  cl_mem to = self->buffers[op->to];
  switch (op->kind) {
    case LAUNCH:
      return launch(self, on, op);
    case WRITE:
      return clEnqueueWriteBuffer(on, to, CL_FALSE, op->offset, op->size, op->host, 0, NULL,
                                  &op->done);
    case WRITE_RECT:
      return clEnqueueWriteBufferRect(on, to, CL_FALSE, (size_t[3]){op->offset}, (size_t[3]){0},
                                      (size_t[3]){1, (op->size + 1) / 2, 1}, 2, 0, 1, 0, op->host,
                                      0, NULL, &op->done);
    case READ:
      return clEnqueueReadBuffer(on, to, CL_FALSE, op->offset, op->size, op->host, 0, NULL,
                                 &op->done);
    case FILL:
      return clEnqueueFillBuffer(on, to, op->host, 1, op->offset, op->size, 0, NULL, &op->done);
    default:
      return clEnqueueCopyBuffer(on, self->buffers[op->from], to, 0, op->offset, op->size, 0, NULL,
                                 &op->done);
  }
}

static void apply(world *self, const operation *op) {
  uint8_t *to = self->model[op->to] + op->offset;
  const uint8_t *from = self->model[op->from];
  for (size_t i = 0; i < op->size; i++) {
    if (op->kind == LAUNCH) to[i] = (uint8_t)(to[i] * 3 + from[i] + op->host[0]);
    if (op->kind == WRITE) to[i] = op->host[i];
    if (op->kind == WRITE_RECT && i % 2 == 0) to[i] = op->host[i / 2];
    if (op->kind == READ) EXPECT(op->host[i] == to[i]);
    if (op->kind == FILL) to[i] = op->host[0];
    if (op->kind == COPY) to[i] = from[i];
  }
}

/* Only commands on one buffer are ordered, and by markers, which pass on no failure. */
static bool start(world *self, operation *op, cl_event gate) {
  *op = (operation){.kind = fake_random(KINDS), .to = fake_random(BUFFERS)};
  op->from = (op->to + 1 + fake_random(BUFFERS - 1)) % BUFFERS;
  op->offset = fake_random(2) * fake_random(SIZE);
  op->size = SIZE - op->offset - fake_random(2) * fake_random(SIZE - op->offset);
  scramble(op->host);
  cl_command_queue on = self->queues[fake_random(QUEUES)];
  cl_event waits[] = {self->last_use[op->from], self->last_use[op->to], gate};
  for (size_t i = 0; i < 3; i++) {
    if (!waits[i]) continue;
    cl_event passed = NULL;
    if (clEnqueueBarrierWithWaitList(on, 1, &waits[i], &passed) != CL_SUCCESS) return false;
    OK(clReleaseEvent(passed));
  }
  if (enqueue(self, on, op) != CL_SUCCESS) return false;
  cl_event marker = NULL;
  if (clEnqueueMarkerWithWaitList(on, 0, NULL, &marker) != CL_SUCCESS)
    OK(clRetainEvent(marker = op->done));
  OK(clRetainEvent(marker));
  for (size_t i = 0; i < 2; i++) {
    if (waits[i]) OK(clReleaseEvent(waits[i]));
  }
  self->last_use[op->from] = self->last_use[op->to] = marker;
  fake_run(fake_random(4));
  return true;
}

static void run_batch(world *self) {
  static operation ops[BATCH];
  cl_event gate = fake_random(2) ? clCreateUserEvent(self->context, NULL) : NULL;
  size_t count = 0;
  for (size_t i = 0; i < BATCH; i++) {
    count += start(self, &ops[count], i == BATCH - 3 ? gate : NULL);
  }
  self->failures += BATCH - count;
  if (gate) OK(clSetUserEventStatus(gate, CL_COMPLETE));
  if (gate) OK(clReleaseEvent(gate));
  for (size_t i = 0; i < QUEUES; i++) clFinish(self->queues[i]);
  for (size_t i = 0; i < count; i++) {
    cl_int status = 1;
    OK(clGetEventInfo(ops[i].done, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL));
    EXPECT(status <= CL_COMPLETE);
    if (status == CL_COMPLETE) apply(self, &ops[i]);
    self->failures += status != CL_COMPLETE;
    OK(clReleaseEvent(ops[i].done));
  }
}

/* Returns whether all could be read. What can must be right. */
static bool read_all(world *self) {
  bool all = true;
  for (size_t i = 0; i < BUFFERS; i++) {
    uint8_t found[SIZE];
    cl_command_queue on = self->queues[fake_random(QUEUES)];
    bool works = !clEnqueueReadBuffer(on, self->buffers[i], CL_TRUE, 0, SIZE, found, 0, NULL, NULL);
    EXPECT(!works || memcmp(found, self->model[i], SIZE) == 0);
    all &= works;
  }
  return all;
}

/* A program is built, and a map is open, while whatever else is under way goes on. */
static void build_and_map(world *self) {
  size_t index = fake_random(BUFFERS);
  size_t offset = fake_random(SIZE);
  cl_command_queue on = self->queues[fake_random(QUEUES)];
  uint8_t *mapped = clEnqueueMapBuffer(on, self->buffers[index], CL_TRUE, CL_MAP_WRITE, offset,
                                       SIZE - offset, 0, NULL, NULL, NULL);
  EXPECT(mapped);
  mapped[0]++;
  self->model[index][offset]++;
  fake_park(fake_random(FAKE_NODES));
  fake_run(fake_random(200));
  fake_move(fake_random(FAKE_DEVICES), fake_random(FAKE_NODES));
  fake_run(fake_random(10));
  OK(clReleaseKernel(self->kernel));
  OK(clBuildProgram(self->program, 0, NULL, NULL, NULL, NULL));
  self->kernel = clCreateKernel(self->program, "mix", NULL);
  EXPECT(memcmp(mapped, self->model[index] + offset, SIZE - offset) == 0);
  OK(clEnqueueUnmapMemObject(on, self->buffers[index], mapped, 0, NULL, NULL));
  OK(clFinish(on));
}

typedef enum { NOTHING_FAILS, NOTHING_IS_LOST, NOTHING_IS_WRONG } promise;

static void weather(const char *name, fake_odds odds, promise kept) {
  const char *seeds = getenv("SEEDS");
  const char *chosen = getenv("WEATHER");
  if (chosen && !strstr(chosen, name)) return;
  fake_count = (fake_counts){0};
  for (uint64_t seed = 1; seed <= (seeds ? strtoull(seeds, NULL, 10) : 60); seed++) {
    if (getenv("VERBOSE")) fprintf(stderr, "%s, seed %llu\n", name, (unsigned long long)seed);
    world self;
    fake_seed(seed);
    open_world(&self, "plain");
    for (int i = 0; i < BATCHES; i++) {
      fake_chances = odds;
      run_batch(&self);
      if (kept != NOTHING_FAILS) continue;
      EXPECT(self.failures == 0 && memcmp(self.array, self.model[BUFFERS - 1], SIZE) == 0);
      size_t at = fake_random(SIZE);
      self.array[at] = ++self.model[BUFFERS - 1][at];
      if (odds.moves) build_and_map(&self);
    }
    fake_chances = (fake_odds){0};
    fake_settle();
    EXPECT(read_all(&self) || kept == NOTHING_IS_WRONG);
    close_world(&self);
  }
  EXPECT(fake_count.launches > 0 && !odds.refuses_memory == !fake_count.refused);
  EXPECT(!odds.fails_midway == !fake_count.failed && !odds.loses_worker == !fake_count.lost);
  EXPECT(!odds.moves || odds.refuses_memory || fake_count.interrupted > 0);
  EXPECT(!odds.moves == !fake_count.left && (!odds.finds_no_link || fake_count.relayed));
}

/* ---- Single cases */

static cl_int mix_once(world *self) {
  operation op = {.kind = LAUNCH, .from = 1, .to = 0, .size = SIZE};
  cl_int status = launch(self, self->queues[0], &op);
  if (status != CL_SUCCESS) return status;
  status = clWaitForEvents(1, &op.done);
  OK(clReleaseEvent(op.done));
  if (status == CL_SUCCESS) apply(self, &op);
  return status;
}

static size_t next_node(void) { return (fake_node_of(0) + 1) % FAKE_NODES; }

/* Failed moves may have left devices elsewhere than the lease says. */
static void put_all_on(size_t node) {
  for (uint32_t slot = 0; slot < FAKE_DEVICES; slot++) fake_move(slot, node);
  fake_settle();
  for (size_t each = 0; each < FAKE_NODES; each++) {
    fake_park(each);
    fake_settle();
  }
}

static void a_move_leaves_nothing_behind(void) {
  world self;
  put_all_on(0);
  open_world(&self, "plain");
  OK(mix_once(&self));
  size_t objects = fake_object_count(0);
  for (uint32_t slot = 0; slot < FAKE_DEVICES; slot++) fake_move(slot, 1), fake_settle();
  EXPECT(fake_object_count(0) == 0 && fake_object_count(1) == objects);
  OK(mix_once(&self));
  EXPECT(read_all(&self));
  close_world(&self);
}

static void a_device_that_is_just_arriving_leaves_too(void) {
  for (uint64_t seed = 1; seed <= 20; seed++) {
    world self;
    fake_seed(seed);
    open_world(&self, "plain");
    cl_program other = clCreateProgramWithSource(self.context, 1, &(const char *){"b"}, NULL, NULL);
    OK(clBuildProgram(other, 0, NULL, NULL, NULL, NULL));
    put_all_on(0);
    OK(clEnqueueMarkerWithWaitList(self.queues[0], 0, NULL, NULL));
    /* Until the first of the two programs is built there. */
    while (fake_object_count(0) == 0) fake_run(1);
    fake_move(0, 1);
    fake_settle();
    EXPECT(fake_object_count(0) == 0);
    OK(clReleaseProgram(other));
    close_world(&self);
  }
}

static void variables_pin_a_job_once_they_may_have_changed(void) {
  world self;
  put_all_on(0);
  open_world(&self, "variables");
  fake_count = (fake_counts){0};
  fake_move(0, 1);
  fake_settle();
  OK(mix_once(&self));
  fake_move(0, next_node());
  fake_park(1);
  fake_settle();
  EXPECT(fake_count.left == 1 && fake_count.stayed == 2 && strstr(fake_objection, "kernel mix"));
  OK(mix_once(&self));
  /* Its second launch adds one more. */
  for (size_t i = 0; i < SIZE; i++) self.model[0][i]++;
  EXPECT(read_all(&self));
  close_world(&self);
}

static void so_does_the_time_of_a_build(void) {
  world self;
  put_all_on(0);
  open_world(&self, "__TIME__");
  OK(mix_once(&self));
  fake_count = (fake_counts){0};
  fake_move(0, 1);
  fake_settle();
  EXPECT(fake_count.stayed == 1 && strstr(fake_objection, "the time of its build"));
  close_world(&self);
}

static void a_context_outlives_its_worker_unless_it_lost_something(void) {
  world idle;
  world busy;
  put_all_on(0);
  open_world(&idle, "plain");
  open_world(&busy, "plain");
  OK(mix_once(&busy));
  fake_kill(0);
  OK(mix_once(&idle));
  EXPECT(mix_once(&busy) == CL_OUT_OF_RESOURCES);
  EXPECT(read_all(&idle) && !read_all(&busy));
  fake_kill(0);
  close_world(&busy);
  close_world(&idle);
}

int main(void) {
  OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, FAKE_DEVICES, devices, NULL));
  weather("calm", (fake_odds){0}, NOTHING_FAILS);
  weather("bad links", (fake_odds){.finds_no_link = 300, .breaks_link = 10}, NOTHING_FAILS);
  fake_odds restless = {.moves = 10, .parks = 3, .finds_no_link = 100, .fails_to_reach = 100};
  weather("moves", restless, NOTHING_FAILS);
  weather("refusals", (fake_odds){.refuses_memory = 400}, NOTHING_IS_LOST);
  restless.refuses_memory = 200;
  weather("moves and refusals", restless, NOTHING_IS_LOST);
  weather("failures", (fake_odds){.fails_midway = 15}, NOTHING_IS_WRONG);
  restless.fails_midway = restless.breaks_link = 5;
  restless.loses_worker = 2;
  weather("everything", restless, NOTHING_IS_WRONG);
  a_move_leaves_nothing_behind();
  a_device_that_is_just_arriving_leaves_too();
  variables_pin_a_job_once_they_may_have_changed();
  so_does_the_time_of_a_build();
  a_context_outlives_its_worker_unless_it_lost_something();
  return 0;
}
