#include "settings/text.h"

#include <errno.h>
#include <iconv.h>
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

/* Appends to *out the UTF-8 of as many bytes as are valid. Gives how many bytes that left over. */
static size_t convert(const char *encoding, const char *bytes, size_t size, char **out,
                      size_t room) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if ((intptr_t)converter == -1) return size;
  (void)iconv(converter, (char **)&bytes, &size, out, &room);
  iconv_close(converter);
  return size;
}

size_t text_valid_size(const char *text) {
  /* glibc would let through what lies past U+10FFFF, which protobuf refuses. */
  size_t size = 0;
  while (text[size] && strncmp(text + size, "\xf4\x90", 2) < 0) size++;
  char *copy = malloc(size + 1);
  char *end = copy;
  size_t left = copy ? convert("UTF-8", text, size, &end, size) : size;
  free(copy);
  return size - left;
}

char *text_decode(const char *bytes, size_t size, problem *why) {
  char *text = calloc(2 * size + 1, 1);
  if (!text) {
    problem_out_of_memory(why);
    return NULL;
  }
  bool marked = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
  char *end = marked ? text : mempcpy(text, bytes, size);
  bool whole = !marked || convert("UTF-16", bytes, size, &end, 2 * size) == 0;
  if (whole && text + strlen(text) == end) return text;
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

bool text_each_statement(const char *path, char *text, text_taker *take, void *context,
                         problem *why) {
  for (int number = 1; *text; number++) {
    char *line = text;
    char *end = line + strcspn(line, "\r\n");
    text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    line = text_trim(line);
    if (!*line || *line == '#' || *line == ';') continue;
    size_t length = strlen("export");
    if (text_starts_with(line, "export") && text_blank_size(line + length)) line += length;
    if (!take(text_trim(line), number, context, why)) {
      return problem_set(why, "%s:%d: %s", path, number, why->text);
    }
  }
  return true;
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
