/* The guest's settings: from the environment, else the user's file, else the system's. */
#ifndef CLPOOL_SETTINGS_SETTINGS_H
#define CLPOOL_SETTINGS_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { TRANSPORT_AUTO, TRANSPORT_TCP, TRANSPORT_SHM } transport_choice;

typedef struct {
  /* False if a setting was wrong. The error was logged, and the shim offers no device. */
  bool valid;
  transport_choice transport;
  /* CLPOOL_TRACE, or NULL. */
  const char *trace_file;
  /* CLPOOL_SPIN: how long a waiting thread polls before it sleeps. Negative if not set. */
  int64_t spin_ns;
} settings;

/* Reads the settings on the first call, and applies CLPOOL_LOG. Any thread may call. */
const settings *settings_get(void);

#endif
