/* Checked settings, and their sources: the environment and files. The clpool command uses this
 * code too, through cli/src/main/c/settings.c. */
#ifndef CLPOOL_SETTINGS_LAYER_H
#define CLPOOL_SETTINGS_LAYER_H

#include <stdbool.h>
#include <stdint.h>

#include "settings/table.h"
#include "util/problem.h"

typedef struct {
  /* NULL if it is not set. An amount or a switch is as written; the rest is in one spelling. */
  char *text;
  /* Bytes, nanoseconds, a count, 0 or 1, or the index of a choice. */
  int64_t number;
  /* "environment" or "FILE:LINE". */
  char *origin;
} setting_value;

/* Starts as all zeros, and owns its texts. */
typedef struct {
  setting_value values[SETTING_COUNT];
} settings_layer;

const char *setting_key(setting_id id);

/* Checks one value. `file` is where it was written, or empty. */
bool layer_put(settings_layer *self, setting_id id, const char *written, const char *file, int line,
               problem *why);

/* Takes the decoded text of the file at a path, and cuts it up. */
bool layer_read_text(settings_layer *self, const char *path, char *text, problem *why);

/* Reads the environment, and those of the files that exist, strongest first. NULL ends the list,
 * and no list means the user's file and the system's. A file that may not be read is passed over,
 * as another source may say all that is needed; `unreadable` then says why. */
bool layer_read_sources(settings_layer *self, const char *const *files, problem *unreadable,
                        problem *why);

void layer_clear(settings_layer *self);

#endif
