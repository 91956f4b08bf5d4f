/* What the platform calls itself. Programs choose kernels and workarounds by it, and some refuse a
 * platform that they do not know, so it is that of the devices wherever they agree. */
#ifndef CLPOOL_CORE_IDENTITY_H
#define CLPOOL_CORE_IDENTITY_H

#include "clpool/control.pb-c.h"
#include "util/opencl.h"

typedef struct {
  /* Both lie in the lease, or are constants. */
  const char *name;
  const char *vendor;
  char version[1024];
  cl_version numeric_version;
} identity;

/* Of a platform with the lease's devices, or with none if it is NULL. */
identity identity_of(const Clpool__Lease *lease);

#endif
