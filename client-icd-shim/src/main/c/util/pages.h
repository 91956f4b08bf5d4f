/* Zeroed pages at addresses that a device can have too. */
#ifndef CLPOOL_UTIL_PAGES_H
#define CLPOOL_UTIL_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Maps the pages around a range, unless something lies there. Unless they are `is_open`, they only
 * keep the addresses from other use. */
bool pages_map_at(uintptr_t address, size_t size, bool is_open);

/* Linux allows a process some 65,000 mappings, and joins those that touch. So each allocation takes
 * whole slots, of which only the pages in use cost memory. A pointer just past its end lies in them
 * too, and leads into no other. */
#define PAGES_SLOT ((size_t)1 << 16)
static inline size_t pages_slots_for(size_t size) { return (size / PAGES_SLOT + 1) * PAGES_SLOT; }

/* Maps whole slots in the part of the address space that workers keep free. Zero if there is no
 * room. */
uintptr_t pages_map_anywhere(size_t size, bool is_open);

void pages_unmap(uintptr_t address, size_t size);

static inline uint8_t *pointer_at(uintptr_t address) {
  return (uint8_t *)address; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
