// One engine for all processes, which runs each kernel to its end, in the order in which they
// became ready, and one memory. Locks in a file stand for each card's engine and for each MiB, so a
// process that dies frees them.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "card.h"

// A launch waits for `start`, and `ready` tells that it waits for nothing else.
struct ticket {
  cl_event ready, start, launch;
  const struct card *card;
};

static int file = -1;
// For each card, a pipe that carries its process's ready tickets.
static int lines[MAX_CARDS][2];

static void set_lock(short type, unsigned byte) {
  struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  while (fcntl(file, F_OFD_SETLKW, &range) != 0) {
    if (errno != EINTR) die("cannot lock the file of POCL_STRICT_ENGINE");
  }
}

// For each card, which MiB this process holds, and how many.
static bool *is_held[MAX_CARDS];
static size_t held_count[MAX_CARDS];

bool hold_shared_memory(const struct card *card, size_t bytes) {
  if (file < 0) return true;
  bool *held = is_held[card - cards];
  size_t *count = &held_count[card - cards];
  size_t wanted = (bytes + MIB - 1) / MIB;
  for (size_t i = 0; i < settings.memory_bytes / MIB && *count != wanted; i++) {
    bool takes = *count < wanted;
    struct flock page = {.l_type = takes ? F_WRLCK : F_UNLCK,
                         .l_start = (off_t)(((size_t)card->number + 1) * MIB + i),
                         .l_len = 1};
    if (held[i] == takes || fcntl(file, F_OFD_SETLK, &page) != 0) continue;
    held[i] = takes;
    *count = takes ? *count + 1 : *count - 1;
  }
  return *count == wanted;
}

static void *serve(void *line) {
  struct ticket ticket;
  while (read(*(int *)line, &ticket, sizeof ticket) == sizeof ticket) {
    // Whoever waits holds the first lock, so the one that has just run cannot pass it.
    unsigned next_in_line = 2 * ticket.card->number;
    unsigned engine = next_in_line + 1;
    set_lock(F_WRLCK, next_in_line);
    set_lock(F_WRLCK, engine);
    set_lock(F_UNLCK, next_in_line);
    pocl.clSetUserEventStatus(ticket.start, CL_COMPLETE);
    pocl.clWaitForEvents(1, &ticket.launch);
    set_lock(F_UNLCK, engine);
    pocl.clReleaseEvent(ticket.ready);
    pocl.clReleaseEvent(ticket.start);
    pocl.clReleaseEvent(ticket.launch);
  }
  die("the engine's pipe broke");
}

static void CL_CALLBACK join_line(cl_event ready, cl_int status, void *data) {
  (void)ready;
  (void)status;
  const struct ticket *ticket = data;
  if (write(lines[ticket->card - cards][1], ticket, sizeof *ticket) != sizeof *ticket) {
    die("the engine's pipe broke");
  }
  free(data);
}

cl_int run_on_engine(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, cl_uint count,
                     const cl_event *after, cl_event *event) {
  struct ticket ticket = {.card = card_of_queue(queue)};
  if (file < 0 || !ticket.card) {
    return pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                       after, event);
  }
  cl_int status = pocl.clEnqueueMarkerWithWaitList(queue, count, after, &ticket.ready);
  if (status != CL_SUCCESS) return status;
  cl_context context = NULL;
  pocl.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
  ticket.start = pocl.clCreateUserEvent(context, NULL);
  status = pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, 1,
                                       &ticket.start, event);
  if (status != CL_SUCCESS) {
    pocl.clReleaseEvent(ticket.ready);
    pocl.clReleaseEvent(ticket.start);
    return status;
  }
  ticket.launch = *event;
  pocl.clRetainEvent(ticket.launch);
  struct ticket *kept = allocate(sizeof *kept);
  *kept = ticket;
  return pocl.clSetEventCallback(ticket.ready, CL_COMPLETE, join_line, kept);
}

void start_engines(const char *path) {
  file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) die("cannot write to the file of POCL_STRICT_ENGINE");
  for (unsigned i = 0; i < card_count; i++) {
    is_held[i] = allocate(settings.memory_bytes / MIB);
    pthread_t thread;
    if (pipe2(lines[i], O_CLOEXEC) != 0 || pthread_create(&thread, NULL, serve, lines[i]) != 0) {
      die("cannot start an engine");
    }
  }
}
