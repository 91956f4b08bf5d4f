// usage: behaviour [PATTERN...] | --list
// Runs the cases whose "topic.name" matches a pattern (default: all) on the first device of the
// first platform, in a scratch directory. Prints "ok", "FAILED" or "skipped" and the name for each.
// --list prints each case's kind and name, in the order in which they run.
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "behaviour/harness.h"

enum { CASE_SECONDS = 120 };

typedef struct {
  char name[128];
  void (*run)(void);
  CaseKind kind;
} Case;

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;

static Case cases[512];
static size_t case_count;
static char timeout_report[192];
static jmp_buf after_case;

void add_case(const char *file, const char *name, void (*run)(void), CaseKind kind) {
  CHECK(case_count < COUNT(cases));
  Case *added = &cases[case_count++];
  const char *topic = strrchr(file, '/') + 1;
  snprintf(added->name, sizeof added->name, "%.*s.%s", (int)strcspn(topic, "."), topic, name);
  added->run = run;
  added->kind = kind;
}

int run_child(const char *name) {
  char *arguments[] = {"behaviour", "--child", (char *)name, NULL};
  pid_t child;
  int status;
  EQUAL(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ), 0);
  EQUAL(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void time_out(int signal_number) {
  (void)signal_number;
  _exit(write(STDERR_FILENO, timeout_report, strlen(timeout_report)) < 0 ? 2 : 1);
}

static void limit_time(const char *name) {
  snprintf(timeout_report, sizeof timeout_report, "out of time\nFAILED %s\n", name);
  signal(SIGALRM, time_out);
  alarm(CASE_SECONDS);
}

static void leave_case(void) { longjmp(after_case, 1); }

static bool passes(const Case *test) {
  limit_time(test->name);
  if (setjmp(after_case)) {
    on_failure = NULL;
    abandon_owned();
    return false;
  }
  on_failure = leave_case;
  queue = new_queue(0);
  test->run();
  OK(clFinish(queue));
  release_owned();
  on_failure = NULL;
  return true;
}

static void open_device(void) {
  cl_uint count;
  device = all_devices(&count)[0];
  platform = INFO(cl_platform_id, clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
}

// Releases nothing, as many programs do not.
static int child_main(const char *name) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  limit_time(name);
  open_device();
  queue = new_queue(0);
  for (size_t i = 0; i < case_count; i++) {
    if (strcmp(strchr(cases[i].name, '.') + 1, name) == 0) {
      cases[i].run();
      return 0;
    }
  }
  return 1;
}

static bool selected(const Case *test, int count, char **patterns) {
  bool matches = count == 0;
  for (int i = 0; i < count; i++) matches |= fnmatch(patterns[i], test->name, 0) == 0;
  return matches && test->kind != CASE_CHILD;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

static int list_cases(void) {
  const char *kinds[] = {[CASE_ANYWHERE] = "anywhere",
                         [CASE_CPU] = "anywhere",
                         [CASE_POOL] = "pool",
                         [CASE_CRASH] = "crash"};
  for (size_t i = 0; i < case_count; i++) {
    if (cases[i].kind != CASE_CHILD) printf("%s %s\n", kinds[cases[i].kind], cases[i].name);
  }
  return 0;
}

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[1], "--child") == 0) return child_main(argv[2]);
  if (argc == 2 && strcmp(argv[1], "--list") == 0) return list_cases();
  const char *parent = getenv("TMPDIR");
  char scratch[PATH_MAX];
  snprintf(scratch, sizeof scratch, "%s/clpool-behaviour-XXXXXX", parent ? parent : "/tmp");
  CHECK(mkdtemp(scratch) && chdir(scratch) == 0);
  limit_time("start");
  open_device();
  bool pooled =
      strstr(TEXT(clGetPlatformInfo, platform, CL_PLATFORM_VERSION), " via clpool ") != NULL;
  bool is_cpu = INFO(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;

  int ran = 0;
  int failed = 0;
  for (size_t i = 0; i < case_count; i++) {
    if (!selected(&cases[i], argc - 1, argv + 1)) continue;
    bool skips = cases[i].kind == CASE_CPU ? !is_cpu : cases[i].kind != CASE_ANYWHERE && !pooled;
    bool good = skips || passes(&cases[i]);
    fprintf(stderr, "%s %s\n", skips ? "skipped" : good ? "ok" : "FAILED", cases[i].name);
    ran += !skips;
    failed += !good;
  }
  release_stock();
  OK(clReleaseContext(context));
  nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  fprintf(stderr, "%d cases ran, %d failed\n", ran, failed);
  return failed || !ran;
}
