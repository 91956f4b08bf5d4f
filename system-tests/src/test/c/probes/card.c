// Checks the habits of the vendors' cards that programs count on. It passes on the strict card, and
// must pass through a pool over it. Each argument names one check; they run on the last device.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/check.h"

#define UNRESTRICTED_SIZE ((cl_mem_flags)1 << 23)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static cl_kernel kernel_of(cl_program program) { return MAKE(clCreateKernel, program, "k"); }

static cl_mem filled(cl_mem_flags flags, size_t size, cl_uint word) {
  cl_mem buffer = MAKE(clCreateBuffer, context, flags, size, NULL);
  OK(clEnqueueFillBuffer(queue, buffer, &word, sizeof word, 0, size, NO_EVENTS));
  OK(clFinish(queue));
  return buffer;
}

static cl_uint word_at(cl_mem buffer, size_t offset) {
  cl_uint word = 0;
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, sizeof word, &word, NO_EVENTS));
  return word;
}

static cl_int launch(cl_kernel kernel, size_t items) {
  return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, NO_EVENTS);
}

static size_t free_kib(void) {
  size_t both[2];
  size_t total = 0;
  OK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, sizeof both, both, NULL));
  OK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, sizeof total, &total, NULL));
  EQUAL(total, both[0]);
  return total;
}

static void large_groups(void) {
#define BODY "kernel void k(global uint *a) { a[get_local_id(0)] = get_local_size(0); }"
  cl_kernel plain = kernel_of(build_source(context, BODY, ""));
  cl_kernel large = kernel_of(
      build_source(context, "__attribute__((reqd_work_group_size(1024, 1, 1))) " BODY, ""));
  cl_mem out = filled(0, 4 * KIB, 0);
  SET_ARG(plain, 0, cl_mem, out);
  SET_ARG(large, 0, cl_mem, out);
  EQUAL(INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE), 256);
  EQUAL(launch(plain, 512), CL_INVALID_WORK_GROUP_SIZE);
  OK(launch(large, 1024));
  EQUAL(word_at(out, 4 * KIB - sizeof(cl_uint)), 1024);
}

static void unrestricted_size(void) {
  size_t size = INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE) + MIB;
  cl_mem_flags flags = CL_MEM_READ_WRITE | UNRESTRICTED_SIZE;
  REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, CL_MEM_READ_WRITE, size, NULL);
  cl_mem large = filled(flags, size, 7);
  EQUAL(INFO(cl_mem_flags, clGetMemObjectInfo, large, CL_MEM_FLAGS), flags);
  EQUAL(word_at(large, size - sizeof(cl_uint)), 7);
  OK(clReleaseMemObject(large));
  EQUAL(word_at(filled(flags, KIB, 8), 0), 8);
}

// For a driver that is not the card.
static void no_unrestricted_size(void) {
  REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, UNRESTRICTED_SIZE, KIB, NULL);
}

static void separate_memory(void) {
  EQUAL(INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_HOST_UNIFIED_MEMORY), CL_FALSE);
}

static void free_memory(void) {
  filled(0, KIB, 0);
  size_t before = free_kib();
  cl_mem buffer = filled(0, 8 * MIB, 0);
  EQUAL(free_kib(), before - 8 * KIB);
  OK(clReleaseMemObject(buffer));
  // The command that used it may let go of it a moment after its end.
  size_t now = 0;
  for (int tries = 0; now != before && tries < 100000; tries++) {
    usleep(100);
    OK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, sizeof now, &now, NULL));
  }
  EQUAL(free_kib(), before);
  printf("%zu KiB are free\n", before);
}

static void full_card(void) {
  size_t size = (free_kib() - 2 * KIB) * KIB;
  cl_mem large = filled(UNRESTRICTED_SIZE, size, 9);
  cl_mem surplus = MAKE(clCreateBuffer, context, 0, 4 * MIB, NULL);
  cl_int status = clEnqueueFillBuffer(queue, surplus, "", 1, 0, 4 * MIB, NO_EVENTS);
  EQUAL(status != CL_SUCCESS ? status : clFinish(queue), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  static cl_uint words[MIB];
  OK(clEnqueueReadBuffer(queue, large, CL_TRUE, 0, sizeof words, words, NO_EVENTS));
  for (size_t i = 0; i < MIB; i++) EQUAL(words[i], 9);
  OK(clReleaseMemObject(large));
  OK(clEnqueueFillBuffer(queue, surplus, "\1", 1, 0, 4 * MIB, NO_EVENTS));
  EQUAL(word_at(surplus, MIB), 0x01010101);
  OK(clReleaseMemObject(surplus));
}

static void no_svm(void) {
  EQUAL(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES), 0);
  CHECK(!clSVMAlloc(context, 0, KIB, 0));
  EQUAL(clEnqueueSVMMemcpy(queue, CL_TRUE, &(int){0}, &(int){1}, 4, NO_EVENTS),
        CL_INVALID_OPERATION);
}

