#include "support/lockstep.h"

#include <semaphore.h>
#include <stdlib.h>

#include "support/expect.h"
#include "util/lock.h"

enum { MOST_THREADS = 16 };

typedef struct {
  sem_t turn;
  void (*run)(void *);
  void *argument;
} lockstep_thread;

static lockstep_thread main_thread;
static lockstep_thread *threads[MOST_THREADS] = {&main_thread};
static size_t thread_count = 1;
static size_t running;

static void *run_thread(void *argument) {
  lockstep_thread *self = argument;
  while (sem_wait(&self->turn) != 0) continue;
  lock_acquire(NULL);
  self->run(self->argument);
  threads[running] = threads[--thread_count];
  running = 0;
  free(self);
  lock_release();
  sem_post(&main_thread.turn);
  return NULL;
}

bool lockstep_spawn(void (*run)(void *), void *argument) {
  EXPECT(thread_count < MOST_THREADS);
  if (thread_count == 1) sem_init(&main_thread.turn, 0, 0);
  lockstep_thread *added = threads[thread_count++] = malloc(sizeof *added);
  *added = (lockstep_thread){.run = run, .argument = argument};
  sem_init(&added->turn, 0, 0);
  pthread_t thread;
  return pthread_create(&thread, NULL, run_thread, added) == 0 && pthread_detach(thread) == 0;
}

size_t lockstep_count(void) { return thread_count; }

void lockstep_pass_to(size_t index) {
  lockstep_thread *own = threads[running];
  running = index;
  if (threads[running] == own) return;
  call *current = lock_release();
  sem_post(&threads[running]->turn);
  while (sem_wait(&own->turn) != 0) continue;
  lock_acquire(current);
}
