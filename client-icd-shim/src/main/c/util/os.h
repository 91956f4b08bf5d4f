/* What a guest in someone's process needs from the system, without signals or surprises. */
#ifndef CLPOOL_UTIL_OS_H
#define CLPOOL_UTIL_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* CLOCK_MONOTONIC: the timeline of deadlines and of profiling. */
int64_t os_now_ns(void);

/* Starts a detached thread with every signal blocked. The name has at most 15 characters. */
bool os_start_thread(const char *name, void *(*run)(void *), void *argument);

/* Writes all the bytes to a descriptor of the program's, or gives up. Raises no SIGPIPE. */
void os_write_quietly(int fd, const void *bytes, size_t size);

#endif
