#include "settings/text.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "util/os.h"

/* Space, tab, and what web pages and editors add: no-break and zero-width spaces, a BOM. */
static const char *const BLANKS[] = {" ",        "\t",           "\r",          "\n",
                                     "\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf"};

static const struct {
  const char *opening;
  const char *closing;
} QUOTES[] = {
    {"\"", "\""}, {"'", "'"}, {"\xe2\x80\x9c", "\xe2\x80\x9d"}, {"\xe2\x80\x98", "\xe2\x80\x99"}};

static size_t put_utf8(uint32_t code, char *out) {
  static const uint8_t LEAD[] = {0, 0, 0xc0, 0xe0, 0xf0};
  size_t size = 1 + (size_t)(code >= 0x80) + (size_t)(code >= 0x800) + (size_t)(code >= 0x10000);
  for (size_t i = size - 1; i > 0; i--, code >>= 6) out[i] = (char)(0x80 | (code & 0x3f));
  out[0] = (char)(LEAD[size] | code);
  return size;
}

static uint32_t utf16_unit(const uint8_t *at, bool big_endian) {
  return big_endian ? (uint32_t)at[0] << 8 | at[1] : (uint32_t)at[1] << 8 | at[0];
}

static size_t utf16_to_utf8(const uint8_t *bytes, size_t size, char *out) {
  bool big_endian = bytes[0] == 0xfe;
  size_t length = 0;
  for (size_t i = 2; i + 1 < size; i += 2) {
    uint32_t code = utf16_unit(bytes + i, big_endian);
    uint32_t next = i + 3 < size ? utf16_unit(bytes + i + 2, big_endian) : 0;
    if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
      code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
      i += 2;
    }
    length += put_utf8(code, out + length);
  }
  return length;
}

char *text_decode(const char *bytes, size_t size, problem *why) {
  char *text = malloc(2 * size + 1);
  if (!text) {
    problem_out_of_memory(why);
    return NULL;
  }
  if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0)) {
    size = utf16_to_utf8((const uint8_t *)bytes, size, text);
  } else {
    memcpy(text, bytes, size);
  }
  text[size] = '\0';
  if (strlen(text) == size) return text;
  free(text);
  problem_set(why, "is not text; save it as UTF-8");
  return NULL;
}

static const char *reason(int error) {
  if (error == ENOENT) return "no such file";
  return error == EACCES ? "permission denied" : strerror(error);
}

char *text_read_file(const char *path, int *error, problem *why) {
  size_t size = 0;
  char *bytes = os_read_file(path, TEXT_MAX_FILE_SIZE, &size);
  *error = bytes || errno == EFBIG ? 0 : errno;
  if (*error) {
    problem_set(why, "%s: %s", path, reason(*error));
    return NULL;
  }
  if (!bytes) {
    problem_set(why, "%s: is larger than 64 KiB; is it the right file?", path);
    return NULL;
  }
  char *text = text_decode(bytes, size, why);
  free(bytes);
  if (!text) problem_set(why, "%s: %s", path, why->text);
  return text;
}

char *text_next_line(char **cursor) {
  char *line = *cursor;
  if (!*line) return NULL;
  char *end = line + strcspn(line, "\r\n");
  *cursor = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
  *end = '\0';
  return line;
}

size_t text_blank_size(const char *text) {
  for (size_t i = 0; i < sizeof BLANKS / sizeof *BLANKS; i++) {
    if (text_starts_with(text, BLANKS[i])) return strlen(BLANKS[i]);
  }
  return 0;
}

char *text_trim(char *text) {
  while (text_blank_size(text)) text += text_blank_size(text);
  char *end = text;
  for (char *at = text; *at;) {
    size_t blank = text_blank_size(at);
    at += blank ? blank : 1;
    if (!blank) end = at;
  }
  *end = '\0';
  return text;
}

static int lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

void text_lower(char *text) {
  for (; *text; text++) *text = (char)lower(*text);
}

static bool same_letters(const char *one, const char *other, size_t size) {
  for (size_t i = 0; i < size; i++) {
    if (lower(one[i]) != lower(other[i])) return false;
  }
  return true;
}

bool text_starts_with(const char *text, const char *prefix_in_any_case) {
  return same_letters(text, prefix_in_any_case, strlen(prefix_in_any_case));
}

bool text_equals(const char *text, const char *other_in_any_case) {
  return same_letters(text, other_in_any_case, strlen(other_in_any_case) + 1);
}

int text_choice(const char *word, const char *choices) {
  for (int index = 0;; index++) {
    size_t size = strcspn(choices, "|");
    if (size == strlen(word) && same_letters(word, choices, size)) return index;
    if (!choices[size]) return -1;
    choices += size + 1;
  }
}

/* The size of the character at the start, or 0 if it is the end or not UTF-8. */
static size_t character_size(const uint8_t *at) {
  static const uint32_t LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
  if (*at < 0x80) return *at != 0;
  if (*at < 0xc0 || *at >= 0xf8) return 0;
  size_t size = 2 + (size_t)(*at >= 0xe0) + (size_t)(*at >= 0xf0);
  uint32_t code = *at & (0x7fU >> size);
  for (size_t i = 1; i < size; i++) {
    if ((at[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (at[i] & 0x3fU);
  }
  bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < LEAST[size] || code > 0x10ffff || surrogate ? 0 : size;
}

size_t text_valid_size(const char *text) {
  size_t valid = 0;
  for (size_t size = 1; size > 0; valid += size)
    size = character_size((const uint8_t *)text + valid);
  return valid;
}

char *text_statement(char *line) {
  char *text = text_trim(line);
  if (*text == '#' || *text == ';') *text = '\0';
  size_t length = strlen("export");
  bool exported = text_starts_with(text, "export") && text_blank_size(text + length);
  return exported ? text_trim(text + length) : text;
}

static char *quoted_value(char *inside, const char *closing, problem *why) {
  char *end = strstr(inside, closing);
  if (!end) {
    problem_set(why, "the closing quote is missing");
    return NULL;
  }
  const char *rest = text_trim(end + strlen(closing));
  if (*rest && *rest != '#') {
    problem_set(why, "text follows the closing quote; quote the whole value");
    return NULL;
  }
  *end = '\0';
  return text_trim(inside);
}

char *text_value(char *written, problem *why) {
  char *text = text_trim(written);
  for (size_t i = 0; i < sizeof QUOTES / sizeof *QUOTES; i++) {
    if (text_starts_with(text, QUOTES[i].opening)) {
      return quoted_value(text + strlen(QUOTES[i].opening), QUOTES[i].closing, why);
    }
  }
  for (char *at = text; *at; at++) {
    size_t blank = text_blank_size(at);
    if ((blank || at == text) && at[blank] == '#') {
      *at = '\0';
      break;
    }
  }
  return text_trim(text);
}

bool text_resembles_token(const char *text) {
  static const char HEX[] = TEXT_DIGITS "abcdefABCDEF";
  for (; *text; text++) {
    if (!text_starts_with(text, "clpool")) continue;
    const char *version = text + strlen("clpool");
    if (version[0] < '0' || version[0] > '9' || version[1] != '.') continue;
    const char *id = version + 2;
    size_t id_size = strspn(id, HEX);
    if (id_size > 0 && id[id_size] == '.' && strspn(id + id_size + 1, HEX) >= 8) return true;
  }
  return false;
}

bool text_reject(const char *value, const char *verdict, problem *why) {
  if (text_resembles_token(value)) return problem_set(why, "a token %s", verdict);
  return problem_set(why, "\"%s\" %s", value, verdict);
}
