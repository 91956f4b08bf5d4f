// What the tests of cl_clpool_microprogram share: one context, and a queue on its first and its
// last device.
#pragma once

#include "common/check.h"
// After the OpenCL headers have their settings.
#include <CL/cl_clpool_microprogram.h>

typedef cl_micro_name_clpool name;
#define MICRO(what) CL_MICRO_##what##_CLPOOL
#define NONE MICRO(NONE)

extern cl_microprogram_api_clpool mp;
extern cl_context context;
extern cl_command_queue queue, other_queue;
// stir(global uint *to, global const uint *from, uint k, float f, local uint *room), and
// add(global uint *to, constant uint *from).
extern cl_kernel stir, add;

// The micro-program that is being recorded. `begin` releases the one before.
extern cl_microprogram_clpool m;
void begin(void);
name number(cl_long value);
// A buffer of zeros.
cl_mem new_buffer(size_t size);
cl_uint word_at(cl_command_queue on, cl_mem buffer, size_t offset);

// Finalizes `m`, and enqueues it on `queue`.
cl_event start(cl_ulong step_limit, cl_micro_receiver_clpool receiver, void *user_data);
// Waits, checks the status and that the fault has this text, and releases the event.
void expect_end(cl_event run, cl_int status, const char *text);
void expect_text(const char *actual, const char *wanted);

void test_random(uint64_t first_seed, uint64_t count);
void test_refusals(void);
void test_faults(void);
void test_runs(void);
void test_files(void);
void test_no_grant(void);
