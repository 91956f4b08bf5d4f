#include "util/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

digest digest_of(const void *bytes, size_t size) {
  XXH128_hash_t hash = XXH3_128bits(bytes, size);
  return (digest){hash.low64, hash.high64};
}
