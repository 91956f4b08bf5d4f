/* The digests by which the shim tells which blocks of a buffer have changed. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "jni/jni_support.h"

NATIVE(void, digest, jlong from, jlong size, jint block, jlong to) {
  XXH128_hash_t *digest = pointer(to);
  for (jlong done = 0; done < size; done += block) {
    *digest++ = XXH3_128bits(pointer(from + done), size - done < block ? size - done : block);
  }
}
