#include "util/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/vault.h"

enum {
  /* The mark is the signal that the file would send under O_ASYNC, which we never set. The C
   * library keeps this one from programs. Inodes would not do: epoll sets and timers share one. */
  MARK = 33,
  /* A larger table would slow every fork down. */
  LARGEST_TABLE = 2048,
  /* A program that is still closing descriptors may close those that a withdrawal uses. */
  WITHDRAWAL_TRIES = 4,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static list all = LIST_OF(all);

static bool is_ours(int fd) {
  int mark = fcntl(fd, F_GETSIG);
  return mark == MARK || (mark < 0 && errno != EBADF);
}

static descriptor *claimant_of(int number) {
  LIST_EACH(node, &all) {
    descriptor *each = LIST_ITEM(node, descriptor, in_all);
    if (each->number == number) return each;
  }
  return NULL;
}

static int lowest_high_number(void) {
  struct rlimit limit = {0};
  getrlimit(RLIMIT_NOFILE, &limit);
  return (int)(limit.rlim_cur < LARGEST_TABLE ? limit.rlim_cur : LARGEST_TABLE) / 4 * 3;
}

static int move_up(int fd, int lowest) {
  if (fd < 0) return -1;
  /* One that the program has closed may not have noticed yet, and the marks are all alike. */
  while (lowest <= STDERR_FILENO || claimant_of(lowest)) lowest++;
  int moved = fcntl(fd, F_DUPFD_CLOEXEC, lowest);
  if (moved < 0 && errno == EBADF) return -1;
  if (moved < 0) moved = fd > STDERR_FILENO ? fd : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  int saved_errno = errno;
  if (moved != fd) close(fd);
  if (moved >= 0) {
    descriptor *ousted = claimant_of(moved);
    if (ousted) ousted->number = -1;
    fcntl(moved, F_SETSIG, MARK);
  }
  errno = saved_errno;
  return moved;
}

int descriptor_lift(int fd) {
  pthread_mutex_lock(&mutex);
  int lifted = move_up(fd, lowest_high_number());
  pthread_mutex_unlock(&mutex);
  return lifted;
}

void descriptor_discard(int fd) {
  if (is_ours(fd)) close(fd);
}

void descriptor_make_room(void) {
  descriptor_discard(descriptor_lift(epoll_create1(EPOLL_CLOEXEC)));
}

bool descriptor_keep(descriptor *self, int fd) {
  if (fd < 0) return false;
  pthread_mutex_lock(&mutex);
  fcntl(fd, F_SETSIG, MARK);
  self->is_open = true;
  self->number = fd;
  self->spare = vault_deposit(fd);
  list_append(&all, &self->in_all);
  pthread_mutex_unlock(&mutex);
  return true;
}

int descriptor_number(descriptor *self) {
  if (!self->is_open) return -1;
  int number = self->number;
  if (is_ours(number)) return number;
  pthread_mutex_lock(&mutex);
  if (!is_ours(self->number)) self->number = -1;
  for (int i = 0; i < WITHDRAWAL_TRIES && self->number < 0 && self->spare >= 0; i++) {
    self->number = move_up(vault_withdraw(self->spare), self->spare);
  }
  number = self->number;
  pthread_mutex_unlock(&mutex);
  return number;
}

bool descriptor_is_only_delayed(descriptor *self) {
  if (errno != EBADF) return errno == EAGAIN;
  bool is_back = descriptor_number(self) >= 0;
  errno = EBADF;
  return is_back;
}

typedef struct {
  int set;
  int operation;
  int member;
  struct epoll_event event;
  bool succeeded;
} watch_change;

static void change_watch(void *argument) {
  watch_change *self = argument;
  self->succeeded = epoll_ctl(self->set, self->operation, self->member, &self->event) == 0;
}

bool descriptor_watch(descriptor *set, int operation, descriptor *member,
                      struct epoll_event event) {
  watch_change change = {descriptor_number(set), operation, descriptor_number(member), event,
                         false};
  if (!set->is_open || !member->is_open) return false;
  bool has_spares = set->spare >= 0 && member->spare >= 0;
  if (!has_spares || change.member == member->spare) change_watch(&change);
  if (change.succeeded || !has_spares) return change.succeeded;
  change.set = set->spare;
  change.member = member->spare;
  pthread_mutex_lock(&mutex);
  vault_run(change_watch, &change);
  pthread_mutex_unlock(&mutex);
  return change.succeeded;
}

static void close_now(descriptor *self) {
  descriptor_discard(self->number);
  if (self->spare >= 0) vault_close(self->spare);
  list_remove(&self->in_all);
  self->is_open = false;
}

void descriptor_close(descriptor *self) {
  if (!self->is_open) return;
  pthread_mutex_lock(&mutex);
  close_now(self);
  pthread_mutex_unlock(&mutex);
}

void descriptor_before_fork(void) { pthread_mutex_lock(&mutex); }

void descriptor_after_fork_in_parent(void) { pthread_mutex_unlock(&mutex); }

void descriptor_after_fork_in_child(const descriptor *kept) {
  vault_forget_after_fork();
  for (list *node = all.next; node != &all;) {
    descriptor *each = LIST_ITEM(node, descriptor, in_all);
    node = node->next;
    each->spare = -1;
    if (each != kept) close_now(each);
  }
  pthread_mutex_unlock(&mutex);
}
