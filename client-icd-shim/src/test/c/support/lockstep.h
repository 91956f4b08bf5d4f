/* Threads of which one runs at a time, so that a seed decides how they interleave. Callers hold the
 * shim's lock. */
#ifndef CLPOOL_TEST_LOCKSTEP_H
#define CLPOOL_TEST_LOCKSTEP_H

#include <stdbool.h>
#include <stddef.h>

/* The new thread waits for its first turn. When it ends, the main thread goes on. */
bool lockstep_spawn(void (*run)(void *), void *argument);

/* The main thread counts too. */
size_t lockstep_count(void);

/* Lets one of them run, and returns at the caller's next turn. */
void lockstep_pass_to(size_t index);

#endif
