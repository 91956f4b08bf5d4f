/* Memory that is reused from call to call. All zeros is empty. */
#ifndef CLPOOL_UTIL_SCRATCH_H
#define CLPOOL_UTIL_SCRATCH_H

#include <stdlib.h>

typedef struct {
  void *bytes;
  size_t capacity;
} scratch;

/* NULL if memory ran out. */
static inline void *scratch_borrow(scratch *self, size_t size) {
  if (size >= self->capacity) {
    free(self->bytes);
    self->bytes = malloc(size * 2 + 1);
    self->capacity = self->bytes ? size * 2 + 1 : 0;
  }
  return self->bytes;
}

#endif
