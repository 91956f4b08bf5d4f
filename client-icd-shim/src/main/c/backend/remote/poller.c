#include "backend/remote/poller.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "backend/backend.h"
#include "util/os.h"

#define FLUSH_DELAY_NS (1 * NS_PER_MS)

poller_state poller = {.changed = PTHREAD_COND_INITIALIZER};

static bool watch(descriptor *set, int operation, descriptor *member, uint32_t events, void *tag) {
  return descriptor_watch(set, operation, member, (struct epoll_event){events, {.ptr = tag}});
}

bool poller_start(void *(*run_background)(void *)) {
  if (poller.started) return true;
  descriptor_keep(&poller.sockets, descriptor_lift(epoll_create1(EPOLL_CLOEXEC)));
  descriptor_keep(&poller.background, descriptor_lift(epoll_create1(EPOLL_CLOEXEC)));
  descriptor_keep(&poller.wake, descriptor_lift(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)));
  descriptor_keep(&poller.timer,
                  descriptor_lift(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)));
  poller.background_reads = true;
  poller.started =
      watch(&poller.sockets, EPOLL_CTL_ADD, &poller.wake, EPOLLIN, NULL) &&
      watch(&poller.background, EPOLL_CTL_ADD, &poller.sockets, EPOLLIN, NULL) &&
      watch(&poller.background, EPOLL_CTL_ADD, &poller.timer, EPOLLIN, &poller.timer) &&
      os_start_thread("clpool-progress", run_background, NULL);
  descriptor *all[] = {&poller.sockets, &poller.wake, &poller.background, &poller.timer};
  for (size_t i = 0; !poller.started && i < sizeof all / sizeof(descriptor *); i++) {
    descriptor_close(all[i]);
  }
  return poller.started;
}

bool poller_watch(int operation, descriptor *socket, uint32_t events, void *tag) {
  return watch(&poller.sockets, operation, socket, events, tag);
}

void poller_let_background_read(bool reads) {
  if (!poller.started || poller.background_reads == reads) return;
  poller.background_reads = reads;
  watch(&poller.background, EPOLL_CTL_MOD, &poller.sockets, reads ? EPOLLIN : 0, NULL);
}

/* Never cancelled: a loop of blocking calls then pays for one timer a millisecond, not one each. */
void poller_set_timer(void) {
  if (!poller.started || poller.timer_is_set) return;
  poller.timer_is_set = true;
  timerfd_settime(descriptor_number(&poller.timer), 0,
                  &(struct itimerspec){.it_value.tv_nsec = FLUSH_DELAY_NS}, NULL);
}

void poller_wake_followers(void) {
  if (poller.followers > 0) pthread_cond_broadcast(&poller.changed);
}

void backend_notify(void) {
  poller_wake_followers();
  if (poller.leader_is_polling) {
    poller.leader_is_polling = false;
    eventfd_write(descriptor_number(&poller.wake), 1);
  }
}
