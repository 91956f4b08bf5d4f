#include "session/segment.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/sizes.h"

/* A file that could shrink would let the worker end this process with SIGBUS. */
static bool is_safe(int fd, uint64_t size) {
  struct stat status;
  int seals = fcntl(fd, F_GET_SEALS);
  return seals >= 0 && (seals & F_SEAL_SHRINK) && fstat(fd, &status) == 0 &&
         (uint64_t)status.st_size >= size;
}

bool segment_attach(session *owner, const Clpool__Segment *message) {
  int fd = stream_take_descriptor(owner->stream);
  if (fd < 0) return false;
  void *bytes = MAP_FAILED;
  if (message->id != 0 && !id_map_get(&owner->segments, message->id) &&
      is_safe(fd, message->size)) {
    bytes = mmap(NULL, message->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  }
  close(fd);
  if (bytes == MAP_FAILED) return false;
  /* A forked child must neither change the parent's buffers nor keep them alive. */
  madvise(bytes, message->size, MADV_DONTFORK);
  segment *self = malloc(sizeof *self);
  if (!self || !id_map_put(&owner->segments, message->id, self)) {
    munmap(bytes, message->size);
    free(self);
    return false;
  }
  *self = (segment){bytes, message->size, 1};
  return true;
}

uint8_t *segment_bytes(const session *owner, uint64_t id, uint64_t offset, uint64_t size) {
  const segment *self = id_map_get(&owner->segments, id);
  return self && size_fits(offset, size, self->size) ? self->bytes + offset : NULL;
}

void segment_release(segment *self) {
  if (!self || --self->references > 0) return;
  munmap(self->bytes, self->size);
  free(self);
}
