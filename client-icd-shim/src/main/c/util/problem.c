#include "util/problem.h"

#include <stdarg.h>
#include <stdio.h>

bool problem_set(problem *self, const char *format, ...) {
  problem next = {""};
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(next.text, sizeof next.text, format, arguments);
  va_end(arguments);
  *self = next;
  return false;
}

bool problem_out_of_memory(problem *self) { return problem_set(self, "out of memory"); }
