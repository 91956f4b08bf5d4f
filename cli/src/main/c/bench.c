/* clpool-bench INDEX: an ordinary OpenCL program for `clpool bench`. It measures one device of the
 * first platform, and prints "KEY VALUE" lines, each once the data behind it were checked. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(call) check((call), #call)

enum { MOST_SAMPLES = 4000, STREAMED = 1000, TRANSFER_WORDS = 16 << 20 };

static const double seconds_per_figure = 0.7;

static struct {
  cl_context context;
  cl_command_queue queue;
  cl_kernel count;
  cl_mem buffer;
  cl_uint launches;
  cl_uint *sent;
  cl_uint *received;
} bench;

static void require(int holds, const char *problem, cl_int status) {
  if (holds) return;
  (void)fprintf(stderr, "clpool bench: %s (OpenCL status %d)\n", problem, status);
  exit(1);
}

static void check(cl_int status, const char *call) { require(status == CL_SUCCESS, call, status); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of as many runs as fit in the time, after one that is not counted. */
static double median_seconds(void (*run)(void)) {
  static double samples[MOST_SAMPLES];
  run();
  size_t count = 0;
  for (double end = now() + seconds_per_figure; count < MOST_SAMPLES && (!count || now() < end);) {
    double start = now();
    run();
    samples[count++] = now() - start;
  }
  qsort(samples, count, sizeof *samples, ascending);
  return samples[count / 2];
}

static void launch_and_finish(int times) {
  const size_t one = 1;
  for (int i = 0; i < times; i++, bench.launches++) {
    CHECK(clEnqueueNDRangeKernel(bench.queue, bench.count, 1, NULL, &one, NULL, 0, NULL, NULL));
  }
  CHECK(clFinish(bench.queue));
}

static void launch_one(void) { launch_and_finish(1); }

static void launch_many(void) { launch_and_finish(STREAMED); }

static void write_all(void) {
  CHECK(clEnqueueWriteBuffer(bench.queue, bench.buffer, CL_TRUE, 0,
                             TRANSFER_WORDS * sizeof(cl_uint), bench.sent, 0, NULL, NULL));
}

static void read_all(void) {
  CHECK(clEnqueueReadBuffer(bench.queue, bench.buffer, CL_TRUE, 0, TRANSFER_WORDS * sizeof(cl_uint),
                            bench.received, 0, NULL, NULL));
}

static cl_device_id find_device(unsigned long index) {
  cl_platform_id platform = NULL;
  cl_uint count = 0;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count));
  cl_device_id *devices = calloc(count, sizeof(cl_device_id));
  require(devices && index < count, "no such device", CL_DEVICE_NOT_FOUND);
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices, NULL));
  cl_device_id device = devices[index];
  free(devices);
  return device;
}

static void set_up(cl_device_id device) {
  const char *source = "kernel void count(global uint *words) { words[0]++; }";
  cl_int status = CL_SUCCESS;
  bench.context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "clCreateContext");
  bench.queue = clCreateCommandQueue(bench.context, device, 0, &status);
  check(status, "clCreateCommandQueue");
  cl_program program = clCreateProgramWithSource(bench.context, 1, &source, NULL, &status);
  check(status, "clCreateProgramWithSource");
  CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  bench.count = clCreateKernel(program, "count", &status);
  check(status, "clCreateKernel");
  bench.buffer = clCreateBuffer(bench.context, 0, TRANSFER_WORDS * sizeof(cl_uint), NULL, &status);
  check(status, "clCreateBuffer");
  CHECK(clSetKernelArg(bench.count, 0, sizeof(cl_mem), (const void *)&bench.buffer));
  bench.sent = calloc(TRANSFER_WORDS, sizeof(cl_uint));
  bench.received = calloc(TRANSFER_WORDS, sizeof(cl_uint));
  require(bench.sent && bench.received, "out of memory", CL_OUT_OF_HOST_MEMORY);
  for (cl_uint i = 0; i < TRANSFER_WORDS; i++) bench.sent[i] = i * 2654435761U;
}

int main(int argc, char **argv) {
  setlinebuf(stdout);
  cl_device_id device = find_device(argc > 1 ? strtoul(argv[1], NULL, 10) : 0);
  char name[1024] = "";
  CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL));
  printf("name %.*s\n", (int)strcspn(name, "\r\n"), name);
  set_up(device);

  double write_seconds = median_seconds(write_all);
  double launch_seconds = median_seconds(launch_one);
  double stream_seconds = median_seconds(launch_many) / STREAMED;
  double read_seconds = median_seconds(read_all);
  bench.sent[0] += bench.launches;
  require(memcmp(bench.sent, bench.received, TRANSFER_WORDS * sizeof(cl_uint)) == 0,
          "wrong bytes came back", CL_SUCCESS);

  double bytes = (double)TRANSFER_WORDS * sizeof(cl_uint);
  printf("launch_us %.1f\nstream_us %.2f\n", launch_seconds * 1e6, stream_seconds * 1e6);
  printf("write_bytes_per_s %.0f\nread_bytes_per_s %.0f\n", bytes / write_seconds,
         bytes / read_seconds);
  return 0;
}
