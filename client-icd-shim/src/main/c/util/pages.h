/* Zeroed pages at addresses that a device can have too. */
#ifndef CLPOOL_UTIL_PAGES_H
#define CLPOOL_UTIL_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Maps the pages around a range, unless something lies there. Unless they are `is_open`, they only
 * keep the addresses from other use. */
bool pages_map_at(uintptr_t address, size_t size, bool is_open);

/* The same in the part of the address space that workers keep free. The alignment is zero or a
 * power of two. Zero if there is no room. */
uintptr_t pages_map_anywhere(size_t size, size_t alignment, bool is_open);

void pages_unmap(uintptr_t address, size_t size);

static inline uint8_t *pointer_at(uintptr_t address) {
  return (uint8_t *)address; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
