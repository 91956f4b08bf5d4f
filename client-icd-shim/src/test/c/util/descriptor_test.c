#include "util/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/expect.h"
#include "util/os.h"

static descriptor kept;

/* Keeps a pipe's reading end, and returns the other. */
static int keep_pipe(void) {
  int ends[2];
  EXPECT(pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0);
  EXPECT(descriptor_keep(&kept, descriptor_lift(ends[0])));
  return ends[1];
}

static void refuse_call(unsigned call) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) == 0);
}

static void comes_back_and_stays_in_its_set(void) {
  static descriptor set;
  int writer = keep_pipe();
  struct epoll_event event = {EPOLLIN, {.u32 = 1}};
  EXPECT(descriptor_keep(&set, descriptor_lift(epoll_create1(EPOLL_CLOEXEC))));
  EXPECT(descriptor_watch(&set, EPOLL_CTL_ADD, &kept, event));
  int covered = dup2(writer, descriptor_number(&kept));
  close(descriptor_number(&set));

  EXPECT(write(writer, "x", 1) == 1 && descriptor_number(&kept) != covered);
  event.data.u32 = 2;
  EXPECT(descriptor_watch(&set, EPOLL_CTL_MOD, &kept, event));
  struct epoll_event seen[2];
  EXPECT(epoll_wait(descriptor_number(&set), seen, 2, 0) == 1 && seen[0].data.u32 == 2);
  char byte = 0;
  EXPECT(read(descriptor_number(&kept), &byte, 1) == 1 && byte == 'x');

  /* No copy of the reading end is left, and the program's file is still open. */
  descriptor_close(&kept);
  EXPECT(os_wait_for(covered, 0, 0) && fcntl(covered, F_GETFD) >= 0);
}

static void comes_back_on_a_kernel_without_close_range(void) {
  refuse_call(SYS_close_range);
  comes_back_and_stays_in_its_set();
}

static void without_a_vault_it_is_gone_and_its_number_left_alone(void) {
  refuse_call(SYS_close_range);
  refuse_call(SYS_unshare);
  int writer = keep_pipe();
  int covered = dup2(writer, descriptor_number(&kept));
  EXPECT(covered >= 0 && descriptor_number(&kept) == -1);
  descriptor_close(&kept);
  EXPECT(fcntl(covered, F_GETFD) >= 0);
}

static void a_forked_child_has_no_copy(void) {
  keep_pipe();
  int number = descriptor_number(&kept);
  descriptor_before_fork();
  pid_t child = fork();
  if (child == 0) {
    descriptor_after_fork_in_child(NULL);
    _exit(fcntl(number, F_GETFD) >= 0 || descriptor_number(&kept) >= 0);
  }
  descriptor_after_fork_in_parent();
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0 && descriptor_number(&kept) == number);
}

int main(void) {
  RUN_ISOLATED(comes_back_and_stays_in_its_set);
  RUN_ISOLATED(comes_back_on_a_kernel_without_close_range);
  RUN_ISOLATED(without_a_vault_it_is_gone_and_its_number_left_alone);
  RUN_ISOLATED(a_forked_child_has_no_copy);
}
