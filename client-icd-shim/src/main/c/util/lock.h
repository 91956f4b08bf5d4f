/* The one lock over all of the shim's state. Every function from the backend up is called with
 * it held. It is never held across a system call that moves bulk data or blocks, nor across a
 * program's callback; functions that let go of it say so. */
#ifndef CLPOOL_UTIL_LOCK_H
#define CLPOOL_UTIL_LOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The OpenCL call that a thread is in, on its stack. */
typedef struct {
  const char *name;
  int64_t start_ns;
  uint64_t round_trips;
  uint64_t bytes;
} call;

/* `current` is NULL on the shim's own threads. Unlocking returns it, for locking again. */
void lock_acquire(call *current);
call *lock_release(void);

/* Gives up after a tenth of a second. */
bool lock_acquire_soon(void);

/* The holder's call. Never NULL: the shim's own threads share one. */
call *lock_call(void);

void lock_wait(pthread_cond_t *condition);
/* The deadline is on os_now_ns. */
void lock_wait_until(pthread_cond_t *condition, int64_t deadline_ns);

#endif
