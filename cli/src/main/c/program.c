/* The native half of org.clpool.cli.run.Program. Java's own processes lose bytes of arguments,
 * inherited descriptors, and the difference between a signal from a terminal and one from kill. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wire/natives.h"

#define NATIVE_CLASS org_clpool_cli_run_Program

static const int FORWARDED[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
enum { FORWARDED_COUNT = sizeof FORWARDED / sizeof *FORWARDED, RANGE_CLOSE_ON_EXEC = 1 << 2 };

/* The running program, or zero. */
static atomic_int child;
/* A signal that came before there was one. */
static atomic_int early;
static struct sigaction previous[NSIG];

static void send_to_child(int number) {
  int pid = atomic_load(&child);
  if (pid == 0) {
    atomic_store(&early, number);
    pid = atomic_load(&child);
    if (pid > 0) number = atomic_exchange(&early, 0);
  }
  if (pid > 0) kill(pid, number);
}

static void forward(int number, siginfo_t *info, void *context) {
  int saved = errno;
  if (info->si_code == SI_TKILL && info->si_pid == getpid()) {
    /* The JVM suspends its own threads with SIGUSR2. */
    if (previous[number].sa_flags & SA_SIGINFO)
      previous[number].sa_sigaction(number, info, context);
  } else if (info->si_code != SI_KERNEL || (number != SIGINT && number != SIGQUIT)) {
    /* A terminal's keys have reached the program already, as it is in this process group. */
    send_to_child(number);
  }
  errno = saved;
}

static void keep_only(const jint *kept, jsize count) {
  struct rlimit limit;
  if (syscall(SYS_close_range, 3U, ~0U, RANGE_CLOSE_ON_EXEC) != 0 &&
      getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    for (rlim_t fd = 3; fd < limit.rlim_cur; fd++) fcntl((int)fd, F_SETFD, FD_CLOEXEC);
  }
  for (jsize i = 0; i < count; i++) fcntl(kept[i], F_SETFD, 0);
}

/* In the forked child. Fails as a shell does. */
static _Noreturn void become(char **arguments, char **environment, pid_t parent) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(126);
  for (int i = 0; i < FORWARDED_COUNT; i++) {
    if (previous[FORWARDED[i]].sa_handler != SIG_IGN) (void)signal(FORWARDED[i], SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  execvpe(arguments[0], arguments, environment);
  int cause = errno;
  const char *parts[] = {"clpool: cannot run ", arguments[0], ": ", strerror(cause), "\n"};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
    if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0) break;
  }
  _exit(cause == ENOENT ? 127 : 126);
}

static int start(char **arguments, char **environment, const jint *kept, jsize kept_count) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  /* Before the fork: the program may be signalled through this process from its first moment. */
  struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART};
  for (int i = 0; i < FORWARDED_COUNT; i++) {
    sigaction(FORWARDED[i], NULL, &previous[FORWARDED[i]]);
    if (previous[FORWARDED[i]].sa_handler != SIG_IGN) sigaction(FORWARDED[i], &action, NULL);
  }
  pid_t parent = getpid();
  pid_t pid = fork();
  if (pid == 0) {
    keep_only(kept, kept_count);
    become(arguments, environment, parent);
  }
  int cause = pid < 0 ? errno : 0;
  atomic_store(&child, pid < 0 ? 0 : pid);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  send_to_child(atomic_exchange(&early, 0));
  return cause;
}

NATIVE(jint, spawn, jbyteArray arguments, jbyteArray environment, jintArray descriptors) {
  char **argument_list = split_words(env, arguments);
  char **variables = split_words(env, environment);
  jint *kept = (*env)->GetIntArrayElements(env, descriptors, NULL);
  int cause = ENOMEM;
  if (argument_list != NULL && argument_list[0] != NULL && variables != NULL && kept != NULL) {
    cause = start(argument_list, variables, kept, (*env)->GetArrayLength(env, descriptors));
  }
  if (kept != NULL) (*env)->ReleaseIntArrayElements(env, descriptors, kept, JNI_ABORT);
  free((void *)argument_list);
  free((void *)variables);
  return cause;
}

NATIVE(jint, await) {
  pid_t pid = atomic_load(&child);
  siginfo_t end = {.si_code = CLD_EXITED};
  /* Not reaped until no signal can be sent to its id. */
  while (waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT) != 0) {
    if (errno != EINTR) return 126;
  }
  atomic_store(&child, 0);
  waitpid(pid, NULL, 0);
  return end.si_code == CLD_EXITED ? end.si_status : -end.si_status;
}

NATIVE(void, signal, jint number) { send_to_child(number); }

NATIVE(void, dieOf, jint number) {
  /* The program's core dump is the one that matters. */
  prctl(PR_SET_DUMPABLE, 0);
  (void)signal(number, SIG_DFL);
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  pthread_sigmask(SIG_UNBLOCK, &one, NULL);
  (void)raise(number);
}
