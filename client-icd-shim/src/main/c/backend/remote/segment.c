#include "backend/remote/segment.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "util/sizes.h"

bool segment_attach(session *owner, const Clpool__Segment *message) {
  if (message->id == 0 || id_map_get(&owner->segments, message->id)) return false;
  void *bytes = stream_map_descriptor(owner->stream, message->size);
  if (!bytes) return false;
  segment *self = malloc(sizeof *self);
  if (!self || !id_map_put(&owner->segments, message->id, self)) {
    munmap(bytes, message->size);
    free(self);
    return false;
  }
  *self = (segment){{bytes}, message->size, 1};
  return true;
}

uint8_t *segment_bytes(const session *owner, uint64_t id, uint64_t offset, uint64_t size) {
  const segment *self = id_map_get(&owner->segments, id);
  return self && size_fits(offset, size, self->size) ? self->base.bytes + offset : NULL;
}

void backend_unshare(shared_memory *shared) {
  segment *self = (segment *)shared;
  if (!self || --self->references > 0) return;
  munmap(self->base.bytes, self->size);
  free(self);
}
