// A random but well-defined OpenCL program, run beside a plain in-memory model of its memory.
//
// Each operation changes the model at once and enqueues one command. The schedule gives that
// command just the dependencies that the specification demands, so all else may run in any order.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/opencl.h"

enum { EXIT_WRONG_BYTE = 1, EXIT_OPENCL_ERROR = 2, EXIT_USAGE = 64 };
enum { BUFFERS = 6, IMAGES = 3, VIEWS = 4, PIXEL = 4, ROUND_COMMANDS = 96 };

typedef struct Memory Memory;

// A memory object as commands name it: a whole buffer, a sub-buffer or an image.
typedef struct {
  Memory *memory;
  cl_mem handle;
  size_t offset;
  size_t size;
} View;

struct Memory {
  // What the memory must hold after all commands so far. An image's pixels are packed.
  uint8_t *bytes;
  size_t size;
  // An image's width, height and depth in pixels.
  size_t extent[3];
  bool read_only;
  // views[0] is the whole. The others are a buffer's sub-buffers, and may overlap.
  View views[VIEWS];
};

typedef struct {
  cl_command_queue handle;
  bool in_order;
  // An unset user event holds up its last command.
  bool gated;
} Queue;

// The command being made. Pass WAITS(step) as the last three arguments of its enqueue call.
typedef struct {
  Queue *queue;
  const View *source;
  const View *target;
  bool blocking;
  bool gated;
  cl_uint wait_count;
  cl_event waits[2 * ROUND_COMMANDS + 1];
  cl_event event;
} Step;

#define WAITS(step) (step).wait_count, (step).wait_count ? (step).waits : NULL, &(step).event

typedef struct {
  cl_context context;
  cl_program program;
  size_t sub_buffer_alignment;
  bool has_images;
  Queue *queues;
  size_t queue_count;
  Memory buffers[BUFFERS];
  Memory images[IMAGES];
  size_t largest_kib;
  uint64_t seed;
  uint64_t random;
  uint64_t operation;
  bool trace;
  // Keeps off what the specification allows but drivers break. Each use names such a driver.
  bool gentle;
} World;

extern World world;

// main.c
#define CL(call) check_status((call), #call)
void check_status(cl_int status, const char *what);
void check_bytes(const uint8_t *actual, const uint8_t *expected, size_t size, uint64_t operation);
size_t below(size_t bound);
uint8_t *random_bytes(size_t size);

// schedule.c
// Picks a queue and the wait list. Either view may be null; the target may be read as well.
void step_begin(Step *step, const View *source, const View *target, bool blocking);
void step_end(Step *step);
// Takes over the host memory of the command that just ended its step, until that is complete. If
// `expected` is not null, `host` must equal it by then.
void step_keep(const Step *step, uint8_t *host, uint8_t *expected, size_t size);
void gate_close(void);
void gate_open(void);
bool round_is_full(void);
// Waits for all commands and checks what they read.
void round_finish(void);

// buffers.c
void buffer_create(Memory *memory);
void memory_release(Memory *memory);
View *any_view(const Memory *other_than, bool for_kernel_writes);
const View *any_view_for_box_copy(const Memory *other_than);
void launch(Step *step, const char *name, cl_mem target, cl_mem source, cl_uint4 numbers,
            size_t items);
void buffer_check_whole(Memory *memory);
void buffer_read(void), buffer_write(void), buffer_read_rect(void), buffer_write_rect(void);
void buffer_copy(void), buffer_copy_rect(void), buffer_fill(void), buffer_map(void);
void buffer_kernel(void), buffer_migrate(void), buffer_replace(void);

// habits.c
void buffer_habit(void);

// images.c
void image_create(Memory *memory, size_t width, size_t height, size_t depth);
void image_check_whole(Memory *memory);
void image_read(void), image_write(void), image_fill(void), image_copy(void), image_map(void);
void image_to_buffer(void), image_from_buffer(void), image_kernel(void);
