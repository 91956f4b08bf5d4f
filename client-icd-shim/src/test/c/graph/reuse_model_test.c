/* What spares round trips and bytes, against the fake backend and a model of the bytes. The program
 * here has habits, waits often, and takes a blocking call's return as its only proof of order.
 * SEEDS sets how many seeds each kind of weather gets. */
#include <stdio.h>
#include <stdlib.h>

#include "backend/fake.h"
#include "graph/handback.h"
#include "objects/kernel.h"
#include "support/expect.h"
#include "util/sizes.h"

#define OK(call) EXPECT((call) == CL_SUCCESS)

enum { BUFFERS = 4, QUEUES = 4, STEPS = 120, MOST_PENDING = 8 };
enum { SMALL = 0, INPUT = 1, MEDIUM = 2, LARGE = 3 };

static const size_t sizes[BUFFERS] = {256, 256, 200 * KIB + 100, MIB + 9000};
static cl_device_id devices[FAKE_DEVICES];

typedef struct {
  enum { LAUNCH, WRITE, READ, FILL, UNMAP } kind;
  size_t to;
  size_t offset;
  size_t size;
  uint8_t term;
  uint8_t *host;
  cl_event done;
} operation;

static struct {
  cl_context context;
  cl_command_queue queues[QUEUES];
  cl_command_queue on;
  cl_program program;
  cl_kernel kernel;
  cl_mem buffers[BUFFERS];
  uint8_t *model[BUFFERS];
  /* A call failed that may or may not have changed it. */
  bool is_unknown[BUFFERS];
  operation pending[MOST_PENDING];
  size_t pending_count;
  size_t failures;
} world;

static void open_world(void) {
  memset(&world, 0, sizeof world);
  world.context = clCreateContext(NULL, FAKE_DEVICES, devices, NULL, NULL, NULL);
  for (size_t i = 0; i < QUEUES; i++) {
    cl_command_queue_properties order = i == 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
    world.queues[i] = clCreateCommandQueue(world.context, devices[i == 3 ? 2 : 0], order, NULL);
  }
  world.on = world.queues[0];
  world.program = clCreateProgramWithSource(world.context, 1, &(const char *){"a"}, NULL, NULL);
  OK(clBuildProgram(world.program, 0, NULL, NULL, NULL, NULL));
  world.kernel = clCreateKernel(world.program, "mix", NULL);
  for (size_t i = 0; i < BUFFERS; i++) {
    world.model[i] = calloc(1, sizes[i]);
    world.buffers[i] = clCreateBuffer(world.context, 0, sizes[i], NULL, NULL);
  }
}

static void close_world(void) {
  for (size_t i = 0; i < BUFFERS; i++) {
    OK(clReleaseMemObject(world.buffers[i]));
    free(world.model[i]);
  }
  for (size_t i = 0; i < QUEUES; i++) OK(clReleaseCommandQueue(world.queues[i]));
  OK(clReleaseKernel(world.kernel));
  OK(clReleaseProgram(world.program));
  OK(clReleaseContext(world.context));
  fake_settle();
  for (size_t node = 0; node < FAKE_NODES; node++) EXPECT(fake_object_count(node) == 0);
}

static bool works(cl_int status) {
  world.failures += status != CL_SUCCESS;
  return status == CL_SUCCESS;
}

static void check(const operation *op, const uint8_t *found) {
  EXPECT(world.is_unknown[op->to] ||
         memcmp(found, world.model[op->to] + op->offset, op->size) == 0);
}

static void apply(const operation *op) {
  uint8_t *to = world.model[op->to] + op->offset;
  if (op->kind == READ) check(op, op->host);
  if (op->kind == WRITE || op->kind == UNMAP) memcpy(to, op->host, op->size);
  if (op->kind == FILL) memset(to, op->term, op->size);
  if (op->kind == FILL && op->size == sizes[op->to]) world.is_unknown[op->to] = false;
  if (op->kind != LAUNCH) return;
  for (size_t i = 0; i < op->size; i++) {
    to[i] = (uint8_t)(to[i] * 3 + world.model[INPUT][i] + op->term);
  }
  world.is_unknown[op->to] |= world.is_unknown[INPUT];
}

