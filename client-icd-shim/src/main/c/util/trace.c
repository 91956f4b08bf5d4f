#include "util/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "util/descriptor.h"
#include "util/log.h"
#include "util/os.h"

enum { LONGEST_NAME = 96, LONGEST_EVENT = 1024, MOST_TOTALS = 192, PROGRAM_TRACK = 0 };

/* A line of the summary. */
typedef struct {
  const char *name;
  uint64_t count;
  uint64_t round_trips;
  uint64_t bytes;
  int64_t duration_ns;
} total;

/* Not stdio, whose buffer a forked child would write out a second time. */
static struct {
  descriptor file;
  /* Of the first write that failed. */
  int error;
  char path[4096];
  char text[64 << 10];
  size_t used;
  total totals[MOST_TOTALS];
  size_t total_count;
} trace;

static void write_out(void) {
  if (trace.error == 0)
    trace.error = os_write_quietly(descriptor_number(&trace.file), trace.text, trace.used);
  trace.used = 0;
}

__attribute__((format(printf, 1, 2))) static void emit(const char *format, ...) {
  if (sizeof trace.text - trace.used < LONGEST_EVENT) write_out();
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(trace.text + trace.used, LONGEST_EVENT, format, arguments);
  va_end(arguments);
  if (length > 0 && length < LONGEST_EVENT) trace.used += (size_t)length;
}

/* Names come from programs and nodes. What JSON would have to escape becomes a question mark. */
static const char *plain(const void *name, size_t length, char room[LONGEST_NAME]) {
  size_t at = 0;
  for (; at < length && at < LONGEST_NAME - 1 && ((const char *)name)[at] != '\0'; at++) {
    char letter = ((const char *)name)[at];
    room[at] =
        (char)(letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\' ? letter : '?');
  }
  room[at] = '\0';
  return room;
}

/* Opens the file unless another live process of the job is writing it. */
static bool open_alone(void) {
  int fd = descriptor_lift(open(trace.path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  if (fd < 0) return false;
  if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
    (void)!ftruncate(fd, 0);
    return descriptor_keep(&trace.file, fd);
  }
  close(fd);
  errno = EWOULDBLOCK;
  return false;
}

static void complain(int error) {
  log_line(LOG_ERROR, "cannot write the trace %s (CLPOOL_TRACE): %s", trace.path, strerror(error));
}

void trace_start(const char *file) {
  if (!file) return;
  (void)snprintf(trace.path, sizeof trace.path, "%s", file);
  if (!open_alone() && errno == EWOULDBLOCK) {
    (void)snprintf(trace.path, sizeof trace.path, "%s.%d", file, getpid());
    open_alone();
  }
  if (!trace_is_on()) {
    complain(errno);
    return;
  }
  emit("[{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"program\"}}",
       PROGRAM_TRACK);
}

bool trace_is_on(void) { return trace.file.is_open; }

static void add_to_total(total added) {
  size_t at = 0;
  while (at < trace.total_count && trace.totals[at].name != added.name) at++;
  if (at == MOST_TOTALS) return;
  if (at == trace.total_count) trace.totals[trace.total_count++].name = added.name;
  trace.totals[at].count++;
  trace.totals[at].round_trips += added.round_trips;
  trace.totals[at].bytes += added.bytes;
  trace.totals[at].duration_ns += added.duration_ns;
}

/* Whole numbers only, because %f follows the program's locale. */
static void emit_span(const total *span, uint64_t track, uint64_t row, int64_t start_ns) {
  emit(",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64 ",\"ts\":%" PRId64
       ".%03" PRId64 ",\"dur\":%" PRId64 ".%03" PRId64 ",\"args\":{\"round_trips\":%" PRIu64
       ",\"bytes\":%" PRIu64 "}}",
       span->name, track, row, start_ns / NS_PER_US, start_ns % NS_PER_US,
       span->duration_ns / NS_PER_US, span->duration_ns % NS_PER_US, span->round_trips,
       span->bytes);
}

void trace_call(const call *ended) {
  total span = {ended->name, 1, ended->round_trips, ended->bytes, os_now_ns() - ended->start_ns};
  add_to_total(span);
  emit_span(&span, PROGRAM_TRACK, (uint64_t)gettid(), ended->start_ns);
}

void trace_note(const char *kernel, const char *decision) {
  char name[LONGEST_NAME];
  emit(",\n{\"ph\":\"i\",\"name\":\"%s: %s\",\"pid\":%d,\"tid\":0,\"ts\":%" PRId64 "}",
       plain(kernel, LONGEST_NAME, name), decision, PROGRAM_TRACK, os_now_ns() / NS_PER_US);
}

void trace_name_track(uint64_t track, const char *node, const blob *model) {
  char rooms[2][LONGEST_NAME];
  emit(",\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%" PRIu64
       ",\"args\":{\"name\":\"%s: %s\"}}",
       track, plain(node, LONGEST_NAME, rooms[0]),
       model ? plain(model->data, model->len, rooms[1]) : "device");
}

void trace_command(const trace_span *completed) {
  total span = {completed->name, 0, 0, completed->bytes, completed->duration_ns};
  if (completed->is_summed) add_to_total(span);
  char room[LONGEST_NAME];
  if (completed->label.len > 0)
    span.name = plain(completed->label.data, completed->label.len, room);
  emit_span(&span, completed->track, completed->row, completed->start_ns);
}

static int longest_first(const void *a, const void *b) {
  int64_t difference = ((const total *)b)->duration_ns - ((const total *)a)->duration_ns;
  return (difference > 0) - (difference < 0);
}

void trace_finish(void) {
  if (!trace_is_on()) return;
  emit("]\n");
  write_out();
  /* A network file system tells of a failed write only now. */
  if (trace.error == 0 && close(descriptor_number(&trace.file)) != 0) trace.error = errno;
  descriptor_close(&trace.file);
  qsort(trace.totals, trace.total_count, sizeof(total), longest_first);
  if (trace.error == 0) {
    log_line(LOG_ERROR, "the timeline is in %s", trace.path);
  } else {
    complain(trace.error);
  }
  log_line(LOG_ERROR, "%-36s %10s %12s %14s %12s", "call", "count", "round trips", "bytes",
           "time/us");
  for (size_t i = 0; i < trace.total_count; i++) {
    const total *line = &trace.totals[i];
    log_line(LOG_ERROR, "%-36s %10" PRIu64 " %12" PRIu64 " %14" PRIu64 " %12" PRId64, line->name,
             line->count, line->round_trips, line->bytes, line->duration_ns / NS_PER_US);
  }
}
