// The strict card: a driver that shows PoCL's processor as discrete GPUs, and behaves as the
// vendors' drivers do where PoCL is lenient. It replaces entries of PoCL's dispatch table, so no
// process can have both. docs/development.md lists its habits and settings.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "common/opencl.h"

// After the header above, which chooses the API's version.
#include <CL/cl_icd.h>

#define UNRESTRICTED_SIZE ((cl_mem_flags)1 << 23)
#define MAX_CARDS 8
#define DEVICE_GROUP_LIMIT 256
#define KERNEL_GROUP_LIMIT 1024
#define WAVEFRONT 64
#define GARBAGE 0xA5

// PoCL's own entry points.
extern cl_icd_dispatch pocl;

struct settings {
  size_t memory_bytes, context_bytes;
  bool logs, spins, links_without_argument_info, copies_svm;
};
extern struct settings settings;

struct card {
  cl_device_id device;
  // What its UUID and its PCI address are made from.
  unsigned number;
  bool busy;
  atomic_size_t used_bytes;
};
extern struct card cards[MAX_CARDS];
extern unsigned card_count;

struct card *card_of(cl_device_id device);
struct card *card_of_queue(cl_command_queue queue);
bool take_memory(struct card *card, size_t bytes);
void return_memory(struct card *card, size_t bytes);
// Writes a line to standard error, if the settings ask for that.
void report(const struct card *card, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Answers a clGet*Info call that has the parameters `room`, `out` and `size_out`.
#define ANSWER(type, ...) \
  answer(&(type){__VA_ARGS__}, sizeof((type){__VA_ARGS__}), room, out, size_out)
cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out);
// Ends a call that makes an object, and has failed.
void *refuse(cl_int code, cl_int *status);

_Noreturn void die(const char *why);
// Zeroed memory. The process ends if there is none.
void *allocate(size_t size);

// What the card knows about one of PoCL's objects. Each is a tree of its own, under one lock.
void *find_note(void **tree, const void *handle);
// Returns the note that this replaces. NULL removes it.
void *swap_note(void **tree, const void *handle, void *note);

// Allocates an object on the queue's card at its first use there. Unknown handles are PoCL's to
// refuse.
cl_int make_resident(cl_command_queue queue, cl_mem memory);
bool is_memory(cl_mem memory);
// Whether an allocation of shared virtual memory starts there.
bool is_svm(const void *pointer);
bool is_pinned(const void *host);
// Whether maps of the object are copies. If the program gave it memory, where that is.
struct host_side {
  bool maps_copy;
  char *memory;
  size_t row_pitch, slice_pitch;
};
struct host_side host_side_of(cl_mem memory);
// Whether some command may be waiting for the program itself.
bool has_open_user_events(void);
// Takes over a launch's event. Reports a call that blocks, if it would spin while that runs.
void note_launch(cl_event launch);
void note_wait(void);

// From now on, all processes that name this file take turns on each card, and share its memory.
void start_engines(const char *path);
// Makes this process's part of that memory so large. False if others have too much of it.
bool hold_shared_memory(const struct card *card, size_t bytes);
// As clEnqueueNDRangeKernel, but it needs an event.
cl_int run_on_engine(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, cl_uint count,
                     const cl_event *after, cl_event *event);

void patch_devices(cl_icd_dispatch *table);
void patch_memory(cl_icd_dispatch *table);
void patch_svm(cl_icd_dispatch *table);
void patch_transfers(cl_icd_dispatch *table);
void patch_maps(cl_icd_dispatch *table);
void patch_kernels(cl_icd_dispatch *table);
void patch_waits(cl_icd_dispatch *table);
