#include "util/vault.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "util/os.h"

/* Older headers lack these. The call has this number on every architecture. */
enum { CLOSE_RANGE_CALL = 436, CLOSE_RANGE_IN_OWN_TABLE = 1 << 1 };

static struct {
  enum { VAULT_UNTRIED, VAULT_OPEN, VAULT_IMPOSSIBLE } state;
  sem_t asked;
  sem_t done;
  void (*task)(void *);
  void *argument;
} vault;

/* A descriptor on its way from one table to the other. As no socket is sure to be in both, it goes
 * to one with an abstract name. Others may send there too, but do not know the cookie. */
typedef struct {
  int sent;
  int receiver;
  struct sockaddr_un name;
  socklen_t name_size;
  uint64_t cookie;
  int received;
} passage;

static void await(sem_t *signal) {
  while (sem_wait(signal) != 0 && errno == EINTR) {
  }
}

/* It keeps none of the program's files, or their other ends would never see them closed. */
static bool get_empty_table(void) {
  if (syscall(CLOSE_RANGE_CALL, 0U, ~0U, CLOSE_RANGE_IN_OWN_TABLE) == 0) return true;
  if (unshare(CLONE_FILES) != 0) return false;
  for (long fd = sysconf(_SC_OPEN_MAX); fd-- > 0;) close((int)fd);
  return true;
}

static void *serve(void *unused) {
  (void)unused;
  bool is_open = get_empty_table();
  vault.state = is_open ? VAULT_OPEN : VAULT_IMPOSSIBLE;
  sem_post(&vault.done);
  if (!is_open) return NULL;
  for (;;) {
    await(&vault.asked);
    vault.task(vault.argument);
    sem_post(&vault.done);
  }
}

static bool start(void) {
  if (vault.state == VAULT_UNTRIED) {
    sem_init(&vault.asked, 0, 0);
    sem_init(&vault.done, 0, 0);
    if (os_start_thread("clpool-vault", serve, NULL)) await(&vault.done);
  }
  return vault.state == VAULT_OPEN;
}

void vault_run(void (*task)(void *), void *argument) {
  vault.task = task;
  vault.argument = argument;
  sem_post(&vault.asked);
  await(&vault.done);
}

static int new_socket(void) {
  return os_lift_descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

static void open_receiver(void *argument) {
  passage *self = argument;
  struct sockaddr *name = (struct sockaddr *)&self->name;
  name->sa_family = AF_UNIX;
  self->name_size = sizeof self->name;
  self->receiver = new_socket();
  /* The kernel picks the name. */
  if (!os_random(&self->cookie, sizeof self->cookie) ||
      bind(self->receiver, name, sizeof name->sa_family) != 0 ||
      getsockname(self->receiver, name, &self->name_size) != 0) {
    self->name_size = 0;
  }
}

static void send_descriptor(void *argument) {
  passage *self = argument;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
  struct msghdr message = {.msg_name = &self->name,
                           .msg_namelen = self->name_size,
                           .msg_iov = &(struct iovec){&self->cookie, sizeof self->cookie},
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof control};
  struct cmsghdr *rights = (struct cmsghdr *)control;
  *rights = (struct cmsghdr){
      .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(CMSG_DATA(rights), &self->sent, sizeof(int));
  int sender = self->name_size > 0 ? new_socket() : -1;
  if (sender < 0) return;
  (void)sendmsg(sender, &message, MSG_NOSIGNAL);
  close(sender);
}

static void receive_descriptor(void *argument) {
  passage *self = argument;
  uint64_t cookie = 0;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
  struct msghdr message = {.msg_iov = &(struct iovec){&cookie, sizeof cookie},
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof control};
  self->received = -1;
  /* A plain receive drops a stranger's descriptors. */
  ssize_t got = 0;
  while ((got = recv(self->receiver, &cookie, sizeof cookie, MSG_PEEK | MSG_DONTWAIT)) >= 0 &&
         cookie != self->cookie) {
    (void)recv(self->receiver, &cookie, sizeof cookie, MSG_DONTWAIT);
  }
  if (got > 0 && recvmsg(self->receiver, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) > 0 &&
      CMSG_FIRSTHDR(&message)) {
    memcpy(&self->received, CMSG_DATA((struct cmsghdr *)control), sizeof(int));
  }
  if (self->receiver >= 0) close(self->receiver);
}

static void receive_deposit(void *argument) {
  passage *self = argument;
  receive_descriptor(self);
  if (self->received < 0 || self->received == self->sent) return;
  int renumbered = fcntl(self->received, F_DUPFD_CLOEXEC, self->sent);
  if (renumbered < 0) return;
  close(self->received);
  self->received = renumbered;
}

int vault_deposit(int fd) {
  if (!start()) return -1;
  passage inward = {.sent = fd};
  vault_run(open_receiver, &inward);
  send_descriptor(&inward);
  vault_run(receive_deposit, &inward);
  return inward.received;
}

int vault_withdraw(int spare) {
  passage outward = {.sent = spare};
  open_receiver(&outward);
  vault_run(send_descriptor, &outward);
  receive_descriptor(&outward);
  return outward.received;
}

static void close_spare(void *spare) { close(*(int *)spare); }

void vault_close(int spare) { vault_run(close_spare, &spare); }

void vault_forget_after_fork(void) { vault.state = VAULT_UNTRIED; }