/* After a call that has waited for them all. */
static void apply_pending(void) {
  for (operation *op = world.pending; op < world.pending + world.pending_count; op++) {
    cl_int status = 1;
    size_t before = fake_count.turns;
    OK(clGetEventInfo(op->done, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL));
    EXPECT(status <= CL_COMPLETE && fake_count.turns == before);
    if (works(status)) apply(op);
    world.is_unknown[op->to] |= status != CL_COMPLETE && op->kind == UNMAP;
    OK(clReleaseEvent(op->done));
    free(op->host);
  }
  world.pending_count = 0;
}

static void wait_for_pending(void) {
  if (world.pending_count > 0 && fake_random(2)) {
    works(clWaitForEvents(1, &world.pending[world.pending_count - 1].done));
  } else {
    works(clFinish(world.on));
  }
  apply_pending();
}

static void note_enqueued(operation op, cl_int status) {
  world.is_unknown[op.to] |= status != CL_SUCCESS && op.kind == UNMAP;
  if (works(status)) {
    world.pending[world.pending_count++] = op;
  } else {
    free(op.host);
  }
}

/* One that is refused at once has waited for nothing. */
static bool note_returned(cl_int status) {
  if (!works(status)) clFinish(world.on);
  apply_pending();
  return status == CL_SUCCESS;
}

static cl_int launch(operation *op) {
  cl_buffer_region part = {op->offset, op->size};
  cl_mem target =
      clCreateSubBuffer(world.buffers[op->to], 0, CL_BUFFER_CREATE_TYPE_REGION, &part, NULL);
  OK(clSetKernelArg(world.kernel, 0, sizeof(cl_mem), &world.buffers[INPUT]));
  OK(clSetKernelArg(world.kernel, 1, sizeof(cl_mem), &target));
  OK(clSetKernelArg(world.kernel, 2, 1, &op->term));
  cl_int status =
      clEnqueueNDRangeKernel(world.on, world.kernel, 1, NULL, &op->size, NULL, 0, NULL, &op->done);
  OK(clReleaseMemObject(target));
  return status;
}

/* Changes none of the bytes, a few, or all. */
static void change(uint8_t *bytes, size_t size) {
  size_t count = fake_random(5);
  if (count == 4) memset(bytes, (int)fake_random(256), size);
  for (count *= count; count > 0; count--) bytes[fake_random(size)]++;
}

static void write_bytes(operation op, cl_bool blocks) {
  op.kind = WRITE;
  op.host = memcpy(malloc(op.size), world.model[op.to] + op.offset, op.size);
  change(op.host, op.size);
  cl_event *event = !blocks || fake_random(2) ? &op.done : NULL;
  cl_int status = clEnqueueWriteBuffer(world.on, world.buffers[op.to], blocks, op.offset, op.size,
                                       op.host, 0, NULL, event);
  if (!blocks) {
    note_enqueued(op, status);
  } else if (!note_returned(status)) {
    world.is_unknown[op.to] = true;
    free(op.host);
  } else if (event) {
    note_enqueued(op, status);
    apply_pending();
  } else {
    apply(&op);
    free(op.host);
  }
}

static void read_bytes(operation op, cl_bool blocks) {
  op.kind = READ;
  op.host = malloc(op.size);
  cl_int status = clEnqueueReadBuffer(world.on, world.buffers[op.to], blocks, op.offset, op.size,
                                      op.host, 0, NULL, blocks ? NULL : &op.done);
  if (!blocks) {
    note_enqueued(op, status);
    return;
  }
  if (note_returned(status)) apply(&op);
  free(op.host);
}

