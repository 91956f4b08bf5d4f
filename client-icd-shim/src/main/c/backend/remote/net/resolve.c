#include "backend/remote/net/resolve.h"

#include <stdio.h>
#include <stdlib.h>

#include "util/os.h"

/* Shared by the caller and a thread that may outlast it. The last to let go frees it. */
typedef struct {
  pthread_mutex_t mutex;
  pthread_cond_t finished;
  int holders;
  address target;
  int error;
  struct addrinfo *found;
} lookup;

static int look_up(const address *target, int flags, struct addrinfo **found) {
  char port[sizeof "65535"];
  (void)snprintf(port, sizeof port, "%u", target->port);
  const struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  return getaddrinfo(target->name, port, &hints, found);
}

static void unlock_and_release(lookup *self) {
  bool last = --self->holders == 0;
  pthread_mutex_unlock(&self->mutex);
  if (!last) return;
  if (self->found) freeaddrinfo(self->found);
  pthread_cond_destroy(&self->finished);
  free(self);
}

static void *run_lookup(void *argument) {
  lookup *self = argument;
  struct addrinfo *found = NULL;
  int error = look_up(&self->target, 0, &found);
  pthread_mutex_lock(&self->mutex);
  self->error = error;
  self->found = error ? NULL : found;
  pthread_cond_signal(&self->finished);
  unlock_and_release(self);
  return NULL;
}

struct addrinfo *resolve_host(const address *target, int64_t deadline_ns, problem *why) {
  struct addrinfo *found = NULL;
  if (look_up(target, AI_NUMERICHOST, &found) == 0) return found;

  lookup *self = malloc(sizeof *self);
  if (!self) {
    problem_out_of_memory(why);
    return NULL;
  }
  *self = (lookup){.mutex = PTHREAD_MUTEX_INITIALIZER, .holders = 2, .target = *target};
  os_condition_init(&self->finished);
  if (!os_start_thread("clpool-lookup", run_lookup, self)) {
    self->holders = 1;
    self->error = EAI_MEMORY;
  }
  pthread_mutex_lock(&self->mutex);
  while (self->holders == 2 && os_condition_wait(&self->finished, &self->mutex, deadline_ns)) {
  }
  found = self->found;
  self->found = NULL;
  if (!found) {
    problem_set(why, "cannot look up the host: %s",
                self->error ? gai_strerror(self->error) : "no answer in time");
  }
  unlock_and_release(self);
  return found;
}
