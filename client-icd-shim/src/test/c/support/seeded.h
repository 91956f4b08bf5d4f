/* Numbers for property tests: the same on every run, so that a failure can be repeated. */
#ifndef CLPOOL_TEST_SUPPORT_SEEDED_H
#define CLPOOL_TEST_SUPPORT_SEEDED_H

#include <stddef.h>
#include <stdint.h>

static inline size_t below(size_t bound) {
  static uint64_t state = 20261225;
  state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (size_t)(state >> 33) % bound;
}

#endif