static void map_bytes(operation op, cl_map_flags flags, cl_bool blocks) {
  cl_mem buffer = world.buffers[op.to];
  cl_int status = CL_SUCCESS;
  cl_event mapped = NULL;
  uint8_t *view = clEnqueueMapBuffer(world.on, buffer, blocks, flags, op.offset, op.size, 0, NULL,
                                     blocks ? NULL : &mapped, &status);
  if (mapped) status = clWaitForEvents(1, &mapped);
  if (mapped) OK(clReleaseEvent(mapped));
  if (!note_returned(status) && !view) return;
  world.is_unknown[op.to] |= status != CL_SUCCESS;
  if (flags == CL_MAP_WRITE_INVALIDATE_REGION) {
    memcpy(view, world.model[op.to] + op.offset, op.size);
  }
  check(&op, view);
  if (flags != CL_MAP_READ) change(view, op.size);
  op.kind = flags == CL_MAP_READ ? READ : UNMAP;
  op.host = memcpy(malloc(op.size), view, op.size);
  fake_run(fake_random(3));
  note_enqueued(op, clEnqueueUnmapMemObject(world.on, buffer, view, 0, NULL, &op.done));
}

static void fill(operation op) {
  op.kind = FILL;
  cl_int status = clEnqueueFillBuffer(world.on, world.buffers[op.to], &op.term, 1, op.offset,
                                      op.size, 0, NULL, &op.done);
  note_enqueued(op, status);
}

static void take_a_step(size_t to) {
  static const cl_map_flags flags[] = {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE,
                                       CL_MAP_WRITE_INVALIDATE_REGION};
  bool switches = fake_random(5) == 0;
  bool must_wait = switches || world.on == world.queues[2] || world.pending_count == MOST_PENDING;
  if (must_wait ? world.pending_count > 0 : fake_random(3) == 0) wait_for_pending();
  if (switches) world.on = world.queues[fake_random(QUEUES)];
  operation op = {.to = to, .size = sizes[to], .term = (uint8_t)fake_random(256)};
  size_t kind = fake_random(12);
  if (kind == 0 || world.is_unknown[to]) {
    if (!world.is_unknown[to] && fake_random(2)) op.size = 1 + fake_random(op.size);
    fill(op);
    return;
  }
  if (fake_random(3) == 0) {
    op.offset = fake_random(2) * fake_random(op.size);
    op.size =
        1 + fake_random(fake_random(2) ? op.size - op.offset : size_min(op.size - op.offset, 99));
  }
  if (kind < 4 && to != INPUT) {
    op.size = size_min(op.size, sizes[INPUT]);
    cl_int status = launch(&op);
    note_enqueued(op, status);
  } else if (kind < 6) {
    write_bytes(op, fake_random(3) > 0);
  } else if (kind < 9 && (to < MEDIUM || kind == 6)) {
    read_bytes(op, fake_random(3) > 0);
  } else {
    map_bytes(op, flags[fake_random(4)], fake_random(4) > 0);
  }
  fake_run(fake_random(2) * fake_random(6));
}

static void weather(const char *name, fake_odds odds, bool may_fail) {
  const char *seeds = getenv("SEEDS");
  fake_count = (fake_counts){0};
  for (uint64_t seed = 1; seed <= (seeds ? strtoull(seeds, NULL, 10) : 10); seed++) {
    if (getenv("VERBOSE")) fprintf(stderr, "%s, seed %llu\n", name, (unsigned long long)seed);
    fake_seed(seed);
    open_world();
    fake_chances = odds;
    for (size_t i = 0, to = 0; i < STEPS; i++) {
      if (fake_random(6) == 0) to = fake_random(BUFFERS);
      take_a_step(to);
    }
    wait_for_pending();
    fake_chances = (fake_odds){0};
    fake_settle();
    for (size_t to = 0; to < BUFFERS; to++) {
      read_bytes((operation){.to = to, .size = sizes[to]}, CL_TRUE);
    }
    EXPECT(may_fail || world.failures == 0);
    close_world();
  }
  EXPECT(!odds.fails_midway == !fake_count.failed && !odds.moves == !fake_count.left);
}

/* ---- Single cases */

static uint8_t bytes[2 * MIB];

