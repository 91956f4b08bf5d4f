// Many cases in one process. They share one context, since each process costs the pool a worker.
// `clpool check` runs them on users' cards, so they must harm no device and no other process.
// A case gets a queue of its own, and what it makes with these helpers is released after it.
#pragma once

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/check.h"

typedef enum {
  // Must pass on PoCL directly too, which shows that its expectations are right.
  CASE_ANYWHERE,
  // A promise of the pool's own, or a rule of the specification that PoCL 3.1 breaks.
  CASE_POOL,
  // As CASE_ANYWHERE, but skipped unless the device is a CPU.
  CASE_CPU,
  // As CASE_POOL, and makes a kernel fault or hang. `clpool check` runs these only on a CPU.
  CASE_CRASH,
  // The body of a process that another case starts with run_child.
  CASE_CHILD,
} CaseKind;

void add_case(const char *file, const char *name, void (*run)(void), CaseKind kind);

#define DEFINE_CASE(name, kind)                               \
  static void name(void);                                     \
  __attribute__((constructor)) static void add_##name(void) { \
    add_case(__FILE__, #name, name, kind);                    \
  }                                                           \
  static void name(void)
#define TEST(name) DEFINE_CASE(name, CASE_ANYWHERE)
#define POOL_TEST(name) DEFINE_CASE(name, CASE_POOL)
#define CPU_TEST(name) DEFINE_CASE(name, CASE_CPU)
#define CRASH_TEST(name) DEFINE_CASE(name, CASE_CRASH)
#define CHILD(name) DEFINE_CASE(name, CASE_CHILD)

extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;

// Runs a CHILD case in a new process with the same working directory. Gives its exit status.
int run_child(const char *name);

// Takes over an object until the case ends.
#define OWN(object)                    \
  ({                                   \
    __auto_type object_ = (object);    \
    own(object_, OWNED_KIND(object_)); \
    object_;                           \
  })
#define OWNED_KIND(object)                 \
  _Generic((object), cl_mem                \
           : OWN_MEMORY_OBJECT, cl_event   \
           : OWN_EVENT, cl_kernel          \
           : OWN_KERNEL, cl_program        \
           : OWN_PROGRAM, cl_sampler       \
           : OWN_SAMPLER, cl_command_queue \
           : OWN_QUEUE, cl_context         \
           : OWN_CONTEXT)
typedef enum {
  OWN_MEMORY_OBJECT,
  OWN_EVENT,
  OWN_KERNEL,
  OWN_PROGRAM,
  OWN_SAMPLER,
  OWN_QUEUE,
  OWN_CONTEXT,
  OWN_HEAP,
} OwnedKind;
void *own(void *object, OwnedKind kind);
void release_owned(void);
// After a failure: commands may still use them.
void abandon_owned(void);

// The answer of a clGet*Info call that gives a string.
#define TEXT(function, ...)                        \
  ({                                               \
    size_t size_ = 0;                              \
    OK(function(__VA_ARGS__, 0, NULL, &size_));    \
    char *text_ = (char *)zeros(size_ + 1);        \
    OK(function(__VA_ARGS__, size_, text_, NULL)); \
    CHECK(size_ == 0 || text_[size_ - 1] == '\0'); \
    text_;                                         \
  })

uint8_t *zeros(size_t size);
// Other bytes at each call.
uint8_t *noise(size_t size);
uint8_t *copy_of(const void *bytes, size_t size);
void write_file(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
// With a zero after the last byte.
uint8_t *read_file(const char *path, size_t *size);

cl_command_queue new_queue(cl_command_queue_properties properties);
cl_event new_user_event(void);
// A place for an enqueue call to put its event.
cl_event *event_slot(void);
// With a copy of the bytes, or zeros if they are null.
cl_mem new_buffer(size_t size, const void *bytes);
cl_mem new_sub_buffer(cl_mem parent, size_t origin, size_t size);
uint8_t *contents(cl_mem buffer);
cl_uint first_word(cl_mem buffer);

cl_program new_program(const char *source);
cl_program built(const char *source, const char *options);
cl_kernel new_kernel(cl_program program, const char *name);
// One of the kernels in stock.c, which are built once.
cl_kernel stock_kernel(const char *name);
void release_stock(void);
// The stock kernel that makes each word w of the buffer w * 3 + term, so that order shows.
cl_kernel step_kernel(cl_mem buffer, cl_uint term);
// In one dimension, with work-groups of one.
cl_int enqueue(cl_command_queue on, cl_kernel kernel, size_t items, cl_uint wait_count,
               const cl_event *waits, cl_event *event);
// Runs the program's `kernel void answer(global uint *out)` and gives what it wrote.
cl_uint answer_of(cl_program program);

cl_int status_of(cl_event event);
// Calls no OpenCL function while it waits. The case's time limit bounds it.
void await_count(atomic_int *counter, int wanted);
void CL_CALLBACK count_event(cl_event event, cl_int status, void *counter);
