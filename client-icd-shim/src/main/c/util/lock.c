#include "util/lock.h"

#include "util/os.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static call *holder;
static call background = {.name = "background"};

void lock_acquire(call *current) {
  pthread_mutex_lock(&mutex);
  holder = current;
}

bool lock_acquire_soon(void) {
  for (int tries = 0; tries < 100; tries++) {
    if (pthread_mutex_trylock(&mutex) == 0) {
      holder = NULL;
      return true;
    }
    os_sleep_ns(NS_PER_MS);
  }
  return false;
}

call *lock_release(void) {
  call *current = holder;
  pthread_mutex_unlock(&mutex);
  return current;
}

call *lock_call(void) { return holder ? holder : &background; }

void lock_wait(pthread_cond_t *condition) {
  call *current = holder;
  pthread_cond_wait(condition, &mutex);
  holder = current;
}

void lock_wait_until(pthread_cond_t *condition, int64_t deadline_ns) {
  /* The condition's own clock may be set, which only moves a wake-up that is checked anyway. */
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  int64_t left_ns = deadline_ns - os_now_ns();
  int64_t end_ns = until.tv_nsec + (left_ns < NS_PER_S ? left_ns : NS_PER_S);
  until.tv_sec += end_ns / NS_PER_S;
  until.tv_nsec = end_ns % NS_PER_S;
  call *current = holder;
  pthread_cond_timedwait(condition, &mutex, &until);
  holder = current;
}
