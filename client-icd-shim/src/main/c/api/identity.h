/* What the platform calls itself. Programs choose kernels and workarounds by it, and some refuse a
 * platform that they do not know, so it is that of the devices wherever they agree. */
#ifndef CLPOOL_API_IDENTITY_H
#define CLPOOL_API_IDENTITY_H

#include "util/opencl.h"

typedef struct {
  /* Both lie in the devices' facts, or are constants. */
  const char *name;
  const char *vendor;
  char version[1024];
  cl_version numeric_version;
} identity;

/* From the devices that it has so far. */
identity identity_of(void);

#endif
