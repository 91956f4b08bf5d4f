/* clpool-describe: for each device, prints "device ID" and then "KEY VALUE" lines. */
#include <stdio.h>
#include <string.h>

#include "check/devices.h"

static char text[1 << 16];

static void print_text(const char *key, cl_int status) {
  printf("%s %.*s\n", key, status == CL_SUCCESS ? (int)strcspn(text, "\r\n") : 0, text);
}

static void print_platform(const char *key, cl_platform_id platform, cl_platform_info name) {
  print_text(key, clGetPlatformInfo(platform, name, sizeof text - 1, text, NULL));
}

static void print_device(const char *key, cl_device_id device, cl_device_info name) {
  print_text(key, clGetDeviceInfo(device, name, sizeof text - 1, text, NULL));
}

static const char *type_of(cl_device_id device) {
  cl_device_type type = 0;
  clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  if (type & CL_DEVICE_TYPE_GPU) return "GPU";
  return type & CL_DEVICE_TYPE_CPU ? "CPU" : "accelerator";
}

int main(void) {
  size_t count = 0;
  const KnownDevice *all = known_devices(&count);
  for (size_t i = 0; i < count; i++) {
    cl_device_id device = all[i].device;
    cl_ulong memory = 0;
    clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
    printf("device %s\ntype %s\nmemory %llu\n", all[i].id, type_of(device),
           (unsigned long long)memory);
    print_device("name", device, CL_DEVICE_NAME);
    print_device("vendor", device, CL_DEVICE_VENDOR);
    print_device("driver", device, CL_DRIVER_VERSION);
    print_device("version", device, CL_DEVICE_VERSION);
    print_platform("platform", all[i].platform, CL_PLATFORM_NAME);
    print_platform("platform_version", all[i].platform, CL_PLATFORM_VERSION);
  }
  return 0;
}
