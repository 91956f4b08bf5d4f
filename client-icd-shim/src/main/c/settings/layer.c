#include "settings/layer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "settings/address.h"
#include "settings/text.h"
#include "settings/token.h"
#include "settings/values.h"

typedef enum {
  KIND_TEXT,
  KIND_PATH,
  KIND_ADDRESSES,
  KIND_TOKEN,
  KIND_CHOICE,
  KIND_SWITCH,
  KIND_COUNT,
  KIND_SIZE,
  KIND_DURATION,
} setting_kind;

#define PREFIX "CLPOOL_"
#define SETTING_ROW(name, kind, choices) {PREFIX #name, KIND_##kind, choices},
static const struct {
  const char *key;
  setting_kind kind;
  const char *choices;
} TABLE[] = {SETTINGS_TABLE(SETTING_ROW)};

/* Where a value was written. The path is empty for the environment. */
typedef struct {
  const char *path;
  int line;
  const char *home;
} origin;

const char *setting_key(setting_id id) { return TABLE[id].key; }

__attribute__((format(printf, 3, 4))) static bool set_text(setting_value *value, problem *why,
                                                           const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (vasprintf(&value->text, format, arguments) < 0) value->text = NULL;
  va_end(arguments);
  return value->text || problem_out_of_memory(why);
}

static bool set_number(setting_value *value, problem *why) {
  return set_text(value, why, "%" PRId64, value->number);
}

static bool parse_text(const char *text, setting_value *value, problem *why) {
  if (text[text_valid_size(text)]) return problem_set(why, "is not UTF-8 text");
  return set_text(value, why, "%s", text);
}

static bool parse_path(const char *text, const origin *from, setting_value *value, problem *why) {
  static const char *const HOME_PREFIXES[] = {"~/", "$HOME/", "${HOME}/"};
  if (text_resembles_token(text)) {
    return problem_set(why, "wants a file's name; a token itself goes in CLPOOL_TOKEN");
  }
  for (size_t i = 0; i < sizeof HOME_PREFIXES / sizeof *HOME_PREFIXES; i++) {
    size_t size = strlen(HOME_PREFIXES[i]);
    if (strncmp(text, HOME_PREFIXES[i], size) != 0) continue;
    if (!*from->home) return problem_set(why, "HOME is not set; write the whole path");
    return set_text(value, why, "%s/%s", from->home, text + size);
  }
  const char *slash = *text == '/' ? NULL : strrchr(from->path, '/');
  return set_text(value, why, "%.*s%s", slash ? (int)(slash + 1 - from->path) : 0, from->path,
                  text);
}

static bool parse_addresses(const char *text, setting_value *value, problem *why) {
  address_list list;
  if (!address_parse_list(text, BROKER_PORT, &list, why)) return false;
  char *end = value->text = calloc(list.count, sizeof list.items->text);
  for (size_t i = 0; end && i < list.count; i++) {
    if (i > 0) *end++ = ',';
    end = stpcpy(end, list.items[i].text);
  }
  free(list.items);
  return value->text || problem_out_of_memory(why);
}

static bool parse_choice(char *text, const char *choices, setting_value *value, problem *why) {
  value->number = text_choice(text, choices);
  if (value->number < 0) {
    text_reject(text, "is not one of", why);
    return problem_set(why, "%s %s", why->text, choices);
  }
  text_lower(text);
  return set_text(value, why, "%s", text);
}

static bool parse(setting_id id, char *text, const origin *from, setting_value *value,
                  problem *why) {
  token parsed;
  switch (TABLE[id].kind) {
    case KIND_PATH:
      return parse_path(text, from, value, why);
    case KIND_ADDRESSES:
      return parse_addresses(text, value, why);
    case KIND_TOKEN:
      return token_parse(text, &parsed, why) && set_text(value, why, "%s", parsed.text);
    case KIND_CHOICE:
      return parse_choice(text, TABLE[id].choices, value, why);
    case KIND_SWITCH:
      return value_parse_switch(text, &value->number, why) && set_number(value, why);
    case KIND_COUNT:
      return value_parse_count(text, &value->number, why) && set_number(value, why);
    case KIND_SIZE:
      return value_parse_size(text, &value->number, why) && set_number(value, why);
    case KIND_DURATION:
      return value_parse_duration(text, &value->number, why) && set_number(value, why);
    case KIND_TEXT:
      break;
  }
  return parse_text(text, value, why);
}

