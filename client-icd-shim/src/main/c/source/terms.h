/* What bundle.h and the parts beneath it both speak of. */
#ifndef CLPOOL_SOURCE_TERMS_H
#define CLPOOL_SOURCE_TERMS_H

#include <stddef.h>

/* A header given to clCompileProgram. */
typedef struct {
  const char *name;
  const char *text;
  size_t size;
} embedded_header;

typedef enum { BUNDLE_OK, BUNDLE_BAD_OPTIONS, BUNDLE_TOO_LARGE, BUNDLE_NO_MEMORY } bundle_status;

#endif
