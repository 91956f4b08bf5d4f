/* Runs of bytes, which may hold NULs and need not be UTF-8, and a map keyed by them. */
#ifndef CLPOOL_SOURCE_TEXT_H
#define CLPOOL_SOURCE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "source/arena.h"

typedef struct {
  const char *at;
  size_t size;
} pp_span;

/* The two arguments of "%.*s". */
#define PP_PRINT(span) (int)(span).size, (span).at

static inline pp_span pp_span_of(const char *string) { return (pp_span){string, strlen(string)}; }

static inline pp_span pp_between(const char *begin, const char *end) {
  return (pp_span){begin, (size_t)(end - begin)};
}

static inline bool pp_equal(pp_span a, pp_span b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.at, b.at, a.size) == 0);
}

static inline bool pp_is(pp_span span, const char *word) {
  return pp_equal(span, pp_span_of(word));
}

static inline bool pp_starts_with(pp_span span, const char *prefix) {
  return span.size >= strlen(prefix) && memcmp(span.at, prefix, strlen(prefix)) == 0;
}

uint64_t pp_hash(pp_span span);

/* Text that grows in an arena. Start it as {.arena = arena}. */
typedef struct {
  pp_arena *arena;
  char *bytes;
  size_t size;
  size_t capacity;
} pp_text;

void pp_add(pp_text *text, pp_span span);
void pp_add_char(pp_text *text, char c);
void pp_add_list(pp_text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void pp_add_format(pp_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The text so far, followed by a NUL. */
pp_span pp_text_span(const pp_text *text);

/* A copy that is followed by a NUL. */
pp_span pp_duplicate(pp_arena *arena, pp_span span);

pp_span pp_format(pp_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Start it as {.arena = arena}. It copies its keys. */
typedef struct {
  pp_arena *arena;
  struct pp_entry **buckets;
  size_t bucket_count;
  size_t count;
} pp_map;

/* The key's value, or NULL. */
void *pp_find(const pp_map *map, pp_span key);

/* The key's value, which is made of zeroes if it is new. Values never move. */
void *pp_intern(pp_map *map, pp_span key, size_t value_size);

#endif
