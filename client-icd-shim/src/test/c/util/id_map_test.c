/* Checks random puts and takes against an array. */
#include "util/id_map.h"

#include "support/expect.h"
#include "support/seeded.h"

enum { KEYS = 500 };

static bool present[KEYS];

static void forget(void *value) {
  EXPECT(*(bool *)value);
  *(bool *)value = false;
}

int main(void) {
  id_map map = {0};
  for (int step = 0; step < 300000; step++) {
    size_t at = below(KEYS);
    uint64_t key = (at + 1) * 4096;
    void *expected = present[at] ? &present[at] : NULL;
    EXPECT(id_map_get(&map, key) == expected);
    EXPECT(id_map_get(&map, 0) == NULL);
    if (below(2) == 0) {
      EXPECT(id_map_take(&map, key) == expected);
      present[at] = false;
    } else if (!present[at]) {
      EXPECT(id_map_put(&map, key, &present[at]));
      present[at] = true;
    }
  }
  id_map_drain(&map, forget);
  for (size_t at = 0; at < KEYS; at++) EXPECT(!present[at]);
  return 0;
}
