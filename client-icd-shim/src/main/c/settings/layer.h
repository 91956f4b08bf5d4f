/* The checked settings of one source: the environment or a file. The twin of Layer.java. */
#ifndef CLPOOL_SETTINGS_LAYER_H
#define CLPOOL_SETTINGS_LAYER_H

#include <stdbool.h>
#include <stdint.h>

#include "settings/table.h"
#include "util/problem.h"

typedef struct {
  /* The canonical value, or NULL if it is not set. */
  char *text;
  /* Bytes, nanoseconds, a count, 0 or 1, or the index of a choice. */
  int64_t number;
  /* Its line in the file. */
  int line;
} setting_value;

/* Starts as all zeros, and owns its texts. */
typedef struct {
  setting_value values[SETTING_COUNT];
} settings_layer;

const char *setting_key(setting_id id);

bool layer_read_environment(settings_layer *self, const char *home, problem *why);

/* Takes the decoded text of the file at a path, and cuts it up. */
bool layer_read_text(settings_layer *self, const char *path, char *text, const char *home,
                     problem *why);

/* Fills the layer's gaps from a weaker one, which is emptied. */
void layer_absorb(settings_layer *self, settings_layer *weaker);

void layer_clear(settings_layer *self);

#endif
