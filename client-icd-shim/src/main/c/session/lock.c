#include "session/lock.h"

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
