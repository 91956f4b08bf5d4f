#include "util/refusal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/lock.h"
#include "util/log.h"

void refusal_log(cl_int code, const char *name, const char *format, ...) {
  if (!log_enabled(LOG_INFO)) return;
  char reason[512];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  log_line(LOG_INFO, "%s: %s (%d): %s", lock_call()->name,
           strncmp(name, "CL_", 3) == 0 ? name : "error", code, reason);
}
