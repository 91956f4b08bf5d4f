/* Arithmetic on sizes that a program or a peer chose. */
#ifndef CLPOOL_UTIL_SIZES_H
#define CLPOOL_UTIL_SIZES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

static inline size_t size_min(size_t a, size_t b) { return a < b ? a : b; }

static inline size_t size_max(size_t a, size_t b) { return a > b ? a : b; }

static inline int64_t int_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t int_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* These two stop at SIZE_MAX, which no bound admits, instead of wrapping. */
static inline size_t size_add(size_t a, size_t b) { return a > SIZE_MAX - b ? SIZE_MAX : a + b; }

static inline size_t size_times(size_t a, size_t b) {
  size_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline bool size_fits(size_t offset, size_t size, size_t limit) {
  return offset <= limit && size <= limit - offset;
}

#endif
