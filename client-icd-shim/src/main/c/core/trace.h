/* CLPOOL_TRACE: a timeline in Chrome's trace format, and at exit a summary by call. */
#ifndef CLPOOL_CORE_TRACE_H
#define CLPOOL_CORE_TRACE_H

#include "core/command.h"
#include "session/lock.h"

void trace_start(void);
bool trace_is_on(void);

/* As each ends. */
void trace_call(const call *ended);
void trace_command(const command *completed);

/* A decision about a kernel, at this moment. */
void trace_note(const char *kernel, const char *decision);

void trace_finish(void);

#endif
