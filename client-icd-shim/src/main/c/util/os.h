/* What a guest in someone's process needs from the system, without signals or surprises. */
#ifndef CLPOOL_UTIL_OS_H
#define CLPOOL_UTIL_OS_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* CLOCK_MONOTONIC: the timeline of deadlines and of profiling. */
int64_t os_now_ns(void);

/* Starts a detached thread that takes no signal but those of its own faults, which the program's
 * handlers may mend. The name has at most 15 characters. */
bool os_start_thread(const char *name, void *(*run)(void *), void *argument);

/* The same for a thread that runs the program's code. It also takes what its creator takes. */
bool os_start_program_thread(const char *name, void *(*run)(void *), void *argument);

typedef struct {
  sigset_t pipe_signal;
  sigset_t previous;
  bool was_pending;
} sigpipe_hold;

/* The program gets no SIGPIPE for what this thread writes in between. `error` is how that ended. */
void os_hold_sigpipe(sigpipe_hold *hold);
void os_release_sigpipe(const sigpipe_hold *hold, int error);

/* Writes all the bytes to a descriptor of the program's, or gives errno. Raises no SIGPIPE. */
int os_write_quietly(int fd, const void *bytes, size_t size);

/* Moves a new close-on-exec descriptor above 2, where a program that has closed a standard stream
 * cannot write into it. Gives -1 for -1, and closes the descriptor if it fails. */
int os_lift_descriptor(int fd);

/* Waits for poll events, through signals. False at the deadline. */
bool os_wait_for(int fd, short events, int64_t deadline_ns);

void os_sleep_ns(int64_t duration_ns);

/* A condition whose timed waits take deadlines on os_now_ns. The wait is false at the deadline. */
void os_condition_init(pthread_cond_t *condition);
bool os_condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns);

/* What this process could still take, within its host's and its control group's memory. */
size_t os_free_memory(void);

/* Of 256 bytes at most, which the kernel gives at once. */
bool os_random(void *bytes, size_t size);

/* A whole file and a NUL after it, for the caller to free. NULL sets errno: EFBIG past the limit.
 */
char *os_read_file(const char *path, size_t limit, size_t *size);

#endif
