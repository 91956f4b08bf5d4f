/* Lines on the program's standard error, as CLPOOL_LOG allows. Any thread may call; errno is kept.
 */
#ifndef CLPOOL_UTIL_LOG_H
#define CLPOOL_UTIL_LOG_H

#include <stdbool.h>

/* CLPOOL_LOG=off|error|info|debug. Errors, the default, are faults that no OpenCL code explains. */
typedef enum { LOG_OFF, LOG_ERROR, LOG_INFO, LOG_DEBUG } log_level;

void log_set_level(log_level level);
bool log_enabled(log_level level);

/* Writes "clpool: ", the text with control characters made harmless, and a newline. */
void log_line(log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
