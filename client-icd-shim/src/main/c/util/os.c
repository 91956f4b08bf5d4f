#include "util/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

/* musl's default is 128 KiB, which is too little for a program's callbacks. */
enum { MIN_STACK_SIZE = 2 << 20 };

int64_t os_now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static struct timespec to_timespec(int64_t ns) {
  if (ns < 0) ns = 0;
  return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

typedef struct {
  char name[16];
  void *(*run)(void *);
  void *argument;
} thread_start;

/* A thread names itself: from outside, that needs /proc, and the thread may have ended. */
static void *run_named(void *argument) {
  thread_start start = *(thread_start *)argument;
  free(argument);
  pthread_setname_np(pthread_self(), start.name);
  return start.run(start.argument);
}

static bool start_thread(const char *name, void *(*run)(void *), void *argument, sigset_t blocked) {
  thread_start *start = malloc(sizeof *start);
  if (!start) return false;
  *start = (thread_start){.run = run, .argument = argument};
  (void)snprintf(start->name, sizeof start->name, "%s", name);

  /* A fault whose signal is blocked kills the process, whatever its handler. */
  static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++) sigdelset(&blocked, FAULTS[i]);
  sigset_t previous;
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  pthread_attr_t attributes;
  size_t stack_size = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &stack_size);
  if (stack_size < MIN_STACK_SIZE) pthread_attr_setstacksize(&attributes, MIN_STACK_SIZE);
  pthread_t thread;
  bool started = pthread_create(&thread, &attributes, run_named, start) == 0;
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  if (started) {
    pthread_detach(thread);
  } else {
    free(start);
  }
  return started;
}

bool os_start_thread(const char *name, void *(*run)(void *), void *argument) {
  sigset_t all;
  sigfillset(&all);
  return start_thread(name, run, argument, all);
}

bool os_start_program_thread(const char *name, void *(*run)(void *), void *argument) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  return start_thread(name, run, argument, blocked);
}

/* Returns the error that stopped it, or 0. */
static int write_all(int fd, const char *bytes, size_t size) {
  while (size > 0) {
    ssize_t written = write(fd, bytes, size);
    if (written > 0) {
      bytes += written;
      size -= (size_t)written;
    } else if (written == 0) {
      return EIO;
    } else if (errno == EAGAIN) {
      if (!os_wait_for(fd, POLLOUT, os_now_ns() + 10 * NS_PER_S)) return EAGAIN;
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

void os_hold_sigpipe(sigpipe_hold *hold) {
  sigset_t pending;
  sigemptyset(&hold->pipe_signal);
  sigaddset(&hold->pipe_signal, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &hold->pipe_signal, &hold->previous);
  sigpending(&pending);
  hold->was_pending = sigismember(&pending, SIGPIPE) == 1;
}

void os_release_sigpipe(const sigpipe_hold *hold, int error) {
  /* A signal that was pending before is the program's, and stays. */
  if (error == EPIPE && !hold->was_pending) {
    const struct timespec at_once = {0};
    while (sigtimedwait(&hold->pipe_signal, NULL, &at_once) < 0 && errno == EINTR) {
    }
  }
  pthread_sigmask(SIG_SETMASK, &hold->previous, NULL);
}

int os_write_quietly(int fd, const void *bytes, size_t size) {
  sigpipe_hold hold;
  os_hold_sigpipe(&hold);
  int error = write_all(fd, bytes, size);
  os_release_sigpipe(&hold, error);
  return error;
}

int os_lift_descriptor(int fd) {
  if (fd < 0 || fd > STDERR_FILENO) return fd;
  int lifted = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  int saved_errno = errno;
  close(fd);
  errno = saved_errno;
  return lifted;
}

bool os_wait_for(int fd, short events, int64_t deadline_ns) {
  struct pollfd watched = {.fd = fd, .events = events};
  for (;;) {
    struct timespec left = to_timespec(deadline_ns - os_now_ns());
    int ready = ppoll(&watched, 1, &left, NULL);
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

void os_sleep_ns(int64_t duration_ns) {
  struct timespec until = to_timespec(os_now_ns() + duration_ns);
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
  }
}

void os_condition_init(pthread_cond_t *condition) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(condition, &attributes);
  pthread_condattr_destroy(&attributes);
}

bool os_condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns) {
  struct timespec until = to_timespec(deadline_ns);
  return pthread_cond_timedwait(condition, mutex, &until) == 0;
}

bool os_random(void *bytes, size_t size) {
  return TEMP_FAILURE_RETRY(getrandom(bytes, size, 0)) == (ssize_t)size;
}

/* Reads to the end without asking for a size, which pipes and /proc do not have. */
static char *read_all(int fd, size_t limit, size_t *size) {
  char *bytes = NULL;
  size_t capacity = 0;
  for (*size = 0; *size <= limit;) {
    if (*size == capacity) {
      capacity = capacity ? 2 * capacity : 4096;
      char *grown = realloc(bytes, capacity);
      if (!grown) break;
      bytes = grown;
    }
    ssize_t got = read(fd, bytes + *size, capacity - *size);
    if (got == 0) {
      bytes[*size] = '\0';
      return bytes;
    }
    if (got < 0 && errno != EINTR) break;
    if (got > 0) *size += (size_t)got;
  }
  int error = *size > limit ? EFBIG : errno;
  free(bytes);
  errno = error;
  return NULL;
}

char *os_read_file(const char *path, size_t limit, size_t *size) {
  int fd = os_lift_descriptor((int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)));
  if (fd < 0) return NULL;
  char *bytes = read_all(fd, limit, size);
  int saved_errno = errno;
  close(fd);
  errno = saved_errno;
  return bytes;
}

/* The number after a label in a file, or `otherwise`. */
static size_t number_in(const char *path, const char *label, size_t otherwise) {
  size_t size = 0;
  char *text = os_read_file(path, 1 << 16, &size);
  char *found = text ? strstr(text, label) : NULL;
  char *end = NULL;
  size_t number = found ? strtoull(found + strlen(label), &end, 10) : 0;
  if (!found || end == found + strlen(label)) number = otherwise;
  free(text);
  return number;
}

size_t os_free_memory(void) {
  size_t on_host = number_in("/proc/meminfo", "MemAvailable:", SIZE_MAX / 2048) +
                   number_in("/proc/meminfo", "SwapFree:", 0);
  /* In a container, these are its own. */
  size_t limit = number_in("/sys/fs/cgroup/memory.max", "", SIZE_MAX);
  size_t used = number_in("/sys/fs/cgroup/memory.stat", "anon ", 0);
  size_t in_group = limit > used ? limit - used : 0;
  return on_host * 1024 < in_group ? on_host * 1024 : in_group;
}
