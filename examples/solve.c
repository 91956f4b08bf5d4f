/* Solves Poisson's equation on a square grid by conjugate gradients, to convergence: as plain
 * OpenCL calls, which wait for the device twice in each iteration, and as one micro-program.
 *
 *   solve [--form both|plain|micro] [--side N] [--rounds N] [--progress]
 *
 * The plain form runs on any driver. With both, the two solutions must have the same bits. */
#include <CL/cl_clpool_microprogram.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"

static const char SOURCE[] =
    "kernel void apply(global const float *p, global float *q, uint side) {\n"
    "  uint i = get_global_id(0), column = i % side;\n"
    "  q[i] = 4 * p[i] - (column > 0 ? p[i - 1] : 0) - (column + 1 < side ? p[i + 1] : 0)\n"
    "       - (i >= side ? p[i - side] : 0) - (i + side < side * side ? p[i + side] : 0);\n"
    "}\n"
    /* One work-group, so that the sum has one order. */
    "kernel void product(global const float *a, global const float *b, global float *sum,\n"
    "                    uint count) {\n"
    "  local float parts[64];\n"
    "  float part = 0;\n"
    "  for (uint i = get_local_id(0); i < count; i += 64) part += a[i] * b[i];\n"
    "  parts[get_local_id(0)] = part;\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  if (get_local_id(0) != 0) return;\n"
    "  for (uint i = 1; i < 64; i++) part += parts[i];\n"
    "  *sum = part;\n"
    "}\n"
    "kernel void advance(float alpha, global float *x, global float *r, global const float *p,\n"
    "                    global const float *q) {\n"
    "  uint i = get_global_id(0);\n"
    "  x[i] += alpha * p[i];\n"
    "  r[i] -= alpha * q[i];\n"
    "}\n"
    "kernel void turn(float beta, global float *p, global const float *r) {\n"
    "  uint i = get_global_id(0);\n"
    "  p[i] = r[i] + beta * p[i];\n"
    "}\n";

enum { GROUP = 64, MOST_ITERATIONS = 100000, TAG_RESIDUAL = 1, TAG_ITERATIONS };

typedef struct {
  cl_context context;
  cl_command_queue queue;
  cl_kernel apply, product, advance, turn;
  cl_mem b, x, r, p, q, sum;
  cl_uint side, count;
  float *right_side;
  /* The squared residual at which to stop. */
  float goal;
  bool shows_progress;
  cl_microprogram_api_clpool mp;
  cl_microprogram_clpool recorded;
  cl_micro_name_clpool goal_name;
} solver;

typedef struct {
  cl_uint iterations;
  float *x;
} solution;

#define SET(kernel, index, value) CHECK(clSetKernelArg(kernel, index, sizeof(value), &(value)))
#define SET_BUFFER(kernel, index, mem) CHECK(clSetKernelArg(kernel, index, sizeof(cl_mem), &(mem)))

static void read_buffer(const solver *s, cl_mem buffer, size_t bytes, void *to) {
  CHECK(clEnqueueReadBuffer(s->queue, buffer, CL_TRUE, 0, bytes, to, 0, NULL, NULL));
}

static void launch(const solver *s, cl_kernel kernel, size_t items, const size_t *group) {
  CHECK(clEnqueueNDRangeKernel(s->queue, kernel, 1, NULL, &items, group, 0, NULL, NULL));
}

static float dot(const solver *s, cl_mem a, cl_mem b) {
  SET_BUFFER(s->product, 0, a);
  SET_BUFFER(s->product, 1, b);
  launch(s, s->product, GROUP, &(size_t){GROUP});
  float sum;
  read_buffer(s, s->sum, sizeof sum, &sum);
  return sum;
}

