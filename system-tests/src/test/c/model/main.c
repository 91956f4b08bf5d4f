#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/random.h"
#include "model/model.h"

static const char usage[] =
    "usage: random-model [--seed N] [--operations N] [--seconds N] [--without NAME]... [--gentle]\n"
    "                    [--trace] [--largest KIB]\n"
    "Runs random commands on all devices of the first platform, and compares all that they read\n"
    "with a model. Stops at the first limit reached (default: 2000 operations). Prints \"ready\"\n"
    "once its program is built. --without leaves out an operation, named as by --trace.\n"
    "--gentle avoids the valid commands on which some drivers crash, hang or give an error.\n"
    "--largest is the least size of the largest buffer (default: 1024).\n"
    "Exit status: 0 all matched, 1 a wrong byte, 2 an OpenCL error, 64 bad usage.\n";

static const char *source =
    "kernel void blend(global uchar *target, global const uchar *source, uint4 n) {\n"
    "  uint i = get_global_id(0);\n"
    "  if (i < n.z) target[n.x + i] = target[n.x + i] * 5 + (source[n.y + i] ^ n.w);\n"
    "}\n"
    "#ifdef __IMAGE_SUPPORT__\n"
    "kernel void invert(write_only image2d_t target, read_only image2d_t source, uint4 n) {\n"
    "  uint i = get_global_id(0);\n"
    "  int2 at = (int2)(i % n.z, i / n.z);\n"
    "  if (at.y >= n.w) return;\n"
    "  write_imageui(target, at, 255u - read_imageui(source, at + convert_int2(n.xy)));\n"
    "}\n"
    "#endif\n";

World world = {.largest_kib = 1024, .seed = 1};

#define OPERATION(function, weight, needs_images) \
  { #function, function, weight, needs_images }
static struct {
  const char *name;
  void (*run)(void);
  size_t weight;
  bool needs_images;
} operations[] = {
    OPERATION(buffer_read, 16, false),     OPERATION(buffer_write, 10, false),
    OPERATION(buffer_read_rect, 4, false), OPERATION(buffer_write_rect, 4, false),
    OPERATION(buffer_copy, 8, false),      OPERATION(buffer_copy_rect, 4, false),
    OPERATION(buffer_fill, 4, false),      OPERATION(buffer_map, 5, false),
    OPERATION(buffer_kernel, 18, false),   OPERATION(buffer_migrate, 2, false),
    OPERATION(buffer_replace, 1, false),   OPERATION(image_read, 4, true),
    OPERATION(image_write, 2, true),       OPERATION(image_fill, 1, true),
    OPERATION(image_copy, 2, true),        OPERATION(image_map, 1, true),
    OPERATION(image_to_buffer, 2, true),   OPERATION(image_from_buffer, 2, true),
    OPERATION(image_kernel, 3, true),      OPERATION(gate_close, 6, false),
    OPERATION(gate_open, 1, false),        OPERATION(buffer_habit, 2, false),
};

void check_status(cl_int status, const char *what) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "seed %" PRIu64 ", operation %" PRIu64 ": OpenCL error %d from %s\n", world.seed,
          world.operation, status, what);
  exit(EXIT_OPENCL_ERROR);
}

void check_bytes(const uint8_t *actual, const uint8_t *expected, size_t size, uint64_t operation) {
  if (memcmp(actual, expected, size) == 0) return;
  size_t first = 0;
  size_t last = size - 1;
  while (actual[first] == expected[first]) first++;
  while (actual[last] == expected[last]) last--;
  fprintf(stderr,
          "seed %" PRIu64 ", operation %" PRIu64
          ": WRONG BYTE at %zu of %zu: 0x%02x instead of 0x%02x (the last is at %zu)\n",
          world.seed, operation, first, size, actual[first], expected[first], last);
  exit(EXIT_WRONG_BYTE);
}

size_t below(size_t bound) { return (size_t)(random_next(&world.random) % bound); }

uint8_t *random_bytes(size_t size) {
  uint8_t *bytes = malloc(size);
  random_fill(&world.random, bytes, size);
  return bytes;
}

static void add_queue(cl_device_id device, cl_command_queue_properties properties) {
  cl_int status;
  cl_command_queue handle = clCreateCommandQueue(world.context, device, properties, &status);
  check_status(status, "clCreateCommandQueue");
  bool in_order = !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  world.queues[world.queue_count++] = (Queue){.handle = handle, .in_order = in_order};
}

