#include "util/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/os.h"

/* Under PIPE_BUF, so that lines of several threads or ranks never mix. */
enum { MAX_LINE = 2048 };

static _Atomic(log_level) current_level = LOG_ERROR;

void log_set_level(log_level level) { atomic_store(&current_level, level); }

bool log_enabled(log_level level) {
  return level != LOG_OFF && level <= atomic_load_explicit(&current_level, memory_order_relaxed);
}

/* Text from a peer or a file must not steer a terminal or forge a line. */
static void replace_controls(char *text) {
  for (unsigned char *at = (unsigned char *)text; *at; at++) {
    if (*at == '\n' || *at == '\t') {
      *at = ' ';
    } else if (*at < ' ' || *at == 0x7f) {
      *at = '?';
    } else if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f) { /* U+0080 to U+009F */
      at[0] = at[1] = '?';
    }
  }
}

void log_line(log_level level, const char *format, ...) {
  if (!log_enabled(level)) return;
  int saved_errno = errno;
  char line[MAX_LINE] = "clpool: ";
  size_t size = strlen(line);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(line + size, sizeof line - size, format, arguments);
  va_end(arguments);
  replace_controls(line);
  size = strlen(line);
  line[size++] = '\n';
  os_write_quietly(STDERR_FILENO, line, size);
  errno = saved_errno;
}
