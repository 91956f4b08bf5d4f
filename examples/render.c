/* Renders a part of the Mandelbrot set on every OpenCL device, checks it, and writes a PNG.
 *
 * The picture is cut into bands that the devices take in turn. All arithmetic is fixed-point, so
 * every device of every vendor must give exactly the pixels that the host computes. */
#include <assert.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"
#include "png.h"

static const char USAGE[] =
    "usage: render [--output FILE] [--devices N] [--samples N] [--time]\n"
    "  --output FILE  where the picture goes (render.png)\n"
    "  --devices N    use the first N devices (all)\n"
    "  --samples N    average N x N points for each pixel (1); more is smoother and slower\n"
    "  --time         warm each device up first, so that the time printed is computation alone\n";

enum { WIDTH = 1024, HEIGHT = 768, BAND_ROWS = 16, BANDS = HEIGHT / BAND_ROWS };
enum { BAND_BYTES = 3 * WIDTH * BAND_ROWS };

/* Numbers have 26 bits of fraction. The view is a seahorse's tail near -0.7453 + 0.1127i. */
enum { LEFT = -50229000, TOP = 7723000, PIXEL = 416, ITERATIONS = 512 };

static const char SOURCE[] =
    "int escape_time(int cx, int cy, int limit) {\n"
    "  long x = 0, y = 0;\n"
    "  int n = 0;\n"
    "  for (; n < limit && x * x + y * y < (4L << 52); n++) {\n"
    "    long next_x = ((x * x - y * y) >> 26) + cx;\n"
    "    y = ((x * y) >> 25) + cy;\n"
    "    x = next_x;\n"
    "  }\n"
    "  return n;\n"
    "}\n"
    "\n"
    "kernel void render(global uchar *rgb, int left, int top, int pixel, int samples, int limit) "
    "{\n"
    "  int column = get_global_id(0), row = get_global_id(1);\n"
    "  int3 sum = 0;\n"
    "  for (int i = 0; i < samples * samples; i++) {\n"
    "    int n = escape_time(left + column * pixel + i % samples * pixel / samples,\n"
    "                        top - row * pixel - i / samples * pixel / samples, limit);\n"
    "    int3 phase = (3 * n + (int3)(140, 190, 270)) % 510;\n"
    "    if (n < limit) sum += min(phase, 510 - phase);\n"
    "  }\n"
    "  vstore3(convert_uchar3(sum / (samples * samples)), row * get_global_size(0) + column, "
    "rgb);\n"
    "}\n";

static int escape_time(int cx, int cy) {
  int64_t x = 0, y = 0;
  int n = 0;
  for (; n < ITERATIONS && x * x + y * y < (INT64_C(4) << 52); n++) {
    int64_t next_x = ((x * x - y * y) >> 26) + cx;
    y = ((x * y) >> 25) + cy;
    x = next_x;
  }
  return n;
}

static void expected_pixel(int column, int row, int samples, uint8_t rgb[3]) {
  static const int SHIFT[3] = {140, 190, 270};
  int sum[3] = {0};
  for (int i = 0; i < samples * samples; i++) {
    int n = escape_time(LEFT + column * PIXEL + i % samples * PIXEL / samples,
                        TOP - row * PIXEL - i / samples * PIXEL / samples);
    for (int c = 0; c < 3 && n < ITERATIONS; c++) {
      int phase = (3 * n + SHIFT[c]) % 510;
      sum[c] += phase < 255 ? phase : 510 - phase;
    }
  }
  for (int c = 0; c < 3; c++) rgb[c] = (uint8_t)(sum[c] / (samples * samples));
}

/* Starts one band and its way into the picture, and returns the kernel's event. */
static cl_event start_band(const device *on, cl_mem buffer, size_t band, int samples,
                           uint8_t *picture) {
  cl_int numbers[] = {LEFT, TOP - (int)band * BAND_ROWS * PIXEL, PIXEL, samples, ITERATIONS};
  CHECK(clSetKernelArg(on->kernel, 0, sizeof(cl_mem), &buffer));
  for (cl_uint i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    CHECK(clSetKernelArg(on->kernel, 1 + i, sizeof(cl_int), &numbers[i]));
  }
  size_t size[] = {WIDTH, BAND_ROWS};
  cl_event done;
  CHECK(clEnqueueNDRangeKernel(on->queue, on->kernel, 2, NULL, size, NULL, 0, NULL, &done));
  CHECK(clEnqueueReadBuffer(on->queue, buffer, CL_FALSE, 0, BAND_BYTES, picture + band * BAND_BYTES,
                            0, NULL, NULL));
  CHECK(clFlush(on->queue));
  return done;
}