/* An empty value sets nothing. */
static bool put(settings_layer *self, setting_id id, char *text, const origin *from, problem *why) {
  if (!*text) return true;
  setting_value value = {.line = from->line};
  if (!parse(id, text, from, &value, why) || !value.text) return false;
  setting_value *held = &self->values[id];
  if (held->text) {
    bool same = strcmp(held->text, value.text) == 0;
    free(value.text);
    return same || problem_set(why, "has another value at %s:%d; keep one", from->path, held->line);
  }
  *held = value;
  if (self->values[SETTING_TOKEN].text && self->values[SETTING_TOKEN_FILE].text) {
    return problem_set(why, "CLPOOL_TOKEN and CLPOOL_TOKEN_FILE are both set; keep one");
  }
  return true;
}

bool layer_read_environment(settings_layer *self, const char *home, problem *why) {
  const origin from = {.path = "", .home = home};
  for (setting_id id = 0; id < SETTING_COUNT; id++) {
    const char *variable = secure_getenv(TABLE[id].key);
    if (!variable) continue;
    char *copy = strdup(variable);
    bool taken = copy ? put(self, id, text_trim(copy), &from, why) : problem_out_of_memory(why);
    free(copy);
    if (!taken) return problem_set(why, "environment: %s: %s", TABLE[id].key, why->text);
  }
  return true;
}

/* Finds a name among the keys without their first characters. SETTING_COUNT if it is not there. */
static setting_id find(const char *name, size_t skipped) {
  setting_id id = 0;
  while (id < SETTING_COUNT && !text_equals(name, TABLE[id].key + skipped)) id++;
  return id;
}

static bool reject_name(const char *name, problem *why) {
  setting_id meant = find(name, strlen(PREFIX));
  text_reject(name, "is not a setting;", why);
  if (meant == SETTING_COUNT) return problem_set(why, "%s docs/settings.md lists them", why->text);
  return problem_set(why, "%s write %s", why->text, TABLE[meant].key);
}

static bool take_statement(settings_layer *self, char *statement, const origin *from,
                           problem *why) {
  char *equals = strchr(statement, '=');
  if (!equals) return problem_set(why, "expected NAME=value");
  *equals = '\0';
  const char *name = text_trim(statement);
  setting_id id = find(name, 0);
  if (id == SETTING_COUNT) return reject_name(name, why);
  char *text = text_value(equals + 1, why);
  if (text && put(self, id, text, from, why)) return true;
  return problem_set(why, "%s: %s", TABLE[id].key, why->text);
}

bool layer_read_text(settings_layer *self, const char *path, char *text, const char *home,
                     problem *why) {
  char *line = NULL;
  for (origin from = {path, 1, home}; (line = text_next_line(&text)); from.line++) {
    char *statement = text_statement(line);
    if (*statement && !take_statement(self, statement, &from, why)) {
      return problem_set(why, "%s:%d: %s", path, from.line, why->text);
    }
  }
  return true;
}

void layer_absorb(settings_layer *self, settings_layer *weaker) {
  /* A token and a token file are one setting: either hides both of a weaker source. */
  bool has_token = self->values[SETTING_TOKEN].text || self->values[SETTING_TOKEN_FILE].text;
  for (setting_id id = 0; id < SETTING_COUNT; id++) {
    bool hidden = has_token && (id == SETTING_TOKEN || id == SETTING_TOKEN_FILE);
    if (hidden || self->values[id].text) continue;
    self->values[id] = weaker->values[id];
    weaker->values[id].text = NULL;
  }
  layer_clear(weaker);
}

void layer_clear(settings_layer *self) {
  for (setting_id id = 0; id < SETTING_COUNT; id++) free(self->values[id].text);
  *self = (settings_layer){0};
}