static void solve_plainly(const solver *s, solution *out) {
  size_t bytes = s->count * sizeof(float);
  CHECK(clEnqueueFillBuffer(s->queue, s->x, &(float){0}, sizeof(float), 0, bytes, 0, NULL, NULL));
  CHECK(clEnqueueCopyBuffer(s->queue, s->b, s->r, 0, 0, bytes, 0, NULL, NULL));
  CHECK(clEnqueueCopyBuffer(s->queue, s->b, s->p, 0, 0, bytes, 0, NULL, NULL));
  float rr = dot(s, s->r, s->r);
  for (out->iterations = 0; rr > s->goal; out->iterations++) {
    if (out->iterations == MOST_ITERATIONS) fail("the solver does not converge");
    launch(s, s->apply, s->count, NULL);
    float alpha = rr / dot(s, s->p, s->q);
    SET(s->advance, 0, alpha);
    launch(s, s->advance, s->count, NULL);
    float next = dot(s, s->r, s->r);
    float beta = next / rr;
    SET(s->turn, 0, beta);
    launch(s, s->turn, s->count, NULL);
    rr = next;
  }
  read_buffer(s, s->x, bytes, out->x);
}

typedef cl_micro_name_clpool name;
#define NONE CL_MICRO_NONE_CLPOOL

static void record_dot(const solver *s, name result, name a, name b) {
  const cl_microprogram_api_clpool *mp = &s->mp;
  cl_microprogram_clpool m = s->recorded;
  name sum = mp->new_buffer(m, s->sum);
  name group = mp->new_register(m, CL_MICRO_UINT_CLPOOL, &(cl_uint){GROUP});
  mp->launch(m, s->product, 2, (name[]){a, b}, 1, NULL, &group, &group);
  mp->load(m, result, sum, NONE);
}

/* The steps of solve_plainly. */
static void record(solver *s) {
  const cl_microprogram_api_clpool *mp = &s->mp;
  cl_int status;
  cl_microprogram_clpool m = s->recorded = mp->create(s->context, &status);
  check(status, "clCreateMicroprogramCLPOOL");
  name b = mp->new_buffer(m, s->b), x = mp->new_buffer(m, s->x), r = mp->new_buffer(m, s->r);
  name p = mp->new_buffer(m, s->p), q = mp->new_buffer(m, s->q);
  name zero = mp->new_register(m, CL_MICRO_FLOAT_CLPOOL, NULL);
  name rr = mp->new_register(m, CL_MICRO_FLOAT_CLPOOL, NULL);
  name next = mp->new_register(m, CL_MICRO_FLOAT_CLPOOL, NULL);
  name alpha = mp->new_register(m, CL_MICRO_FLOAT_CLPOOL, NULL);
  name beta = mp->new_register(m, CL_MICRO_FLOAT_CLPOOL, NULL);
  name goal = s->goal_name = mp->new_register(m, CL_MICRO_FLOAT_CLPOOL, NULL);
  name count = mp->new_register(m, CL_MICRO_UINT_CLPOOL, &s->count);
  name one = mp->new_register(m, CL_MICRO_UINT_CLPOOL, &(cl_uint){1});
  name iterations = mp->new_register(m, CL_MICRO_UINT_CLPOOL, NULL);
  name again = mp->new_label(m), test = mp->new_label(m);

  mp->fill(m, zero, x, NONE, NONE);
  mp->copy(m, b, r, NONE, NONE, NONE);
  mp->copy(m, b, p, NONE, NONE, NONE);
  record_dot(s, rr, r, r);
  mp->branch(m, test, CL_MICRO_ALWAYS_CLPOOL, NONE, NONE);

  mp->place(m, again);
  mp->launch(m, s->apply, 0, NULL, 1, NULL, &count, NULL);
  record_dot(s, alpha, p, q);
  mp->compute(m, alpha, CL_MICRO_DIV_CLPOOL, rr, alpha);
  mp->launch(m, s->advance, 1, &alpha, 1, NULL, &count, NULL);
  record_dot(s, next, r, r);
  if (s->shows_progress) mp->send(m, TAG_RESIDUAL, next, NONE, NONE);
  mp->compute(m, beta, CL_MICRO_DIV_CLPOOL, next, rr);
  mp->launch(m, s->turn, 1, &beta, 1, NULL, &count, NULL);
  mp->compute(m, rr, CL_MICRO_SET_CLPOOL, next, NONE);
  mp->compute(m, iterations, CL_MICRO_ADD_CLPOOL, iterations, one);
  mp->place(m, test);
  mp->branch(m, again, CL_MICRO_GT_CLPOOL, rr, goal);

  mp->send(m, TAG_ITERATIONS, iterations, NONE, NONE);
  if (mp->finalize(m) != CL_SUCCESS) fail("%s", mp->refusal(m));
}

