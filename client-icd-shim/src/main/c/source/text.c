#include "source/text.h"

#include <stdalign.h>
#include <stdio.h>

struct pp_entry {
  struct pp_entry *next;
  uint64_t hash;
  pp_span key;
  alignas(max_align_t) char value[];
};

/* FNV-1a, with the high bits folded into those that choose a bucket. */
uint64_t pp_hash(pp_span span) {
  uint64_t hash = UINT64_C(0xcbf29ce484222325);
  for (size_t i = 0; i < span.size; i++) {
    hash = (hash ^ (unsigned char)span.at[i]) * UINT64_C(0x100000001b3);
  }
  return hash ^ (hash >> 32);
}

static char *extend(pp_text *text, size_t size) {
  if (text->size + size >= text->capacity) {
    text->capacity = 2 * (text->size + size) + 16;
    char *bytes = pp_allocate(text->arena, text->capacity);
    if (text->bytes) memcpy(bytes, text->bytes, text->size);
    text->bytes = bytes;
  }
  text->size += size;
  return text->bytes + text->size - size;
}

void pp_add(pp_text *text, pp_span span) {
  if (span.size > 0) memcpy(extend(text, span.size), span.at, span.size);
}

void pp_add_char(pp_text *text, char c) { *extend(text, 1) = c; }

void pp_add_list(pp_text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int size = vsnprintf(NULL, 0, format, again);
  va_end(again);
  if (size < 0) pp_give_up(text->arena->budget, BUNDLE_NO_MEMORY, "out of memory");
  (void)vsnprintf(extend(text, (size_t)size), (size_t)size + 1, format, arguments);
}

void pp_add_format(pp_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  pp_add_list(text, format, arguments);
  va_end(arguments);
}

pp_span pp_text_span(const pp_text *text) {
  return (pp_span){text->bytes ? text->bytes : "", text->size};
}

pp_span pp_duplicate(pp_arena *arena, pp_span span) {
  return (pp_span){memcpy(pp_allocate(arena, span.size + 1), span.at, span.size), span.size};
}

pp_span pp_format(pp_arena *arena, const char *format, ...) {
  pp_text text = {.arena = arena};
  va_list arguments;
  va_start(arguments, format);
  pp_add_list(&text, format, arguments);
  va_end(arguments);
  return pp_text_span(&text);
}

void *pp_find(const pp_map *map, pp_span key) {
  if (map->bucket_count == 0) return NULL;
  pp_spend(map->arena->budget, 1 + key.size / 16);
  uint64_t hash = pp_hash(key);
  for (struct pp_entry *entry = map->buckets[hash & (map->bucket_count - 1)]; entry;
       entry = entry->next) {
    if (entry->hash == hash && pp_equal(entry->key, key)) return entry->value;
    pp_spend(map->arena->budget, 1);
  }
  return NULL;
}

static void link_entry(pp_map *map, struct pp_entry *entry) {
  struct pp_entry **bucket = &map->buckets[entry->hash & (map->bucket_count - 1)];
  entry->next = *bucket;
  *bucket = entry;
}

static void add_buckets(pp_map *map) {
  pp_map old = *map;
  map->bucket_count = old.bucket_count ? 4 * old.bucket_count : 64;
  map->buckets = pp_allocate(map->arena, map->bucket_count * sizeof(struct pp_entry *));
  for (size_t i = 0; i < old.bucket_count; i++) {
    for (struct pp_entry *entry = old.buckets[i], *next; entry; entry = next) {
      next = entry->next;
      link_entry(map, entry);
    }
  }
}

void *pp_intern(pp_map *map, pp_span key, size_t value_size) {
  void *value = pp_find(map, key);
  if (value) return value;
  if (map->count == map->bucket_count) add_buckets(map);
  struct pp_entry *entry = pp_allocate(map->arena, sizeof(*entry) + value_size + key.size);
  entry->hash = pp_hash(key);
  entry->key = (pp_span){memcpy(entry->value + value_size, key.at, key.size), key.size};
  link_entry(map, entry);
  map->count++;
  return entry->value;
}
