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
 * of what lay there. */
uintptr_t pages_map_anywhere(size_t size, size_t alignment, bool is_open) {
  static size_t next;
  /* A worker's pages may be larger than this host's. */
  alignment = size_max(alignment, 64 * KIB);
  for (size_t searched = 0; searched < ADDRESS_BYTES && size < ADDRESS_BYTES; searched += STRIDE) {
    size_t offset = (next + alignment - 1) / alignment * alignment;
    if (!size_fits(offset, size, ADDRESS_BYTES)) offset = 0;
    bool is_mapped = pages_map_at(FIRST_ADDRESS + offset, size, is_open);
    /* A pointer just past its end must not lead into the next. */
    next = offset + (is_mapped ? size + 1 : STRIDE);
    if (is_mapped) return FIRST_ADDRESS + offset;
    if (errno != EEXIST) break;
  }
  return 0;
}

void pages_unmap(uintptr_t address, size_t size) {
  munmap(pointer_at(address - into_page(address)), into_page(address) + size);
}