// For a tenant with a limit. Twice, as what was freed must count no more.
static void limited_svm(void) {
  for (int round = 0; round < 2; round++) {
    void *made[8] = {NULL};
    size_t count = 0;
    while (count < COUNT(made) && (made[count] = clSVMAlloc(context, 0, 8 * MIB, 0)) &&
           clEnqueueSVMMemFill(queue, made[count], "\1", 1, 8 * MIB, NO_EVENTS) == CL_SUCCESS &&
           clFinish(queue) == CL_SUCCESS) {
      count++;
    }
    printf("%zu allocations fit\n", count);
    for (size_t i = 0; i < COUNT(made); i++) clSVMFree(context, made[i]);
  }
}

// For the pool, in which new memory holds zeros. Only the worker's own zeros reach the image.
static void new_image(void) {
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc shape = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1024, .image_height = 600};
  cl_mem image = MAKE(clCreateImage, context, CL_MEM_READ_ONLY, &format, &shape, NULL);
  cl_kernel peek = kernel_of(build_source(
      context,
      "kernel void k(read_only image2d_t image, global uint *a) {"
      "  a[0] = read_imageui(image, (int2)(0, 0)).x + read_imageui(image, (int2)(1023, 599)).w; }",
      ""));
  cl_mem out = filled(0, KIB, 1);
  SET_ARG(peek, 0, cl_mem, image);
  SET_ARG(peek, 1, cl_mem, out);
  OK(launch(peek, 1));
  EQUAL(word_at(out, 0), 0);
}

// Waits for a kernel in each of the ways that a program can.
static void waits(void) {
  enum { STEPS = 30000000 };
  cl_kernel count = kernel_of(build_source(
      context, "kernel void k(global volatile uint *a, uint n) { while (n--) a[0]++; }", ""));
  cl_mem out = filled(0, MIB, 0);
  SET_ARG(count, 0, cl_mem, out);
  SET_ARG(count, 1, cl_uint, STEPS);
  OK(launch(count, 1));
  OK(clFinish(queue));
  cl_event event = NULL;
  OK(clEnqueueTask(queue, count, 0, NULL, &event));
  OK(launch(count, 1));
  OK(clWaitForEvents(1, &event));
  EQUAL(word_at(out, 0), 3 * STEPS);
  static cl_uint words[MIB / sizeof(cl_uint)];
  OK(launch(count, 1));
  OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof words, words, NO_EVENTS));
  EQUAL(words[0], 4 * STEPS);
  OK(launch(count, 1));
  OK(clEnqueueWriteBuffer(queue, out, CL_TRUE, 0, sizeof words, words, NO_EVENTS));
}

static cl_program compiled(const char *source, const char *options) {
  cl_program program = MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
  OK(clCompileProgram(program, 0, NULL, options, 0, NULL, NULL, NULL, NULL));
  return program;
}

static void link_and_run(const cl_program *parts, cl_uint count) {
  cl_kernel kernel = kernel_of(MAKE(clLinkProgram, context, 0, NULL, "", count, parts, NULL, NULL));
  cl_mem out = filled(0, KIB, 0);
  SET_ARG(kernel, 0, cl_mem, out);
  OK(clSetKernelArg(kernel, 1, sizeof(cl_uint), NULL));
  SET_ARG(kernel, 2, cl_ulong, 20);
  OK(launch(kernel, 1));
  EQUAL(word_at(out, 0), 41);
}

static void linking(void) {
#define CALLER \
  "kernel void k(global uint *a, local uint *b, TYPE n) { *b = twice(n); *a = *b + 1; }"
#define CALLED "uint twice(uint n) { return 2 * n; }"
  cl_program whole = compiled(CALLED CALLER, "-DTYPE=ulong");
  link_and_run(&whole, 1);
  cl_program parts[] = {compiled("uint twice(uint n);" CALLER, "-DTYPE=ulong"),
                        compiled(CALLED, "-DTYPE=ulong")};
  link_and_run(parts, COUNT(parts));
}

int main(int argc, char **argv) {
#define NAMED(check) \
  { #check, check }
  static const struct {
    const char *name;
    void (*run)(void);
  } checks[] = {NAMED(large_groups),
                NAMED(unrestricted_size),
                NAMED(no_unrestricted_size),
                NAMED(separate_memory),
                NAMED(free_memory),
                NAMED(full_card),
                NAMED(no_svm),
                NAMED(limited_svm),
                NAMED(new_image),
                NAMED(waits),
                NAMED(linking)};
  cl_uint count = 0;
  const cl_device_id *devices = all_devices(&count);
  device = devices[count - 1];
  context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
  queue = MAKE(clCreateCommandQueue, context, device, 0);
  for (int i = 1; i < argc; i++) {
    size_t found = 0;
    while (found < COUNT(checks) && strcmp(checks[found].name, argv[i]) != 0) found++;
    CHECK(found < COUNT(checks));
    checks[found].run();
  }
  return 0;
}
