// A seeded generator (SplitMix64) that gives the same numbers on every machine.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t random_next(uint64_t *state) {
  uint64_t z = *state += 0x9e3779b97f4a7c15u;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
  return z ^ (z >> 31);
}

static inline void random_fill(uint64_t *state, void *bytes, size_t size) {
  size_t done = 0;
  for (; done + 8 <= size; done += 8) {
    uint64_t word = random_next(state);
    memcpy((char *)bytes + done, &word, 8);
  }
  uint64_t last = random_next(state);
  memcpy((char *)bytes + done, &last, size - done);
}
