/* usage: one_device ROUNDS WORKLOAD
 *
 * Runs an ordinary workload on the first OpenCL device in two processes, one of them fused. Each is
 * warmed up, prints "one-NAME SECONDS" or "fused-NAME SECONDS" for each round, and is checked
 * against the host. They take turns round by round, so that a slow spell of the machine hits both.
 * As they are of one job, launches that run whole go to the same node from both. */
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

#define SET(kernel, index, type, value) \
  CHECK(clSetKernelArg(kernel, index, sizeof(type), &(type){value}))

static bool is_fused;
static int turns;
static cl_device_id the_device;
static cl_context context;
static cl_command_queue queue;

static cl_kernel build(const char *source, const char *name) {
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status, "clCreateProgramWithSource");
  CHECK(clBuildProgram(program, 1, &the_device, "", NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, name, &status);
  check(status, "clCreateKernel");
  CHECK(clReleaseProgram(program));
  return kernel;
}

static cl_mem buffer_of(void *contents, size_t size) {
  cl_int status;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, contents, &status);
  check(status, "clCreateBuffer");
  return buffer;
}

static void read_all(cl_mem buffer, void *contents, size_t size) {
  CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, contents, 0, NULL, NULL));
}

static void launch(cl_kernel kernel, size_t items) {
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &(size_t){64}, 0, NULL, NULL));
}

/* Also returns if the other process has ended. */
static void await_turn(void) {
  char token = 0;
  if (read(turns, &token, 1) < 0) fail("the other process has failed");
}

/* Gives the other process its turn. Returns when ours began. */
static double start_round(void) {
  if (send(turns, "", 1, MSG_NOSIGNAL) == 1) await_turn();
  return now_seconds();
}

/* Rounds with numbers below zero are the warm-up. */
static void report(const char *name, int round, double start) {
  if (round >= 0) printf("%s-%s %.6f\n", is_fused ? "fused" : "one", name, now_seconds() - start);
}

/* A round is one frame of a pan across the Mandelbrot set, read back. Numbers have 26 bits of
 * fraction, so the host gets exactly the same pixels. */
enum { WIDTH = 1024, HEIGHT = 768, LEFT = -50229000, TOP = 7723000, PIXEL = 416, LIMIT = 1024 };

static const char RENDER[] =
    "kernel void render(global uint *frame, int left, int top, int pixel, int limit) {\n"
    "  int column = get_global_id(0), row = get_global_id(1), n = 0;\n"
    "  for (long x = 0, y = 0; n < limit && x * x + y * y < (4L << 52); n++) {\n"
    "    long next_x = ((x * x - y * y) >> 26) + left + column * pixel;\n"
    "    y = ((x * y) >> 25) + top - row * pixel;\n"
    "    x = next_x;\n"
    "  }\n"
    "  frame[row * get_global_size(0) + column] = n * 0x010305;\n"
    "}\n";

static uint32_t colour_at(int cx, int cy) {
  uint32_t n = 0;
  for (int64_t x = 0, y = 0; n < LIMIT && x * x + y * y < (INT64_C(4) << 52); n++) {
    int64_t next_x = ((x * x - y * y) >> 26) + cx;
    y = ((x * y) >> 25) + cy;
    x = next_x;
  }
  return n * 0x010305;
}

static void render(const char *name, int rounds) {
  static uint32_t frame[WIDTH * HEIGHT];
  cl_kernel kernel = build(RENDER, "render");
  cl_mem buffer = buffer_of(frame, sizeof frame);
  SET(kernel, 0, cl_mem, buffer);
  SET(kernel, 2, cl_int, TOP);
  SET(kernel, 3, cl_int, PIXEL);
  SET(kernel, 4, cl_int, LIMIT);
  for (int round = -5; round < rounds; round++) {
    int left = LEFT + round * PIXEL;
    double start = start_round();
    SET(kernel, 1, cl_int, left);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){WIDTH, HEIGHT},
                                 (size_t[]){16, 4}, 0, NULL, NULL));
    read_all(buffer, frame, sizeof frame);
    report(name, round, start);
    for (int i = 0; i < WIDTH * HEIGHT; i += 97) {
      if (frame[i] != colour_at(left + i % WIDTH * PIXEL, TOP - i / WIDTH * PIXEL)) {
        fail("pixel (%d, %d) is wrong", i % WIDTH, i / WIDTH);
      }
    }
  }
  CHECK(clReleaseMemObject(buffer));
  CHECK(clReleaseKernel(kernel));
}