static void CL_CALLBACK receive(const cl_micro_message_clpool *message, void *out) {
  if (message->tag == TAG_ITERATIONS) {
    ((solution *)out)->iterations = *(const cl_uint *)message->data;
  } else {
    printf("residual %g\n", sqrt((double)*(const float *)message->data));
  }
}

static void solve_next_to_device(const solver *s, solution *out) {
  cl_micro_parameter_clpool goal = {s->goal_name, &s->goal};
  cl_event run;
  CHECK(s->mp.enqueue(s->queue, s->recorded, 1, &goal, 20 * (cl_ulong)MOST_ITERATIONS, receive, out,
                      0, NULL, &run));
  /* The read waits for the run, so the whole solution takes one round trip. */
  cl_int status = clEnqueueReadBuffer(s->queue, s->x, CL_TRUE, 0, s->count * sizeof(float), out->x,
                                      1, &run, NULL);
  if (status != CL_SUCCESS) fail("the solver failed (%d): %s", status, s->mp.fault(run));
  CHECK(clReleaseEvent(run));
}

static cl_mem new_vector(const solver *s, size_t count) {
  cl_int status;
  cl_mem made = clCreateBuffer(s->context, CL_MEM_READ_WRITE, count * sizeof(float), NULL, &status);
  check(status, "clCreateBuffer");
  return made;
}

static cl_kernel sibling(cl_kernel kernel, const char *kernel_name) {
  cl_program program;
  cl_int status;
  CHECK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL));
  cl_kernel made = clCreateKernel(program, kernel_name, &status);
  check(status, "clCreateKernel");
  return made;
}

static cl_platform_id prepare(solver *s, const device *on) {
  cl_device_id id;
  cl_platform_id platform;
  cl_int status;
  CHECK(clGetCommandQueueInfo(on->queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL));
  CHECK(clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL));
  s->context = on->context;
  s->queue = clCreateCommandQueue(s->context, id, 0, &status);
  check(status, "clCreateCommandQueue");
  s->apply = on->kernel;
  s->product = sibling(s->apply, "product");
  s->advance = sibling(s->apply, "advance");
  s->turn = sibling(s->apply, "turn");

  s->count = s->side * s->side;
  s->right_side = allocate(s->count, sizeof(float));
  double squares = 0;
  for (cl_uint i = 0; i < s->count; i++) {
    s->right_side[i] = (float)((i + 1) * 2654435761U >> 24) / 256;
    squares += s->right_side[i] * s->right_side[i];
  }
  s->goal = (float)(squares * 1e-12);
  s->b = create_buffer(on, s->count * sizeof(float), s->right_side);
  s->x = new_vector(s, s->count);
  s->r = new_vector(s, s->count);
  s->p = new_vector(s, s->count);
  s->q = new_vector(s, s->count);
  s->sum = new_vector(s, 1);

  /* The arguments that never change serve both forms. */
  SET_BUFFER(s->apply, 0, s->p);
  SET_BUFFER(s->apply, 1, s->q);
  SET(s->apply, 2, s->side);
  SET_BUFFER(s->product, 2, s->sum);
  SET(s->product, 3, s->count);
  SET_BUFFER(s->advance, 1, s->x);
  SET_BUFFER(s->advance, 2, s->r);
  SET_BUFFER(s->advance, 3, s->p);
  SET_BUFFER(s->advance, 4, s->q);
  SET_BUFFER(s->turn, 1, s->p);
  SET_BUFFER(s->turn, 2, s->r);
  return platform;
}

