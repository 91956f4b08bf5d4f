#include "settings/values.h"

#include <stdlib.h>
#include <string.h>

#include "settings/text.h"
#include "util/os.h"

typedef struct {
  const char *names;
  int64_t factor;
} unit;

static const unit SIZE_UNITS[] = {{"|b", 1},
                                  {"k|kb|ki|kib", INT64_C(1) << 10},
                                  {"m|mb|mi|mib", INT64_C(1) << 20},
                                  {"g|gb|gi|gib", INT64_C(1) << 30},
                                  {"t|tb|ti|tib", INT64_C(1) << 40},
                                  {NULL, 0}};

static const unit TIME_UNITS[] = {{"ns", 1},
                                  {"us|\xc2\xb5s", NS_PER_US},
                                  {"ms", NS_PER_MS},
                                  {"s|sec|secs|second|seconds", NS_PER_S},
                                  {"m|min|mins|minute|minutes", 60 * NS_PER_S},
                                  {"h|hr|hour|hours", 3600 * NS_PER_S},
                                  {"d|day|days", 86400 * NS_PER_S},
                                  {NULL, 0}};

int64_t value_of_digits(const char *text) {
  size_t count = strspn(text, TEXT_DIGITS);
  return count == 0 || count > 9 || text[count] ? -1 : strtoll(text, NULL, 10);
}

static const char *skip_spaces(const char *text) {
  while (*text == ' ' || text_starts_with(text, "\xc2\xa0")) text += text_blank_size(text);
  return text;
}

/* Takes a unit's name and the spaces around it. Gives 0 if there is no such unit. */
static int64_t take_unit(const char **cursor, const unit *units) {
  const char *start = skip_spaces(*cursor);
  size_t size = 0;
  while (start[size] && !strchr(TEXT_DIGITS, start[size]) && !text_blank_size(start + size)) size++;
  char name[8] = "";
  if (size >= sizeof name) return 0;
  memcpy(name, start, size);
  *cursor = skip_spaces(start + size);
  while (units->names && text_choice(name, units->names) < 0) units++;
  return units->factor;
}

enum { MALFORMED = -1, TOO_LARGE = -2 };

/* Takes a number and its unit, and gives their product, rounded down, or one of those faults. */
static int64_t take_quantity(const char **cursor, const unit *units) {
  size_t whole_digits = strspn(*cursor, TEXT_DIGITS);
  if (whole_digits == 0) return MALFORMED;
  uint64_t whole = strtoull(*cursor, NULL, 10);
  *cursor += whole_digits;
  const char *fraction = *cursor + (**cursor == '.');
  size_t fraction_digits = strspn(fraction, TEXT_DIGITS);
  if (**cursor == '.' && (fraction_digits == 0 || fraction_digits > 9)) return MALFORMED;
  *cursor = fraction + fraction_digits;

  int64_t factor = take_unit(cursor, units);
  int64_t part = 0;
  for (size_t i = fraction_digits; i > 0; i--)
    part = (part + (fraction[i - 1] - '0') * factor) / 10;
  int64_t product = 0;
  bool overflows = __builtin_mul_overflow(whole, factor, &product) ||
                   __builtin_add_overflow(product, part, &product);
  return factor == 0 ? MALFORMED : overflows ? TOO_LARGE : product;
}

bool value_parse_size(const char *text, int64_t *bytes, problem *why) {
  const char *rest = text;
  *bytes = take_quantity(&rest, SIZE_UNITS);
  if (*bytes == MALFORMED || *rest) {
    return text_reject(text, "is not a size; write it like 512M or 4GiB", why);
  }
  return *bytes != TOO_LARGE || text_reject(text, "is too large; a size is below 8388608T", why);
}

bool value_parse_duration(const char *text, int64_t *ns, problem *why) {
  *ns = 0;
  if (strcmp(text, "0") == 0) return true;
  const char *rest = text;
  do {
    int64_t part = take_quantity(&rest, TIME_UNITS);
    if (part == MALFORMED) {
      return text_reject(text, "is not a duration; give a unit: ns, us, ms, s, m, h or d", why);
    }
    if (part == TOO_LARGE || __builtin_add_overflow(*ns, part, ns)) {
      return text_reject(text, "is too long; a duration is below 292 years", why);
    }
  } while (*rest);
  return true;
}

bool value_parse_count(const char *text, int64_t *count, problem *why) {
  bool all = text_equals(text, "all");
  *count = all ? 0 : value_of_digits(text);
  if (all || *count > 0) return true;
  return text_reject(text, "is not a number of devices; write 1 or more, or all", why);
}

bool value_parse_switch(const char *text, int64_t *on, problem *why) {
  *on = text_choice(text, "1|true|yes|on") >= 0;
  if (*on || text_choice(text, "0|false|no|off") >= 0) return true;
  return text_reject(text, "is not a switch; write 1 or 0", why);
}
