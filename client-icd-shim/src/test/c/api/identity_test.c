#include "api/identity.h"

#include <string.h>

#include "objects/device.h"
#include "support/expect.h"

typedef struct {
  const char *name;
  const char *vendor;
  const char *version;
} driver;

static property text(cl_platform_info name, const char *value) {
  return (property){name, {value ? strlen(value) + 1 : 0, (uint8_t *)value}};
}

static identity of_two(driver first, driver second) {
  property properties[2][3];
  device_facts facts[2];
  struct _cl_device_id devices[2];
  for (size_t i = 0; i < 2; i++) {
    const driver *each = i == 0 ? &first : &second;
    properties[i][0] = text(CL_PLATFORM_NAME, each->name);
    properties[i][1] = text(CL_PLATFORM_VENDOR, each->vendor);
    properties[i][2] = text(CL_PLATFORM_VERSION, each->version);
    facts[i] = (device_facts){.platform = {properties[i], 3}};
    devices[i].facts = &facts[i];
  }
  the_platform.devices = (cl_device_id[]){&devices[0], &devices[1]};
  the_platform.device_count = 2;
  identity found = identity_of();
  the_platform.devices = NULL;
  the_platform.device_count = 0;
  return found;
}

static void expect_identity(identity got, const char *name, const char *version, cl_uint major) {
  EXPECT(strcmp(got.name, name) == 0 && CL_VERSION_MAJOR(got.numeric_version) == major);
  EXPECT(strncmp(got.version, version, strlen(version)) == 0);
  EXPECT(strlen(got.version) > strlen(version));
}

int main(void) {
  const driver nvidia = {"NVIDIA CUDA", "NVIDIA Corporation", "OpenCL 3.0 CUDA 12.10.1"};
  const driver older = {"NVIDIA CUDA", "NVIDIA Corporation", "OpenCL 3.0 CUDA 12.9.4"};
  const driver ancient = {"NVIDIA CUDA", "NVIDIA Corporation", "OpenCL 1.2 CUDA 10.2"};
  const driver amd = {"AMD", "Advanced Micro Devices, Inc.", "OpenCL 2.1 AMD-APP (3513.0)"};
  const driver intel = {"Intel(R) OpenCL", "Intel(R) Corporation", "OpenCL 3.1 LINUX"};
  const driver odd = {"odd", "someone", "Open"};
  const driver unknown = {0};

  expect_identity(of_two(nvidia, older), "NVIDIA CUDA", "OpenCL 3.0 CUDA 12.9.4 via clpool ", 3);
  EXPECT(strcmp(of_two(nvidia, older).vendor, "NVIDIA Corporation") == 0);
  expect_identity(of_two(ancient, nvidia), "NVIDIA CUDA", "OpenCL 1.2 CUDA 10.2 via clpool ", 1);
  expect_identity(of_two(amd, amd), "AMD", "OpenCL 3.0 AMD-APP (3513.0) via clpool ", 3);
  expect_identity(of_two(intel, intel), "Intel(R) OpenCL", "OpenCL 3.0 LINUX via clpool ", 3);
  expect_identity(of_two(odd, odd), "odd", "OpenCL 3.0 via clpool ", 3);
  expect_identity(of_two(nvidia, amd), "clpool", "OpenCL 3.0 via clpool ", 3);
  EXPECT(strcmp(of_two(nvidia, amd).vendor, "clpool") == 0);
  expect_identity(of_two(unknown, unknown), "clpool", "OpenCL 3.0 via clpool ", 3);
  expect_identity(identity_of(), "clpool", "OpenCL 3.0 via clpool ", 3);
}
