// Does to its process what daemons and language runtimes do, and expects OpenCL to go on working.
// Each argument is a step of the table below.
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/check.h"

enum { PAGE = 4096, SIZE = 2 << 20, MOST_FILES = 4096 };

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;
static int files[MOST_FILES];
static int file_count;

static void list(void) {
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
}

static void name(void) {
  char text[1024];
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof text, text, NULL));
  printf("name: %s\n", text);
}

static void none(void) {
  OK(clGetPlatformIDs(1, &platform, NULL));
  EQUAL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), CL_DEVICE_NOT_FOUND);
  REFUSED(CL_DEVICE_NOT_FOUND, clCreateContextFromType, NULL, CL_DEVICE_TYPE_ALL, NULL, NULL);
}

static void retry(void) {
  cl_context_properties ours[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
  while (!clCreateContextFromType(ours, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL)) usleep(100000);
}

static void round_trip(const uint8_t *from, uint8_t *to) {
  if (!context) {
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = MAKE(clCreateCommandQueue, context, device, 0);
    buffer = MAKE(clCreateBuffer, context, 0, SIZE, NULL);
  }
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, SIZE, from, NO_EVENTS));
  OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, SIZE, to, NO_EVENTS));
}

static void scramble(uint8_t *bytes) {
  static uint32_t state = 1;
  for (size_t i = 0; i < SIZE; i++) bytes[i] = (uint8_t)((state = state * 1664525 + 1) >> 24);
}

static void use(void) {
  static uint8_t sent[SIZE];
  static uint8_t received[SIZE];
  scramble(sent);
  round_trip(sent, received);
  OK(clFinish(queue));
  SAME(received, sent, SIZE);
}

static void open_files(int count) {
  for (file_count = 0; file_count < count; file_count++) {
    CHECK((files[file_count] = memfd_create("own", 0)) >= 0);
  }
}

static void close_from_3(void) {
  closefrom(3);
  open_files(8);
}

static void close_from_0(void) {
  closefrom(0);
  open_files(8);
}

static void close_streams(void) {
  for (int fd = 0; fd < 3; fd++) close(fd);
}

static void streams_are_closed(void) {
  for (int fd = 0; fd < 3; fd++) CHECK(fcntl(fd, F_GETFD) < 0);
}

// Puts a file of its own at every number that is in use.
static void cover(void) {
  int own = memfd_create("own", 0);
  file_count = 0;
  for (int fd = 3; fd < MOST_FILES; fd++) {
    if (fcntl(fd, F_GETFD) >= 0) files[file_count++] = dup2(own, fd);
  }
}

static void files_are_untouched(void) {
  for (int i = 0; i < file_count; i++) {
    struct stat status;
    CHECK(fstat(files[i], &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0);
  }
}

static void detach(void) {
  for (int i = 0; i < 2; i++) {
    if (fork() != 0) _exit(0);
    setsid();
  }
  alarm(300);
}

// Prints "waiting N", and goes on when the file "go-N" exists: a daemon has no standard input.
static void pause_here(void) {
  static int count;
  char path[32];
  snprintf(path, sizeof path, "go-%d", ++count);
  printf("waiting %d\n", count);
  while (access(path, F_OK) != 0) usleep(20000);
}

static sem_t called_back;
static volatile sig_atomic_t signals_seen;

static void unprotect(int number, siginfo_t *info, void *unused) {
  (void)number, (void)unused;
  mprotect((char *)info->si_addr - (uintptr_t)info->si_addr % PAGE, PAGE, PROT_READ | PROT_WRITE);
}

static void count_signal(int number) { signals_seen += number > 0; }

static void CL_CALLBACK take_signals(cl_event event, cl_int status, void *page) {
  (void)event, (void)status;
  const int signals[] = {SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPWR, SIGXCPU, SIGUSR2, SIGINT};
  for (size_t i = 0; i < COUNT(signals); i++) {
    signal(signals[i], count_signal);
    raise(signals[i]);
    EQUAL(signals_seen, i + 1);
  }
  *(volatile char *)page = 1;
  sem_post(&called_back);
}

// A handler opens each page when it is first touched. This thread makes no call meanwhile.
static void faults(void) {
  static uint8_t expected[SIZE];
  uint8_t *from = mmap(NULL, 2 * SIZE + PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uint8_t *to = from + SIZE;
  scramble(expected);
  memcpy(from, expected, SIZE);
  OK(sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO}, 0));
  OK(mprotect(from, 2 * SIZE + PAGE, PROT_NONE));
  OK(sem_init(&called_back, 0, 0));
  cl_event gate = MAKE(clCreateUserEvent, context);
  cl_event done;
  OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
  round_trip(from, to);
  OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &done));
  OK(clSetEventCallback(done, CL_COMPLETE, take_signals, to + SIZE));
  OK(clFlush(queue));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(sem_wait(&called_back));
  SAME(to, expected, SIZE);
}

int main(int argc, char **argv) {
#define STEP(function) \
  { #function, function }
  static const struct {
    const char *name;
    void (*run)(void);
  } steps[] = {STEP(list),         STEP(name),          STEP(none),
               STEP(retry),        STEP(use),           STEP(close_from_3),
               STEP(close_from_0), STEP(close_streams), STEP(streams_are_closed),
               STEP(cover),        STEP(detach),        STEP(pause_here),
               STEP(faults)};
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int i = 1; i < argc; i++) {
    size_t at = 0;
    while (at < COUNT(steps) && strcmp(argv[i], steps[at].name) != 0) at++;
    CHECK(at < COUNT(steps));
    steps[at].run();
    files_are_untouched();
  }
  puts("finished");
  return 0;
}
