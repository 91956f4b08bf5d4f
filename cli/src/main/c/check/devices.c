/* The programs of `clpool check` take the first platform and its devices. They are linked with
 * --wrap for the two calls below, so that with CHECK_DEVICE=ID they find only that device. */
#include "check/devices.h"

#include <CL/cl_ext.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLATFORMS = 64, MOST_DEVICES = 256 };

cl_int all_platform_ids(cl_uint entries, cl_platform_id *platforms,
                        cl_uint *count) __asm__("__real_clGetPlatformIDs");
cl_int chosen_platform_ids(cl_uint entries, cl_platform_id *platforms,
                           cl_uint *count) __asm__("__wrap_clGetPlatformIDs");
cl_int all_device_ids(cl_platform_id platform, cl_device_type type, cl_uint entries,
                      cl_device_id *devices, cl_uint *count) __asm__("__real_clGetDeviceIDs");
cl_int chosen_device_ids(cl_platform_id platform, cl_device_type type, cl_uint entries,
                         cl_device_id *devices, cl_uint *count) __asm__("__wrap_clGetDeviceIDs");

static KnownDevice known[MOST_DEVICES];
static uint64_t kinds[MOST_DEVICES];
static size_t known_count;

/* FNV-1a over the answer to a query. */
static uint64_t mix(uint64_t hash, cl_device_id device, cl_device_info name) {
  unsigned char answer[1024] = "";
  clGetDeviceInfo(device, name, sizeof answer, answer, NULL);
  for (size_t i = 0; i < sizeof answer; i++) hash = (hash ^ answer[i]) * 0x100000001b3U;
  return hash;
}

static uint64_t kind_of(cl_device_id device) {
  static char extensions[1 << 16];
  extensions[0] = '\0';
  clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions - 1, extensions, NULL);
  uint64_t kind = mix(mix(0xcbf29ce484222325U, device, CL_DEVICE_NAME), device, CL_DRIVER_VERSION);
  if (strstr(extensions, "cl_khr_device_uuid")) return mix(kind, device, CL_DEVICE_UUID_KHR);
  if (strstr(extensions, "cl_khr_pci_bus_info")) {
    return mix(kind, device, CL_DEVICE_PCI_BUS_INFO_KHR);
  }
  return kind;
}

static void add_device(cl_platform_id platform, cl_device_id device) {
  uint64_t kind = kind_of(device);
  unsigned place = 0;
  for (size_t i = 0; i < known_count; i++) place += kinds[i] == kind;
  kinds[known_count] = kind;
  KnownDevice *added = &known[known_count++];
  *added = (KnownDevice){.platform = platform, .device = device};
  (void)snprintf(added->id, sizeof added->id, "%016" PRIx64 "-%u", kind, place);
}

static void find_devices(void) {
  cl_platform_id platforms[MOST_PLATFORMS];
  cl_uint platform_count = 0;
  if (all_platform_ids(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS) return;
  for (cl_uint p = 0; p < platform_count && p < MOST_PLATFORMS; p++) {
    cl_device_id devices[MOST_DEVICES];
    cl_uint count = 0;
    if (all_device_ids(platforms[p], CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &count) !=
        CL_SUCCESS) {
      continue;
    }
    for (cl_uint d = 0; d < count && known_count < MOST_DEVICES; d++) {
      add_device(platforms[p], devices[d]);
    }
  }
}

const KnownDevice *known_devices(size_t *count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_devices);
  *count = known_count;
  return known;
}

/* Null if no choice was made. */
static const KnownDevice *chosen(void) {
  const char *id = getenv("CHECK_DEVICE");
  if (!id) return NULL;
  size_t count = 0;
  const KnownDevice *all = known_devices(&count);
  for (size_t i = 0; i < count; i++) {
    if (strcmp(all[i].id, id) == 0) return &all[i];
  }
  (void)fputs("the device is not offered\n", stderr);
  exit(1);
}

cl_int chosen_platform_ids(cl_uint entries, cl_platform_id *platforms, cl_uint *count) {
  cl_int status = all_platform_ids(entries, platforms, count);
  const KnownDevice *only = chosen();
  if (status != CL_SUCCESS || !only) return status;
  if (platforms) platforms[0] = only->platform;
  if (count) *count = 1;
  return CL_SUCCESS;
}

cl_int chosen_device_ids(cl_platform_id platform, cl_device_type type, cl_uint entries,
                         cl_device_id *devices, cl_uint *count) {
  cl_int status = all_device_ids(platform, type, entries, devices, count);
  const KnownDevice *only = chosen();
  if (status != CL_SUCCESS || !only) return status;
  if (devices) devices[0] = only->device;
  if (count) *count = 1;
  return CL_SUCCESS;
}
