/* What stands for a block of bytes where two copies are compared without moving either. */
#ifndef CLPOOL_UTIL_DIGEST_H
#define CLPOOL_UTIL_DIGEST_H

#include <stddef.h>
#include <stdint.h>

#define DIGEST_BLOCK ((size_t)4096)

/* XXH3's 128 bits. */
typedef struct {
  uint64_t low;
  uint64_t high;
} digest;

digest digest_of(const void *bytes, size_t size);

static inline size_t digest_count(size_t size) { return (size + DIGEST_BLOCK - 1) / DIGEST_BLOCK; }

#endif