/* A round is one step of all pairs. A position's fourth number is the body's mass. */
enum { BODIES = 8192 };

static const char N_BODY[] =
    "kernel void advance(global const float4 *now, global float4 *next, global float4 *velocity,\n"
    "                    int bodies) {\n"
    "  int i = get_global_id(0);\n"
    "  float3 pull = 0;\n"
    "  for (int j = 0; j < bodies; j++) {\n"
    "    float3 way = now[j].xyz - now[i].xyz;\n"
    "    float nearness = rsqrt(dot(way, way) + 0.01f);\n"
    "    pull += now[j].w * nearness * nearness * nearness * way;\n"
    "  }\n"
    "  velocity[i].xyz += 0.01f * pull;\n"
    "  next[i] = now[i] + 0.01f * velocity[i];\n"
    "}\n";

typedef struct {
  float position[BODIES][4];
  float velocity[BODIES][4];
} bodies;

static void check_body(const bodies *before, const bodies *after, int i) {
  double pull[3] = {0};
  for (int j = 0; j < BODIES; j++) {
    double way[3], square = 0.01;
    for (int d = 0; d < 3; d++) {
      way[d] = before->position[j][d] - before->position[i][d];
      square += way[d] * way[d];
    }
    for (int d = 0; d < 3; d++) pull[d] += before->position[j][3] * way[d] / square / sqrt(square);
  }
  for (int d = 0; d < 3; d++) {
    double velocity = before->velocity[i][d] + 0.01 * pull[d];
    double position = before->position[i][d] + 0.01 * velocity;
    double error = fabs(after->velocity[i][d] - velocity) + fabs(after->position[i][d] - position);
    if (!(error < 1e-5)) fail("body %d is off by %g", i, error);
  }
}

static void n_body(const char *name, int rounds) {
  static bodies before, after;
  for (int i = 0; i < BODIES; i++) {
    for (int d = 0; d < 3; d++) after.position[i][d] = (float)drand48();
    after.position[i][3] = 1.0f / BODIES;
  }
  cl_kernel kernel = build(N_BODY, "advance");
  cl_mem positions[] = {buffer_of(after.position, sizeof after.position),
                        buffer_of(after.position, sizeof after.position)};
  cl_mem velocity = buffer_of(after.velocity, sizeof after.velocity);
  SET(kernel, 2, cl_mem, velocity);
  SET(kernel, 3, cl_int, BODIES);
  for (int round = -5, now = 0; round < rounds; round++, now = !now) {
    before = after;
    double start = start_round();
    SET(kernel, 0, cl_mem, positions[now]);
    SET(kernel, 1, cl_mem, positions[!now]);
    launch(kernel, BODIES);
    read_all(positions[!now], after.position, sizeof after.position);
    report(name, round, start);
    read_all(velocity, after.velocity, sizeof after.velocity);
    for (int i = 0; i < BODIES; i += 97) check_body(&before, &after, i);
  }
  CHECK(clReleaseMemObject(positions[0]));
  CHECK(clReleaseMemObject(positions[1]));
  CHECK(clReleaseMemObject(velocity));
  CHECK(clReleaseKernel(kernel));
}

static const char ADD[] =
    "kernel void add(global uint *sum, global const uint *term) {\n"
    "  sum[get_global_id(0)] += term[get_global_id(0)];\n"
    "}\n";

static void run_on(const cpu_set_t *cpus) {
  if (sched_setaffinity(0, sizeof *cpus, cpus) != 0) fail("cannot choose a processor");
}