static cl_int write_all(size_t to, uint8_t value) {
  memset(world.model[to], value, sizes[to]);
  memset(bytes, value, sizes[to]);
  cl_int status = clEnqueueWriteBuffer(world.on, world.buffers[to], CL_TRUE, 0, sizes[to], bytes, 0,
                                       NULL, NULL);
  memset(bytes, 0, sizes[to]);
  return status;
}

static void read_all(size_t to) { read_bytes((operation){.to = to, .size = sizes[to]}, CL_TRUE); }

static void launch_and_wait(size_t to) {
  operation op = {.to = to, .size = sizes[INPUT], .term = 1};
  cl_int status = launch(&op);
  note_enqueued(op, status);
  wait_for_pending();
}

static void a_step_sends_nothing_after_its_wait(void) {
  for (uint8_t step = 0; step < 5; step++) {
    size_t turns = fake_count.turns;
    OK(write_all(SMALL, step));
    EXPECT(fake_count.turns == turns);
    launch_and_wait(SMALL);
    size_t orders = fake_count.orders;
    read_all(SMALL);
    EXPECT(step == 0 || fake_count.orders == orders);
  }
}

static void reading_ahead_stops_when_the_program_does(void) {
  a_step_sends_nothing_after_its_wait();
  fake_settle();
  fake_count.bytes_read = 0;
  for (int i = 0; i < 20; i++) launch_and_wait(SMALL);
  fake_settle();
  EXPECT(fake_count.bytes_read == 2 * sizes[SMALL]);
}

static void a_write_that_has_returned_still_reports_its_failure(void) {
  OK(write_all(SMALL, 1));
  OK(clFinish(world.on));
  fake_chances.refuses_memory = 1000;
  OK(write_all(INPUT, 2));
  fake_settle();
  fake_chances.refuses_memory = 0;
  /* No other queue gets the bytes from before it. */
  EXPECT(clEnqueueReadBuffer(world.queues[1], world.buffers[INPUT], CL_TRUE, 0, 1, bytes, 0, NULL,
                             NULL) == CL_OUT_OF_RESOURCES);
  EXPECT(write_all(SMALL, 3) == CL_MEM_OBJECT_ALLOCATION_FAILURE);
  OK(write_all(INPUT, 2));
  read_all(INPUT);
}

static void the_first_write_tells_whether_a_large_buffer_has_room(void) {
  fake_chances.refuses_memory = 1000;
  EXPECT(clEnqueueWriteBuffer(world.on, world.buffers[LARGE], CL_TRUE, 0, 8, bytes, 0, NULL,
                              NULL) == CL_MEM_OBJECT_ALLOCATION_FAILURE);
  fake_chances.refuses_memory = 0;
}

static void known_bytes_do_not_travel_again(void) {
  for (size_t to = 0; to < BUFFERS; to++) {
    fake_count = (fake_counts){0};
    OK(write_all(to, 5));
    read_all(to);
    OK(write_all(to, 5));
    OK(clFinish(world.on));
    EXPECT(fake_count.bytes_written == sizes[to] && fake_count.bytes_read == 0);
    fill((operation){.to = to, .size = sizes[to], .term = 6});
    read_all(to);
    read_all(to);
    EXPECT(fake_count.bytes_read == sizes[to]);
  }
}

