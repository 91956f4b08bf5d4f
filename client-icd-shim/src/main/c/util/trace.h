/* CLPOOL_TRACE: a timeline in Chrome's trace format, and at exit a summary by call. */
#ifndef CLPOOL_UTIL_TRACE_H
#define CLPOOL_UTIL_TRACE_H

#include "util/blob.h"
#include "util/lock.h"

/* NULL leaves it off. */
void trace_start(const char *file);
bool trace_is_on(void);

/* A command on a device. Each device is a track, and each of its queues a row. */
typedef struct {
  const char *name;
  /* Shown in place of the name, unless it is empty. */
  blob label;
  uint64_t track;
  uint64_t row;
  int64_t start_ns;
  int64_t duration_ns;
  uint64_t bytes;
  /* It gets a line in the summary. */
  bool is_summed;
} trace_span;

void trace_name_track(uint64_t track, const char *node, const blob *model);

/* As each ends. */
void trace_call(const call *ended);
void trace_command(const trace_span *completed);

/* A decision about a kernel, at this moment. */
void trace_note(const char *kernel, const char *decision);

void trace_finish(void);

#endif