static double milliseconds_of(cl_event event) {
  cl_ulong start, end;
  CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
  CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
  return (double)(end - start) / 1e6;
}

static void render(const device *devices, size_t count, int samples, bool warm_up,
                   uint8_t *picture) {
  assert(count > 0);
  cl_mem *buffers = allocate(count, sizeof(cl_mem));
  for (size_t i = 0; i < count; i++) {
    buffers[i] = create_buffer(&devices[i], BAND_BYTES, NULL);
    if (!warm_up) continue;
    /* Some drivers finish compiling a kernel at its first launch. */
    CHECK(clReleaseEvent(start_band(&devices[i], buffers[i], 0, 1, picture)));
    finish(&devices[i]);
  }

  cl_event events[BANDS];
  double start = now_seconds();
  for (size_t band = 0; band < BANDS; band++) {
    size_t i = band % count;
    events[band] = start_band(&devices[i], buffers[i], band, samples, picture);
  }
  for (size_t i = 0; i < count; i++) finish(&devices[i]);
  double seconds = now_seconds() - start;

  for (size_t i = 0; i < count; i++) {
    double busy = 0;
    printf("device %zu: %s\n  bands", i, devices[i].name);
    for (size_t band = i; band < BANDS; band += count) {
      printf(" %zu", band);
      busy += milliseconds_of(events[band]);
      CHECK(clReleaseEvent(events[band]));
    }
    printf("\n  busy for %.0f ms\n", busy);
    CHECK(clReleaseMemObject(buffers[i]));
  }
  printf("rendered %d bands in %.3f s\n", BANDS, seconds);
  free(buffers);
}

/* With one sample every pixel is checked; with more, as many as take the host the same time. */
static void verify(const uint8_t *picture, int samples, size_t device_count) {
  int stride = samples * samples | 1, checked = 0;
  for (int i = 0; i < WIDTH * HEIGHT; i += stride, checked++) {
    uint8_t expected[3];
    expected_pixel(i % WIDTH, i / WIDTH, samples, expected);
    if (memcmp(expected, picture + 3 * i, 3) != 0) {
      fail("pixel (%d, %d) from device %zu is wrong", i % WIDTH, i / WIDTH,
           (size_t)(i / WIDTH / BAND_ROWS) % device_count);
    }
  }
  printf("correct: %d pixels match the host's\n", checked);
}

int main(int argc, char **argv) {
  static const struct option OPTIONS[] = {
      {"output", required_argument, NULL, 'o'},  {"devices", required_argument, NULL, 'd'},
      {"samples", required_argument, NULL, 's'}, {"time", no_argument, NULL, 't'},
      {"help", no_argument, NULL, 'h'},          {0}};
  const char *output = "render.png";
  size_t wanted = 0;
  int samples = 1;
  bool warm_up = false;
  for (int option; (option = getopt_long(argc, argv, "", OPTIONS, NULL)) != -1;) {
    switch (option) {
      case 'o':
        output = optarg;
        break;
      case 'd':
        wanted = number("--devices", optarg, 1, BANDS);
        break;
      case 's':
        samples = (int)number("--samples", optarg, 1, 64);
        break;
      case 't':
        warm_up = true;
        break;
      default:
        fputs(USAGE, option == 'h' ? stdout : stderr);
        return option == 'h' ? 0 : 2;
    }
  }
  if (optind < argc) fail("unexpected argument \"%s\"; see --help", argv[optind]);

  size_t count;
  device *devices = open_devices(wanted, SOURCE, "render", &count);
  uint8_t *picture = allocate(BANDS, BAND_BYTES);
  render(devices, count, samples, warm_up, picture);
  close_devices(devices, count);
  verify(picture, samples, count);
  write_png(output, picture, WIDTH, HEIGHT);
  printf("wrote %s\n", output);
  free(picture);
  return 0;
}
