#include "launcher/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launcher/fail.h"

// Allowed with any arguments but those of deny_arguments. Landlock or the view judges paths.
static const char ALLOWED[] =
    // Memory.
    "brk mmap munmap mremap mprotect madvise mincore msync mlock mlock2 munlock mlockall "
    "munlockall memfd_create membarrier mbind get_mempolicy set_mempolicy pkey_alloc pkey_free "
    "pkey_mprotect "
    // Descriptors.
    "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek close "
    "close_range dup dup2 dup3 fcntl ioctl flock fsync fdatasync ftruncate fallocate fadvise64 "
    "readahead sendfile splice vmsplice copy_file_range pipe pipe2 "
    // Files.
    "open openat creat access faccessat faccessat2 stat lstat fstat newfstatat statx statfs "
    "fstatfs getdents getdents64 readlink readlinkat getcwd chdir fchdir mkdir mkdirat rmdir "
    "unlink unlinkat rename renameat renameat2 link linkat symlink symlinkat umask "
    // Waiting and time.
    "futex futex_waitv poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait "
    "epoll_pwait epoll_pwait2 eventfd eventfd2 timerfd_create timerfd_settime timerfd_gettime "
    "timer_create timer_settime timer_gettime timer_getoverrun timer_delete getitimer setitimer "
    "alarm pause nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times "
    "restart_syscall "
    // Sockets that the supervisor hands over.
    "sendto sendmsg recvfrom recvmsg shutdown getsockname getpeername getsockopt setsockopt "
    // Threads, and the linkers that drivers run.
    "clone fork vfork execve exit exit_group wait4 waitid set_tid_address set_robust_list rseq "
    "arch_prctl prctl rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigpending "
    "rt_sigtimedwait sigaltstack sched_yield sched_getaffinity sched_setaffinity sched_getparam "
    "sched_getscheduler sched_getattr sched_get_priority_min sched_get_priority_max getpriority "
    // Facts about the process and the machine.
    "getpid getppid gettid getpgrp getpgid getsid getuid geteuid getresuid getgid getegid "
    "getresgid getgroups capget getrlimit setrlimit getrusage getcpu getrandom sysinfo uname";

// Landlock does not judge these, so a worker could change files that it cannot open. Linkers and
// caches call them and need no effect, so they report success and do nothing.
static const char IGNORED[] = "chmod fchmod fchmodat utime utimes utimensat futimesat";

// Harmless where their first argument, a process, is 0: the caller.
static const char ALLOWED_ON_SELF[] = "prlimit64 sched_setscheduler sched_setparam move_pages";

// Harmless where their first argument is the worker's own process id.
static const char SIGNALS[] = "kill tgkill rt_sigqueueinfo rt_tgsigqueueinfo";

#define NAMESPACES                                                                    \
  CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC, CLONE_NEWUTS, \
      CLONE_NEWCGROUP

// The kernel ignores the upper half of an int argument, so the filter must too.
static struct scmp_arg_cmp is(unsigned argument, uint32_t value) {
  return (struct scmp_arg_cmp){argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value};
}

static struct scmp_arg_cmp has(unsigned argument, uint32_t mask, uint32_t value) {
  return (struct scmp_arg_cmp){argument, SCMP_CMP_MASKED_EQ, mask, value};
}

static bool is_extra(const struct plan *plan, const char *name) {
  for (size_t i = 0; i < plan->call_count; i++) {
    if (strcmp(plan->calls[i], name) == 0) return true;
  }
  return false;
}

// Skips a call that this architecture lacks, such as `open` on ARM.
static void add(scmp_filter_ctx filter, uint32_t action, const char *name, unsigned count,
                const struct scmp_arg_cmp *conditions) {
  int call = seccomp_syscall_resolve_name(name);
  if (call < 0) return;
  int result = seccomp_rule_add_array(filter, action, call, count, conditions);
  if (result != 0) FAIL("cannot make a seccomp rule for %s: %s", name, strerror(-result));
}

// Adds a rule for each of the space-separated names, unless the plan allows that call outright.
static void add_all(scmp_filter_ctx filter, const struct plan *plan, uint32_t action,
                    const char *names, const struct scmp_arg_cmp *condition) {
  while (*names != '\0') {
    char name[32] = "";
    size_t length = strcspn(names, " ");
    memcpy(name, names, length < sizeof name ? length : sizeof name - 1);
    if (!is_extra(plan, name)) add(filter, action, name, condition != NULL, condition);
    names += length + (names[length] == ' ');
  }
}

static scmp_filter_ctx begin(uint32_t default_action) {
  scmp_filter_ctx filter = seccomp_init(default_action);
  if (filter == NULL) FAIL("cannot make a seccomp filter");
  // Both only make calls faster, and older libraries lack them: a binary search in place of a
  // list, and no forced mitigation of speculation, which slows kernels on a CPU device.
  (void)seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);
  (void)seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
  return filter;
}

