#include "settings/layer.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "settings/address.h"
#include "settings/text.h"
#include "settings/token.h"
#include "settings/values.h"

typedef enum {
  KIND_TEXT,
  KIND_PATH,
  KIND_ADDRESSES,
  KIND_TOKEN,
  /* These have a number. */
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

static const char SYSTEM_FILE[] = "/etc/clpool/clpool.conf";

const char *setting_key(setting_id id) { return TABLE[id].key; }

static setting_id setting_named(const char *name) {
  setting_id id = 0;
  while (id < SETTING_COUNT && !text_equals(name, TABLE[id].key)) id++;
  return id;
}

static const char *home(void) {
  const char *directory = secure_getenv("HOME");
  return directory ? directory : "";
}

__attribute__((format(printf, 3, 4))) static bool replace(char **text, problem *why,
                                                          const char *format, ...) {
  char *next = NULL;
  va_list arguments;
  va_start(arguments, format);
  int size = vasprintf(&next, format, arguments);
  va_end(arguments);
  if (size < 0) return problem_out_of_memory(why);
  free(*text);
  *text = next;
  return true;
}

static bool parse_path(char **text, const char *file, problem *why) {
  static const char *const HOME_PREFIXES[] = {"~/", "$HOME/", "${HOME}/"};
  if (text_resembles_token(*text)) {
    return problem_set(why, "wants a file's name; a token itself goes in CLPOOL_TOKEN");
  }
  for (size_t i = 0; i < sizeof HOME_PREFIXES / sizeof *HOME_PREFIXES; i++) {
    size_t size = strlen(HOME_PREFIXES[i]);
    if (strncmp(*text, HOME_PREFIXES[i], size) != 0) continue;
    if (!*home()) return problem_set(why, "HOME is not set; write the whole path");
    return replace(text, why, "%s/%s", home(), *text + size);
  }
  const char *slash = **text == '/' ? NULL : strrchr(file, '/');
  return !slash || replace(text, why, "%.*s/%s", (int)(slash - file), file, *text);
}

static bool parse_addresses(char **text, problem *why) {
  address_list list;
  bool parsed = address_parse_list(*text, BROKER_PORT, &list, why);
  for (size_t i = 0; parsed && i < list.count; i++) {
    parsed = replace(text, why, "%s%s%s", i ? *text : "", i ? "," : "", list.items[i].text);
  }
  free(list.items);
  return parsed;
}

static bool parse(setting_id id, setting_value *value, const char *file, problem *why) {
  char *text = value->text;
  token parsed;
  switch (TABLE[id].kind) {
    case KIND_PATH:
      return parse_path(&value->text, file, why);
    case KIND_ADDRESSES:
      return parse_addresses(&value->text, why);
    case KIND_TOKEN:
      text_lower(text);
      return token_parse(text, &parsed, why);
    case KIND_CHOICE:
      value->number = text_choice(text, TABLE[id].choices);
      if (value->number < 0) {
        text_reject(text, "is not one of", why);
        return problem_set(why, "%s %s", why->text, TABLE[id].choices);
      }
      text_lower(text);
      return true;
    case KIND_SWITCH:
      return value_parse_switch(text, &value->number, why);
    case KIND_COUNT:
      return value_parse_count(text, &value->number, why);
    case KIND_SIZE:
      return value_parse_size(text, &value->number, why);
    case KIND_DURATION:
      return value_parse_duration(text, &value->number, why);
    case KIND_TEXT:
      /* A name copied from a web page may have no-break spaces, which would match nothing. */
      for (char *at = strstr(text, "\xc2\xa0"); at; at = strstr(at, "\xc2\xa0")) {
        *at = ' ';
        memmove(at + 1, at + 2, strlen(at + 1));
      }
      break;
  }
  return !text[text_valid_size(text)] || problem_set(why, "is not UTF-8 text");
}

/* Takes the value over, unless the layer holds one already. */
static bool keep(settings_layer *self, setting_id id, setting_value *value, problem *why) {
  setting_value *held = &self->values[id];
  if (held->text) {
    bool same = TABLE[id].kind >= KIND_CHOICE ? held->number == value->number
                                              : strcmp(held->text, value->text) == 0;
    return same || problem_set(why, "has another value at %s; keep one", held->origin);
  }
  *held = *value;
  *value = (setting_value){0};
  return !self->values[SETTING_TOKEN].text || !self->values[SETTING_TOKEN_FILE].text ||
         problem_set(why, "CLPOOL_TOKEN and CLPOOL_TOKEN_FILE are both set; keep one");
}

bool layer_put(settings_layer *self, setting_id id, const char *written, const char *file, int line,
               problem *why) {
  setting_value value = {.text = strdup(written)};
  if (!value.text) return problem_out_of_memory(why);
  bool taken = replace(&value.text, why, "%s", text_trim(value.text));
  /* An empty value sets nothing. */
  if (taken && *value.text) {
    taken = replace(&value.origin, why, *file ? "%s:%d" : "environment", file, line) &&
            parse(id, &value, file, why) && keep(self, id, &value, why);
  }
  free(value.text);
  free(value.origin);
  return taken;
}

static bool reject_name(const char *name, problem *why) {
  char prefixed[64];
  (void)snprintf(prefixed, sizeof prefixed, PREFIX "%s", name);
  setting_id meant = setting_named(prefixed);
  text_reject(name, "is not a setting;", why);
  if (meant == SETTING_COUNT) return problem_set(why, "%s docs/settings.md lists them", why->text);
  return problem_set(why, "%s write %s", why->text, TABLE[meant].key);
}

typedef struct {
  settings_layer *layer;
  const char *path;
} reading;

static bool take_statement(char *statement, int line, void *context, problem *why) {
  const reading *file = context;
  char *equals = strchr(statement, '=');
  if (!equals) return problem_set(why, "expected NAME=value");
  *equals = '\0';
  const char *name = text_trim(statement);
  setting_id id = setting_named(name);
  if (id == SETTING_COUNT) return reject_name(name, why);
  const char *text = text_value(equals + 1, why);
  if (text && layer_put(file->layer, id, text, file->path, line, why)) return true;
  return problem_set(why, "%s: %s", TABLE[id].key, why->text);
}

bool layer_read_text(settings_layer *self, const char *path, char *text, problem *why) {
  return text_each_statement(path, text, take_statement, &(reading){self, path}, why);
}

/* Fills the layer's gaps from a file. */
static bool absorb_file(settings_layer *self, const char *path, problem *unreadable, problem *why) {
  int error = 0;
  char *text = text_read_file(path, &error, why);
  if (error) {
    if (access(path, F_OK) == 0) problem_set(unreadable, "cannot read %s", why->text);
    return true;
  }
  settings_layer weaker = {0};
  bool parsed = text && layer_read_text(&weaker, path, text, why);
  /* A token and a token file are one setting: either hides both of a weaker source. */
  bool has_token = self->values[SETTING_TOKEN].text || self->values[SETTING_TOKEN_FILE].text;
  for (setting_id id = 0; id < SETTING_COUNT; id++) {
    bool hidden = has_token && (id == SETTING_TOKEN || id == SETTING_TOKEN_FILE);
    if (hidden || self->values[id].text) continue;
    self->values[id] = weaker.values[id];
    weaker.values[id] = (setting_value){0};
  }
  layer_clear(&weaker);
  free(text);
  return parsed;
}

bool layer_read_sources(settings_layer *self, const char *const *files, problem *unreadable,
                        problem *why) {
  for (setting_id id = 0; id < SETTING_COUNT; id++) {
    const char *variable = secure_getenv(TABLE[id].key);
    if (variable && !layer_put(self, id, variable, "", 0, why)) {
      return problem_set(why, "environment: %s: %s", TABLE[id].key, why->text);
    }
  }
  char user_file[PATH_MAX];
  (void)snprintf(user_file, sizeof user_file, "%s/.config/clpool/clpool.conf", home());
  const char *usual[] = {user_file, SYSTEM_FILE, NULL};
  if (!files) files = *home() ? usual : usual + 1;
  for (; *files; files++) {
    if (!absorb_file(self, *files, unreadable, why)) return false;
  }
  return true;
}

void layer_clear(settings_layer *self) {
  for (setting_id id = 0; id < SETTING_COUNT; id++) {
    free(self->values[id].text);
    free(self->values[id].origin);
  }
  *self = (settings_layer){0};
}
