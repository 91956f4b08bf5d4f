#include "util/pages.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/sizes.h"

/* As session.proto has them for CreateBuffer.address. */
#define FIRST_ADDRESS ((uintptr_t)1 << 45)
#define ADDRESS_BYTES ((size_t)1 << 43)

/* Where something is in the way, the search goes on this much further. */
#define STRIDE (64 * MIB)

static size_t into_page(uintptr_t address) { return address % (size_t)getpagesize(); }

bool pages_map_at(uintptr_t address, size_t size, bool is_open) {
  void *wanted = pointer_at(address - into_page(address));
  size += into_page(address);
  void *found = mmap(wanted, size, is_open ? PROT_READ | PROT_WRITE : PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  if (found == wanted) return true;
  if (found != MAP_FAILED) {
    munmap(found, size);
    errno = EEXIST;
  }
  return false;
}

/* It goes round the whole range before it uses an address again, so that a worker has long let go
 * of what lay there. Open and closed pages cannot join, so each kind has half of the range. */
uintptr_t pages_map_anywhere(size_t size, bool is_open) {
  static size_t next[2];
  const size_t half = ADDRESS_BYTES / 2;
  for (size_t searched = 0; searched < half && size < half; searched += STRIDE) {
    size_t offset = size_fits(next[is_open], size, half) ? next[is_open] : 0;
    uintptr_t address = FIRST_ADDRESS + (is_open ? 0 : half) + offset;
    bool is_mapped = pages_map_at(address, size, is_open);
    next[is_open] = offset + (is_mapped ? size : STRIDE);
    /* A huge page would fill the unused parts of many slots. */
    if (is_mapped && size == PAGES_SLOT) (void)madvise(pointer_at(address), size, MADV_NOHUGEPAGE);
    if (is_mapped) return address;
    if (errno != EEXIST) break;
  }
  return 0;
}

void pages_unmap(uintptr_t address, size_t size) {
  munmap(pointer_at(address - into_page(address)), into_page(address) + size);
}
