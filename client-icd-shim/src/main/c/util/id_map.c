#include "util/id_map.h"

#include <stdlib.h>

static size_t home_of(const id_map *map, uint64_t key) {
  return (size_t)((key * UINT64_C(0x9E3779B97F4A7C15)) >> 32) & (map->capacity - 1);
}

/* The key's slot, or the empty one where it would go. */
static size_t probe(const id_map *map, uint64_t key) {
  size_t at = home_of(map, key);
  while (map->slots[at].key != 0 && map->slots[at].key != key) at = (at + 1) & (map->capacity - 1);
  return at;
}

static bool grow(id_map *map) {
  id_map larger = {.capacity = map->capacity ? map->capacity * 2 : 64, .count = map->count};
  larger.slots = calloc(larger.capacity, sizeof *larger.slots);
  if (!larger.slots) return false;
  for (size_t i = 0; i < map->capacity; i++) {
    if (map->slots[i].key != 0) larger.slots[probe(&larger, map->slots[i].key)] = map->slots[i];
  }
  free(map->slots);
  *map = larger;
  return true;
}

bool id_map_put(id_map *map, uint64_t key, void *value) {
  if (map->count * 2 >= map->capacity && !grow(map)) return false;
  map->slots[probe(map, key)] = (id_slot){key, value};
  map->count++;
  return true;
}

void *id_map_get(const id_map *map, uint64_t key) {
  return map->count == 0 ? NULL : map->slots[probe(map, key)].value;
}

void *id_map_take(id_map *map, uint64_t key) {
  if (map->count == 0) return NULL;
  size_t hole = probe(map, key);
  if (map->slots[hole].key == 0) return NULL;
  void *value = map->slots[hole].value;
  /* Move back each later entry that the hole would cut off from its home. */
  size_t mask = map->capacity - 1;
  for (size_t at = (hole + 1) & mask; map->slots[at].key != 0; at = (at + 1) & mask) {
    if (((at - home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
      map->slots[hole] = map->slots[at];
      hole = at;
    }
  }
  map->slots[hole] = (id_slot){0};
  map->count--;
  return value;
}

void id_map_drain(id_map *map, void (*visit)(void *value)) {
  id_map old = *map;
  *map = (id_map){0};
  for (size_t i = 0; i < old.capacity; i++) {
    if (old.slots[i].key != 0) visit(old.slots[i].value);
  }
  free(old.slots);
}