/* Short launches take twice as long from the core that their node is pinned to. So that chance does
 * not decide which core this is, it sends an equal share from each. Returns how many it sent. */
static uint32_t launch_from_each_core(cl_kernel kernel, size_t items, uint32_t launches) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) fail("cannot list the processors");
  uint32_t cores = (uint32_t)CPU_COUNT(&allowed);
  uint32_t share = (launches + cores - 1) / cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    cpu_set_t one = {0};
    CPU_SET(cpu, &one);
    run_on(&one);
    for (uint32_t i = 0; i < share; i++) launch(kernel, items);
    CHECK(clFinish(queue));
  }
  run_on(&allowed);
  return cores * share;
}

/* A round is `launches` additions. They are short, so more of them are timed. */
static void add_vectors(const char *name, int rounds, size_t items, uint32_t launches) {
  size_t size = items * sizeof(uint32_t);
  uint32_t *words = allocate(items, sizeof *words);
  cl_kernel kernel = build(ADD, "add");
  cl_mem sum = buffer_of(words, size);
  for (size_t i = 0; i < items; i++) words[i] = (uint32_t)i;
  cl_mem term = buffer_of(words, size);
  SET(kernel, 0, cl_mem, sum);
  SET(kernel, 1, cl_mem, term);
  uint32_t additions = 0;
  for (int round = -4 * rounds; round < 4 * rounds; round++) {
    double start = start_round();
    additions += launch_from_each_core(kernel, items, launches);
    report(name, round, start);
  }
  read_all(sum, words, size);
  for (size_t i = 0; i < items; i++) {
    if (words[i] != (uint32_t)i * additions) fail("sum %zu is wrong", i);
  }
  CHECK(clReleaseMemObject(sum));
  CHECK(clReleaseMemObject(term));
  CHECK(clReleaseKernel(kernel));
  free(words);
}

static void vector_add(const char *name, int rounds) { add_vectors(name, rounds, 8 << 20, 4); }

static void tiny_launches(const char *name, int rounds) { add_vectors(name, rounds, 256, 4000); }

/* The child is the fused process, and has the second turn. */
static void fork_sides(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) fail("cannot make a socket pair");
  pid_t child = fork();
  if (child < 0) fail("cannot fork");
  is_fused = child == 0;
  turns = ends[is_fused];
  close(ends[!is_fused]);
  if (setenv("CLPOOL_FUSE", is_fused ? "1" : "0", 1) != 0) fail("out of memory");
  if (is_fused) await_turn();
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(const char *name, int rounds);
  } WORKLOADS[] = {{"render", render},
                   {"n-body", n_body},
                   {"vector-add", vector_add},
                   {"tiny-launches", tiny_launches}};
  if (argc != 3) fail("usage: one_device ROUNDS WORKLOAD");
  int rounds = (int)number("ROUNDS", argv[1], 1, 1000);
  size_t chosen = 0;
  while (strcmp(argv[2], WORKLOADS[chosen].name) != 0) {
    if (++chosen == sizeof WORKLOADS / sizeof *WORKLOADS) fail("no workload is named %s", argv[2]);
  }
  if (setvbuf(stdout, NULL, _IOLBF, 0) != 0) fail("cannot buffer the output");
  fork_sides();

  cl_platform_id platform;
  cl_int status;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &the_device, NULL));
  context = clCreateContext(NULL, 1, &the_device, NULL, NULL, &status);
  check(status, "clCreateContext");
  queue = clCreateCommandQueue(context, the_device, 0, &status);
  check(status, "clCreateCommandQueue");
  WORKLOADS[chosen].run(WORKLOADS[chosen].name, rounds);

  /* A session's end must not slow the other's last round. */
  start_round();
  close(turns);
  CHECK(clReleaseCommandQueue(queue));
  CHECK(clReleaseContext(context));
  int ended = 0;
  return !is_fused && (wait(&ended) < 0 || ended != 0);
}
