/* The host's devices as `clpool check` knows them. */
#pragma once

#include <CL/cl.h>

typedef struct {
  cl_platform_id platform;
  cl_device_id device;
  /* The same directly and through the pool: made of the device's name, its driver's version, its
   * UUID or PCI address if it has one, and its place among the devices that share all these. */
  char id[32];
} KnownDevice;

/* The devices of all platforms, in an array that is never freed. */
const KnownDevice *known_devices(size_t *count);