static cl_uint open_devices(void) {
  cl_platform_id platform;
  cl_uint count;
  CL(clGetPlatformIDs(1, &platform, NULL));
  CL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count));
  cl_device_id *devices = calloc(count, sizeof(cl_device_id));
  CL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices, NULL));
  cl_int status;
  world.context = clCreateContext(NULL, count, devices, NULL, NULL, &status);
  check_status(status, "clCreateContext");

  world.queues = calloc(2 * (size_t)count, sizeof *world.queues);
  world.has_images = true;
  for (cl_uint i = 0; i < count; i++) {
    cl_uint bits;
    cl_bool images;
    cl_command_queue_properties offered;
    CL(clGetDeviceInfo(devices[i], CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof bits, &bits, NULL));
    CL(clGetDeviceInfo(devices[i], CL_DEVICE_IMAGE_SUPPORT, sizeof images, &images, NULL));
    CL(clGetDeviceInfo(devices[i], CL_DEVICE_QUEUE_PROPERTIES, sizeof offered, &offered, NULL));
    if (bits / 8 > world.sub_buffer_alignment) world.sub_buffer_alignment = bits / 8;
    if (!images) world.has_images = false;
    add_queue(devices[i], 0);
    add_queue(devices[i],
              offered & (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE));
  }
  free(devices);

  world.program = clCreateProgramWithSource(world.context, 1, &source, NULL, &status);
  check_status(status, "clCreateProgramWithSource");
  CL(clBuildProgram(world.program, 0, NULL, NULL, NULL, NULL));
  return count;
}

static void run_one(void) {
  size_t total = 0;
  for (size_t i = 0; i < COUNT(operations); i++) total += operations[i].weight;
  size_t chosen;
  do {
    size_t ticket = below(total);
    for (chosen = 0; ticket >= operations[chosen].weight; chosen++) {
      ticket -= operations[chosen].weight;
    }
  } while (operations[chosen].needs_images && !world.has_images);
  if (world.trace) fprintf(stderr, "%" PRIu64 " %s\n", world.operation, operations[chosen].name);
  operations[chosen].run();
  if (round_is_full() || below(100) == 0) round_finish();
}

static void check_and_release_all(void) {
  round_finish();
  for (size_t i = 0; i < BUFFERS; i++) buffer_check_whole(&world.buffers[i]);
  for (size_t i = 0; i < IMAGES && world.has_images; i++) image_check_whole(&world.images[i]);
  round_finish();
  for (size_t i = 0; i < BUFFERS; i++) memory_release(&world.buffers[i]);
  for (size_t i = 0; i < IMAGES; i++) memory_release(&world.images[i]);
  for (size_t i = 0; i < world.queue_count; i++) CL(clReleaseCommandQueue(world.queues[i].handle));
  CL(clReleaseProgram(world.program));
  CL(clReleaseContext(world.context));
}

static _Noreturn void refuse(void) {
  fputs(usage, stderr);
  exit(EXIT_USAGE);
}

static uint64_t number(const char *text) {
  char *end;
  uint64_t value = strtoull(text, &end, 10);
  if (*text < '0' || *text > '9' || *end) refuse();
  return value;
}

static void leave_out(const char *name) {
  for (size_t i = 0; i < COUNT(operations); i++) {
    if (strcmp(operations[i].name, name) == 0 && operations[i].run != buffer_read) {
      operations[i].weight = 0;
      return;
    }
  }
  refuse();
}

int main(int argc, char **argv) {
  static const struct option options[] = {
      {"seed", required_argument, NULL, 's'},    {"operations", required_argument, NULL, 'o'},
      {"seconds", required_argument, NULL, 'd'}, {"without", required_argument, NULL, 'w'},
      {"largest", required_argument, NULL, 'l'}, {"trace", no_argument, NULL, 't'},
      {"gentle", no_argument, NULL, 'g'},        {0}};
  uint64_t limit = 0;
  uint64_t seconds = 0;
  for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
    if (option == '?') refuse();
    if (option == 's') world.seed = number(optarg);
    if (option == 'o') limit = number(optarg);
    if (option == 'd') seconds = number(optarg);
    if (option == 'w') leave_out(optarg);
    if (option == 'l') world.largest_kib = number(optarg);
    if (option == 't') world.trace = true;
    if (option == 'g') world.gentle = true;
  }
  if (optind < argc || world.largest_kib == 0) refuse();
  if (!limit) limit = seconds ? UINT64_MAX : 2000;
  world.random = world.seed;

  cl_uint devices = open_devices();
  for (size_t i = 0; i < BUFFERS; i++) buffer_create(&world.buffers[i]);
  if (world.has_images) {
    image_create(&world.images[0], 37, 23, 1);
    image_create(&world.images[1], 171, 130, 1);
    image_create(&world.images[2], 19, 11, 5);
  }
  puts("ready");
  fflush(stdout);

  time_t start = time(NULL);
  while (world.operation < limit && (!seconds || (uint64_t)(time(NULL) - start) < seconds)) {
    world.operation++;
    run_one();
  }
  check_and_release_all();
  printf("%" PRIu64 " operations on %u devices matched the model (seed %" PRIu64 ")\n",
         world.operation, devices, world.seed);
  return 0;
}