static void dismantle(solver *s) {
  if (s->recorded) CHECK(s->mp.release(s->recorded));
  cl_mem buffers[] = {s->b, s->x, s->r, s->p, s->q, s->sum};
  for (size_t i = 0; i < 6; i++) CHECK(clReleaseMemObject(buffers[i]));
  CHECK(clReleaseKernel(s->product));
  CHECK(clReleaseKernel(s->advance));
  CHECK(clReleaseKernel(s->turn));
  CHECK(clReleaseCommandQueue(s->queue));
  free(s->right_side);
}

/* The residual as the host computes it, relative to the right side. */
static double error_of(const solver *s, const float *x) {
  double errors = 0, squares = 0;
  for (cl_uint i = 0, side = s->side; i < s->count; i++) {
    double error = s->right_side[i] - 4.0 * x[i];
    if (i % side > 0) error += x[i - 1];
    if (i % side + 1 < side) error += x[i + 1];
    if (i >= side) error += x[i - side];
    if (i + side < s->count) error += x[i + side];
    errors += error * error;
    squares += s->right_side[i] * s->right_side[i];
  }
  return sqrt(errors / squares);
}

static solution run_form(const solver *s, const char *form, size_t rounds,
                         void (*solve)(const solver *, solution *)) {
  solution found = {0, allocate(s->count, sizeof(float))};
  for (size_t round = 0; round < rounds; round++) {
    double start = now_seconds();
    solve(s, &found);
    double seconds = now_seconds() - start;
    double error = error_of(s, found.x);
    if (!(error < 0.01)) fail("the %s form's solution is wrong by %g", form, error);
    printf("%s: %u iterations in %.6f s, error %.1e\n", form, found.iterations, seconds, error);
  }
  return found;
}

int main(int argc, char **argv) {
  solver s = {.side = 64};
  const char *form = "both";
  size_t rounds = 1;
  for (int i = 1; i < argc; i++) {
    const char *option = argv[i];
    if (strcmp(option, "--progress") == 0) {
      s.shows_progress = true;
    } else if (strcmp(option, "--form") == 0 && i + 1 < argc) {
      form = argv[++i];
    } else if (strcmp(option, "--side") == 0 && i + 1 < argc) {
      s.side = (cl_uint)number(option, argv[++i], 2, 256);
    } else if (strcmp(option, "--rounds") == 0 && i + 1 < argc) {
      rounds = number(option, argv[++i], 1, 10000);
    } else {
      fail("usage: solve [--form both|plain|micro] [--side N] [--rounds N] [--progress]");
    }
  }
  bool both = strcmp(form, "both") == 0;
  bool plain = both || strcmp(form, "plain") == 0, micro = both || strcmp(form, "micro") == 0;
  if (!plain && !micro) fail("--form is both, plain or micro, not \"%s\"", form);

  size_t device_count;
  device *devices = open_devices(1, SOURCE, "apply", &device_count);
  cl_platform_id platform = prepare(&s, devices);
  if (micro && !clLoadMicroprogramApiCLPOOL(platform, &s.mp)) {
    fail("this platform has no micro-programs; use `clpool run`, or give --form plain");
  }
  if (micro) record(&s);
  solution first = plain ? run_form(&s, "plain", rounds, solve_plainly) : (solution){0};
  solution second = micro ? run_form(&s, "micro", rounds, solve_next_to_device) : (solution){0};
  if (both) {
    if (first.iterations != second.iterations ||
        memcmp(first.x, second.x, s.count * sizeof(float)) != 0) {
      fail("the two solutions differ");
    }
    puts("the two solutions have the same bits");
  }
  free(first.x);
  free(second.x);
  dismantle(&s);
  close_devices(devices, device_count);
  return 0;
}
