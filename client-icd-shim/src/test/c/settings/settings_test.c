/* The file of cases explains their format. */
#include "settings/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "settings/text.h"
#include "support/expect.h"
#include "support/mock_server.h"
#include "util/os.h"

static void settings_clear(settings *self) {
  layer_clear(&self->all);
  free(self->brokers.items);
  *self = (settings){0};
}

static const char CASES[] = "src/test/resources/settings-cases.txt";
static char *cases;
static char directory[256];

static size_t expand(const char *text, char *out) {
  char *end = out;
  while (*text) {
    if (strncmp(text, "DIR", 3) == 0) {
      end = stpcpy(end, directory);
      text += 3;
    } else if (strncmp(text, "@T", 2) == 0) {
      end = stpcpy(end, SAMPLE_TOKEN);
      text += 2;
    } else if (strncmp(text, "\\x", 2) == 0) {
      *end++ = (char)strtol((char[]){text[2], text[3], 0}, NULL, 16);
      text += 4;
    } else if (*text == '\\') {
      *end++ = text[1] == 'n' ? '\n' : text[1] == 'r' ? '\r' : '\t';
      text += 2;
    } else {
      *end++ = *text++;
    }
  }
  *end = '\0';
  return (size_t)(end - out);
}

#define KIND_NAME(name, kind, choices) #kind,
static const char *const KINDS[] = {SETTINGS_TABLE(KIND_NAME)};

static void describe(char *out) {
  char user[300];
  char system[300];
  snprintf(user, sizeof user, "%s/user.conf", directory);
  snprintf(system, sizeof system, "%s/system.conf", directory);
  settings config;
  problem why;
  token credential;
  bool valid = settings_load(&config, (const char *[]){user, system, NULL}, &why);
  const setting_value *values = config.all.values;
  bool has_token = values[SETTING_TOKEN].text || values[SETTING_TOKEN_FILE].text;
  if (!valid || (has_token && !settings_token(&config, &credential, &why))) {
    strcpy(out, why.text);
  } else {
    *out = '\0';
    for (setting_id id = 0; id < SETTING_COUNT; id++) {
      if (!values[id].text) continue;
      if (text_choice(KINDS[id], "switch|count|size|duration") >= 0) {
        out += sprintf(out, "%s=%lld\n", setting_key(id), (long long)values[id].number);
      } else {
        out += sprintf(out, "%s=%s\n", setting_key(id), values[id].text);
      }
    }
    if (has_token) sprintf(out, "token=%s\n", credential.text);
  }
  settings_clear(&config);
}

static void check_and_reset(int line, const char *expected, bool is_error) {
  char actual[4096];
  describe(actual);
  if (strncmp(actual, expected, strlen(expected) + !is_error) != 0) {
    expect_failed(CASES, line, expected, actual);
  }
  unlink("user.conf");
  unlink("system.conf");
  unlink("a.token");
  for (setting_id id = 0; id < SETTING_COUNT; id++) unsetenv(setting_key(id));
}

static void passes_the_cases(void) {
  EXPECT(getcwd(directory, sizeof directory));
  setenv("HOME", "/home/ann", 1);
  char expected[4096] = "";
  char *rest = cases;
  int checked = 0;
  char *line = NULL;
  for (int number = 1; (line = strsep(&rest, "\n")); number++) {
    if (!*line || *line == '#') continue;
    const char *verb = strsep(&line, " ");
    char text[2048];
    size_t size = expand(line ? line : "", text);
    if (*verb == '>' || *verb == '!') {
      strcat(expected, text);
      if (*verb == '>' && size > 0) strcat(expected, "\n");
      if (rest && *rest == '>') continue;
      check_and_reset(number, expected, *verb == '!');
      *expected = '\0';
      checked++;
    } else if (strcmp(verb, "env") == 0) {
      char *value = text;
      const char *name = strsep(&value, "=");
      setenv(name, value, 1);
    } else {
      write_file(*verb == 'u' ? "user.conf" : *verb == 's' ? "system.conf" : "a.token", text, size);
    }
  }
  EXPECT(checked > 80);
}

static void fills_the_typed_fields(void) {
  const char text[] =
      "CLPOOL_TRANSPORT=shm\nCLPOOL_SPIN=20us\nCLPOOL_FUSE=1\nCLPOOL_TLS=always\nCLPOOL_BROKER=a,b";
  write_file("user.conf", text, strlen(text));
  settings config;
  problem why;
  EXPECT(settings_load(&config, (const char *[]){"user.conf", NULL}, &why));
  EXPECT(config.transport == TRANSPORT_SHM && config.spin_ns == 20000 && config.brokers.count == 2);
  EXPECT(config.fuse && !config.fuse_split_always && config.tls_always && !config.trace_file);
  settings_clear(&config);
  EXPECT(settings_load(&config, (const char *[]){NULL}, &why));
  EXPECT(config.transport == TRANSPORT_AUTO && config.spin_ns < 0 && !config.fuse);
  EXPECT(config.park_timeout_ns == 300 * NS_PER_S);
  setenv("CLPOOL_PARK_TIMEOUT", "0", 1);
  EXPECT(settings_load(&config, (const char *[]){NULL}, &why) && config.park_timeout_ns == 0);
  settings_clear(&config);
}

static void reports_an_unreadable_file_only_if_no_broker_is_set(void) {
  settings config;
  problem why;
  EXPECT(!settings_load(&config, (const char *[]){".", NULL}, &why));
  EXPECT_CONTAINS(why.text, "cannot read .: ");
  setenv("CLPOOL_BROKER", "a", 1);
  EXPECT(settings_load(&config, (const char *[]){".", NULL}, &why));
  settings_clear(&config);
}

static void refuses_an_endless_file(void) {
  token credential;
  problem why;
  EXPECT(!token_read_file("/dev/zero", &credential, &why));
  EXPECT_CONTAINS(why.text, "larger than 64 KiB");
}

static void measures_valid_text(void) {
  EXPECT(text_valid_size("") == 0 && text_valid_size("a\xf0\x9f\x98\x80") == 5);
  const char *const BROKEN[] = {"a\xc3", "a\xc0\x80", "a\xed\xa0\x80", "a\xf4\x90\x80\x80",
                                "a\xf8\x88\x80\x80\x80"};
  for (size_t i = 0; i < sizeof BROKEN / sizeof *BROKEN; i++)
    EXPECT(text_valid_size(BROKEN[i]) == 1);
}

int main(void) {
  size_t size = 0;
  cases = os_read_file(CASES, 1 << 20, &size);
  EXPECT(cases);
  RUN_ISOLATED(passes_the_cases);
  RUN_ISOLATED(fills_the_typed_fields);
  RUN_ISOLATED(reports_an_unreadable_file_only_if_no_broker_is_set);
  RUN_ISOLATED(measures_valid_text);
  RUN_ISOLATED(refuses_an_endless_file);
}