static void load(scmp_filter_ctx filter) {
  int result = seccomp_load(filter);
  if (result != 0) FAIL("cannot load a seccomp filter: %s", strerror(-result));
  seccomp_release(filter);
}

static void deny(scmp_filter_ctx filter, const char *name, struct scmp_arg_cmp condition) {
  add(filter, SCMP_ACT_ERRNO(EPERM), name, 1, &condition);
}

// The ways out that lie in the arguments of allowed calls.
static void deny_arguments(const struct plan *plan) {
  scmp_filter_ctx filter = begin(SCMP_ACT_ALLOW);
  static const uint32_t namespaces[] = {NAMESPACES};
  for (size_t i = 0; i < sizeof namespaces / sizeof *namespaces; i++) {
    deny(filter, "clone", has(0, namespaces[i], namespaces[i]));
  }
  // Outliving the keeper.
  deny(filter, "prctl", is(0, PR_SET_PDEATHSIG));
  // Binding another process to a core. A filter cannot tell the worker's own threads from others,
  // and drivers fail where they cannot pin theirs, so only the caller is bound and all succeeds.
  add_all(filter, plan, SCMP_ACT_ERRNO(0), "sched_setaffinity", &SCMP_A0(SCMP_CMP_NE, 0));
  // Having the kernel signal another process, and typing into a terminal.
  deny(filter, "fcntl", is(1, F_SETOWN));
  deny(filter, "fcntl", is(1, F_SETOWN_EX));
  deny(filter, "ioctl", is(1, FIOSETOWN));
  deny(filter, "ioctl", is(1, SIOCSPGRP));
  deny(filter, "ioctl", is(1, TIOCSTI));
  // Connecting a socket that was handed over, once it has closed, to another address.
  deny(filter, "sendto", has(3, MSG_FASTOPEN, MSG_FASTOPEN));
  deny(filter, "sendmsg", has(2, MSG_FASTOPEN, MSG_FASTOPEN));
  // Emptying a file that may only be read, which Landlock misses before its version 3.
  deny(filter, "open", has(1, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC));
  deny(filter, "openat", has(2, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC));
  deny(filter, "open", has(1, O_ACCMODE, O_ACCMODE));
  deny(filter, "openat", has(2, O_ACCMODE, O_ACCMODE));
  load(filter);
}

// A datagram socket can send to any address without connecting, so there are none.
static void allow_unix_sockets(scmp_filter_ctx filter, const char *name) {
  static const uint32_t types[] = {SOCK_STREAM, SOCK_SEQPACKET};
  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    uint32_t flags = SOCK_CLOEXEC | SOCK_NONBLOCK;
    struct scmp_arg_cmp conditions[] = {is(0, AF_UNIX), has(1, ~flags, types[i])};
    add(filter, SCMP_ACT_ALLOW, name, 2, conditions);
  }
}

// All else is ENOSYS, which makes libraries fall back from newer calls, such as clone3.
static void allow_listed(const struct plan *plan) {
  scmp_filter_ctx filter = begin(SCMP_ACT_ERRNO(ENOSYS));
  struct scmp_arg_cmp caller = is(0, 0);
  struct scmp_arg_cmp worker = is(0, (uint32_t)getpid());
  add_all(filter, plan, SCMP_ACT_ALLOW, ALLOWED, NULL);
  add_all(filter, plan, SCMP_ACT_ERRNO(0), IGNORED, NULL);
  add_all(filter, plan, SCMP_ACT_ALLOW, ALLOWED_ON_SELF, &caller);
  add_all(filter, plan, SCMP_ACT_ALLOW, SIGNALS, &worker);
  // Java and Netty probe for IPv6, and take this answer calmly.
  add_all(filter, plan, SCMP_ACT_ERRNO(EAFNOSUPPORT), "socket", NULL);
  // Drivers look for their vendor's daemons, and are made for hosts on which none runs.
  add_all(filter, plan, SCMP_ACT_ERRNO(ENOENT), "connect", NULL);
  allow_unix_sockets(filter, "socketpair");
  for (size_t i = 0; i < plan->call_count; i++) {
    if (strcmp(plan->calls[i], "socket") == 0) {
      allow_unix_sockets(filter, "socket");
    } else {
      add(filter, SCMP_ACT_ALLOW, plan->calls[i], 0, NULL);
    }
  }
  load(filter);
}

bool filter_is_available(void) {
  // A kernel that takes filters gets as far as reading this one.
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL, 0, 0) != 0 && errno == EFAULT;
}

void filter_check(const struct plan *plan) {
  for (size_t i = 0; i < plan->call_count; i++) {
    if (seccomp_syscall_resolve_name(plan->calls[i]) == __NR_SCMP_ERROR) {
      FAIL("a sandbox profile names the unknown system call '%s'", plan->calls[i]);
    }
  }
}

void filter_enforce(const struct plan *plan) {
  if (!filter_is_available()) return;
  // In this order, as the list does not allow loading another filter.
  deny_arguments(plan);
  allow_listed(plan);
}
