/* Makes a program's source whole, so that a node's compiler needs none of the client's files. */
#ifndef CLPOOL_SOURCE_BUNDLE_H
#define CLPOOL_SOURCE_BUNDLE_H

#include "source/terms.h"

typedef struct {
  /* With a final NUL that the size does not count. */
  char *source;
  size_t source_size;
  /* The options with a space between each two, and the size of each. */
  char *options;
  size_t *option_sizes;
  size_t option_count;
  /* Unless BUNDLE_OK: the cause, for the build log. */
  char problem[512];
} bundle;

/* Puts each header in place of its #include, with #line marks that keep the client's paths in
 * logs, and takes -I out of the options. The result suits any device: conditions that only its
 * compiler can decide stay open. A header that is not found becomes an #error where it was named.
 * Reads the disk anew on each call. Any thread may call. */
bundle_status bundle_source(const char *source, size_t source_size, const char *options,
                            const embedded_header *headers, size_t header_count, bundle *result);

void bundle_free(bundle *self);

#endif
