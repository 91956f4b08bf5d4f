// Keeps memory on the first device and checks every word of it, so that several together make a
// card swap. The arguments are steps:
//
// - take MIB: allocates that much more, as buffers, buffers behind sub-buffers, and images.
// - exhaust 0: allocates until that fails, and prints how much it has.
// - sweep ROUNDS: as often, adds to every word.
// - check 0: reads all back.
// - pause NAME: waits for a line on standard input.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/check.h"

enum { SIDE = 1024, WORDS = SIDE * SIDE, PIECE_MIB = 4, MAX_PIECES = 4096 };

static const char *const SOURCE =
    "kernel void add(global uint *a) { a[get_global_id(0)] += get_global_id(0); }\n"
    "kernel void look(read_only image2d_t image, global uint *wrong, uint seed) {\n"
    "  int i = get_global_id(0);\n"
    "  if (read_imageui(image, (int2)(i % 1024, i / 1024)).x != seed + i) *wrong = 1;\n"
    "}\n";

struct piece {
  cl_mem whole, argument;
  bool is_image;
  cl_uint rounds;
};

static cl_context context;
static cl_command_queue queue;
static cl_kernel add, look;
static cl_mem wrong;
static struct piece pieces[MAX_PIECES];
static cl_uint count;
static cl_uint words[WORDS];

static cl_int take_piece(void) {
  CHECK(count < MAX_PIECES);
  struct piece piece = {.is_image = count % 4 == 3};
  for (cl_uint i = 0; i < WORDS; i++) words[i] = count + i;
  cl_int status;
  if (piece.is_image) {
    cl_image_format format = {CL_R, CL_UNSIGNED_INT32};
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE};
    piece.whole = MAKE(clCreateImage, context, CL_MEM_READ_ONLY, &format, &shape, NULL);
    status = clEnqueueWriteImage(queue, piece.whole, CL_TRUE, XYZ(0, 0, 0), XYZ(SIDE, SIDE, 1), 0,
                                 0, words, NO_EVENTS);
  } else {
    piece.whole = MAKE(clCreateBuffer, context, 0, sizeof words, NULL);
    status = clEnqueueWriteBuffer(queue, piece.whole, CL_TRUE, 0, sizeof words, words, NO_EVENTS);
  }
  if (status == CL_SUCCESS) status = clFinish(queue);
  if (status != CL_SUCCESS) {
    OK(clReleaseMemObject(piece.whole));
    return status;
  }
  piece.argument = count % 4 != 1
                       ? piece.whole
                       : MAKE(clCreateSubBuffer, piece.whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                              &(cl_buffer_region){0, sizeof words});
  pieces[count++] = piece;
  return CL_SUCCESS;
}

static void launch_on(cl_uint index) {
  cl_kernel kernel = pieces[index].is_image ? look : add;
  SET_ARG(kernel, 0, cl_mem, pieces[index].argument);
  SET_ARG(look, 2, cl_uint, index);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){WORDS}, &(size_t){256}, NO_EVENTS));
}

static void sweep(void) {
  for (cl_uint i = 0; i < count; i++) {
    launch_on(i);
    if (!pieces[i].is_image) pieces[i].rounds++;
  }
  OK(clFinish(queue));
}

static void expect(bool right, const char *where, cl_uint piece, cl_uint word) {
  if (!right) fail(__FILE__, __LINE__, "WRONG BYTE %s piece %u, word %u", where, piece, word);
}

static void check(void) {
  for (cl_uint p = 0; p < count; p++) {
    const struct piece *piece = &pieces[p];
    OK(piece->is_image
           ? clEnqueueReadImage(queue, piece->whole, CL_TRUE, XYZ(0, 0, 0), XYZ(SIDE, SIDE, 1), 0,
                                0, words, NO_EVENTS)
           : clEnqueueReadBuffer(queue, piece->whole, CL_TRUE, 0, sizeof words, words, NO_EVENTS));
    for (cl_uint i = 0; i < WORDS; i++) expect(words[i] == p + i * (1 + piece->rounds), "in", p, i);
  }
  OK(clEnqueueReadBuffer(queue, wrong, CL_TRUE, 0, sizeof *words, words, NO_EVENTS));
  expect(words[0] == 0, "seen by a kernel in some image, maybe", 3, 0);
  printf("%u MiB are right\n", count * PIECE_MIB);
}

static void exhaust(void) {
  cl_int status;
  while ((status = take_piece()) == CL_SUCCESS) continue;
  EQUAL(status, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  printf("got %u MiB\n", count * PIECE_MIB);
}

static void obey(const char *step, const char *argument) {
  long number = strtol(argument, NULL, 10);
  if (strcmp(step, "take") == 0) {
    for (long i = 0; i < number / PIECE_MIB; i++) OK(take_piece());
  } else if (strcmp(step, "exhaust") == 0) {
    exhaust();
  } else if (strcmp(step, "sweep") == 0) {
    for (long i = 0; i < number; i++) sweep();
  } else if (strcmp(step, "check") == 0) {
    check();
  } else {
    CHECK(strcmp(step, "pause") == 0);
    checkpoint(argument);
  }
}

int main(int argc, char **argv) {
  cl_uint devices = 0;
  cl_device_id device = all_devices(&devices)[0];
  context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
  queue = MAKE(clCreateCommandQueue, context, device, 0);
  cl_program program = build_source(context, SOURCE, "");
  add = MAKE(clCreateKernel, program, "add");
  look = MAKE(clCreateKernel, program, "look");
  wrong = MAKE(clCreateBuffer, context, 0, sizeof *words, NULL);
  OK(clEnqueueFillBuffer(queue, wrong, words, sizeof *words, 0, sizeof *words, NO_EVENTS));
  OK(clFinish(queue));
  SET_ARG(look, 1, cl_mem, wrong);
  CHECK(argc % 2 == 1);
  for (int i = 1; i < argc; i += 2) obey(argv[i], argv[i + 1]);
  return 0;
}
