#include "settings/token.h"

#include <stdlib.h>
#include <string.h>

#include "settings/text.h"

static const char HEX[] = TEXT_DIGITS "abcdef";

/* Passes over a part and the dot after it. NULL if they are not there. */
static const char *skip_part(const char *text) {
  size_t size = text ? strspn(text, HEX) : 0;
  return size > 0 && size <= TOKEN_MAX_PART && text[size] == '.' ? text + size + 1 : NULL;
}

bool token_parse(const char *text, token *result, problem *why) {
  *result = (token){0};
  const char *digits = NULL;
  if (strlen(text) < sizeof result->text && text_starts_with(text, "clpool1.")) {
    memcpy(result->text, text, strlen(text));
    text_lower(result->text);
    digits = skip_part(skip_part(result->text + strlen("clpool1.")));
  }
  size_t count = 2 * sizeof result->fingerprint;
  if (!digits || strspn(digits, HEX) != count || digits[count]) {
    return problem_set(
        why, "not a whole token (clpool1.ID.SECRET.FINGERPRINT, on one line); copy it again");
  }
  for (size_t i = 0; i < sizeof result->fingerprint; i++) {
    const char pair[] = {digits[2 * i], digits[2 * i + 1], '\0'};
    result->fingerprint[i] = (uint8_t)strtoul(pair, NULL, 16);
  }
  return true;
}

static bool take_statement(char *statement, int line, void *context, problem *why) {
  (void)line;
  token *result = context;
  if (text_starts_with(statement, "CLPOOL_TOKEN")) {
    char *rest = text_trim(statement + strlen("CLPOOL_TOKEN"));
    if (*rest == '=') statement = rest + 1;
  }
  const char *value = text_value(statement, why);
  token found;
  if (!value || !token_parse(value, &found, why)) return false;
  if (result->text[0] && strcmp(result->text, found.text) != 0) {
    return problem_set(why, "a second token; keep one");
  }
  *result = found;
  return true;
}

bool token_parse_file(const char *path, char *text, token *result, problem *why) {
  *result = (token){0};
  if (!text_each_statement(path, text, take_statement, result, why)) return false;
  return result->text[0] || problem_set(why, "%s: holds no token", path);
}

bool token_read_file(const char *path, token *result, problem *why) {
  int error = 0;
  char *text = text_read_file(path, &error, why);
  if (error) {
    return problem_set(why,
                       "cannot read the token file %s; copy a token from the broker's state "
                       "directory, or make one with `clpool token create`",
                       why->text);
  }
  bool parsed = text && token_parse_file(path, text, result, why);
  free(text);
  return parsed;
}