static void a_map_moves_the_blocks_that_changed(void) {
  size_t size = sizes[LARGE];
  for (size_t step = 0; step < 10; step++) {
    if (step == 1) OK(clFinish(world.on));
    if (step == 1) fake_count = (fake_counts){0};
    uint8_t *view = clEnqueueMapBuffer(world.on, world.buffers[LARGE], CL_TRUE, CL_MAP_WRITE, 0,
                                       size, 0, NULL, NULL, NULL);
    EXPECT(memcmp(view, world.model[LARGE], size) == 0);
    for (size_t at = 0; at < size; at += size - 1) view[at] = ++world.model[LARGE][at];
    OK(clEnqueueUnmapMemObject(world.on, world.buffers[LARGE], view, 0, NULL, NULL));
    /* It may change all of the buffer, and changes the first block. */
    size_t items = 9;
    OK(clSetKernelArg(world.kernel, 0, sizeof(cl_mem), &world.buffers[INPUT]));
    OK(clSetKernelArg(world.kernel, 1, sizeof(cl_mem), &world.buffers[LARGE]));
    OK(clSetKernelArg(world.kernel, 2, 1, &(uint8_t){7}));
    OK(clEnqueueNDRangeKernel(world.on, world.kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
    apply(&(operation){.kind = LAUNCH, .to = LARGE, .size = items, .term = 7});
  }
  OK(clFinish(world.on));
  EXPECT(fake_count.bytes_written + fake_count.bytes_read < size / 4);
  read_all(LARGE);
}

static void a_write_that_sends_nothing_does_not_hold_up_a_move(void) {
  OK(write_all(INPUT, 4));
  launch_and_wait(SMALL);
  fake_settle();
  fake_count = (fake_counts){0};
  operation op = {.to = SMALL, .size = sizes[INPUT], .term = 1};
  cl_int status = launch(&op);
  note_enqueued(op, status);
  OK(clEnqueueWriteBuffer(world.on, world.buffers[INPUT], CL_FALSE, 0, sizes[INPUT],
                          world.model[INPUT], 0, NULL, NULL));
  EXPECT(fake_count.orders == 2 && handback_is_possible());
  wait_for_pending();
  read_all(SMALL);
  EXPECT(fake_count.bytes_written == 0);
}

static void a_read_only_image_is_trusted_only_to_a_read_only_parameter(void) {
  struct _cl_mem image = {.type = CL_MEM_OBJECT_IMAGE2D, .flags = CL_MEM_READ_ONLY};
  kernel_parameter parameter = {.access_qualifier = CL_KERNEL_ARG_ACCESS_READ_ONLY};
  EXPECT(!kernel_may_defy(&parameter, &image));
  parameter.access_qualifier = CL_KERNEL_ARG_ACCESS_READ_WRITE;
  EXPECT(kernel_may_defy(&parameter, &image));
}

static void what_is_kept_is_bounded(void) {
  cl_mem many[40];
  for (int pass = 0; pass < 2; pass++) {
    fake_count = (fake_counts){0};
    for (size_t i = 0; i < 40; i++) {
      if (pass == 0) many[i] = clCreateBuffer(world.context, 0, 100 * KIB, NULL, NULL);
      OK(clEnqueueWriteBuffer(world.on, many[i], CL_TRUE, 0, 100 * KIB, bytes, 0, NULL, NULL));
      if (pass == 1) OK(clReleaseMemObject(many[i]));
    }
    OK(clFinish(world.on));
    EXPECT(fake_count.bytes_written >= 4000 * KIB - 3 * MIB);
  }
}

int main(void) {
  setenv("CLPOOL_CACHE_SIZE", "3M", 1);
  OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, FAKE_DEVICES, devices, NULL));
  void (*const cases[])(void) = {known_bytes_do_not_travel_again,
                                 reading_ahead_stops_when_the_program_does,
                                 a_write_that_has_returned_still_reports_its_failure,
                                 the_first_write_tells_whether_a_large_buffer_has_room,
                                 a_map_moves_the_blocks_that_changed,
                                 a_write_that_sends_nothing_does_not_hold_up_a_move,
                                 a_read_only_image_is_trusted_only_to_a_read_only_parameter,
                                 what_is_kept_is_bounded};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    open_world();
    cases[i]();
    EXPECT(world.failures == 0);
    close_world();
  }
  weather("calm", (fake_odds){0}, false);
  fake_odds restless = {.moves = 10, .parks = 3, .finds_no_link = 100, .breaks_link = 5};
  weather("moves", restless, false);
  weather("failures", (fake_odds){.refuses_memory = 300, .fails_midway = 40}, true);
  restless.fails_midway = 15;
  restless.refuses_memory = 100;
  restless.loses_worker = 1;
  weather("everything", restless, true);
  return 0;
}
