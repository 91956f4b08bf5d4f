/* A hash table from non-zero 64-bit keys to pointers. All zeros is an empty map. */
#ifndef CLPOOL_UTIL_ID_MAP_H
#define CLPOOL_UTIL_ID_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t key;
  void *value;
} id_slot;

typedef struct {
  id_slot *slots;
  size_t capacity;
  size_t count;
} id_map;

/* The key must be new. False if memory ran out. */
bool id_map_put(id_map *map, uint64_t key, void *value);

/* Both return NULL for a key that is not there. */
void *id_map_get(const id_map *map, uint64_t key);
void *id_map_take(id_map *map, uint64_t key);

/* Calls `visit`, which must leave this map alone, on each value. Then empties the map. It may
 * be NULL for a map that has none. */
void id_map_drain(id_map *map, void (*visit)(void *value));

#endif
