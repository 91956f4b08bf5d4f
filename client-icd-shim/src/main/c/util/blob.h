/* Bytes that someone else owns. */
#ifndef CLPOOL_UTIL_BLOB_H
#define CLPOOL_UTIL_BLOB_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  size_t len;
  uint8_t *data;
} blob;

static inline bool blobs_are_equal(blob a, blob b) {
  return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

#endif
