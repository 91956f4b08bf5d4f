/* The text of a failure on its way to the one place that logs it. */
#ifndef CLPOOL_UTIL_PROBLEM_H
#define CLPOOL_UTIL_PROBLEM_H

#include <stdbool.h>

typedef struct {
  char text[1024];
} problem;

/* Both return false, so that a failing function can return their result. The arguments may point
 * into the problem's own text. */
bool problem_set(problem *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool problem_out_of_memory(problem *self);

#endif
