#include "core/identity.h"

#include <string.h>

#include "support/expect.h"

typedef struct {
  const char *name;
  const char *vendor;
  const char *version;
} driver;

static Clpool__Property text(cl_platform_info name, const char *value) {
  Clpool__Property property = CLPOOL__PROPERTY__INIT;
  property.name = name;
  property.value = (ProtobufCBinaryData){value ? strlen(value) + 1 : 0, (uint8_t *)value};
  return property;
}

static identity of_two(driver first, driver second) {
  Clpool__Property properties[2][3];
  Clpool__Property *listed[2][3];
  Clpool__DeviceDescription descriptions[2];
  Clpool__LeasedDevice devices[2];
  for (uint32_t i = 0; i < 2; i++) {
    const driver *each = i == 0 ? &first : &second;
    properties[i][0] = text(CL_PLATFORM_NAME, each->name);
    properties[i][1] = text(CL_PLATFORM_VENDOR, each->vendor);
    properties[i][2] = text(CL_PLATFORM_VERSION, each->version);
    for (size_t j = 0; j < 3; j++) listed[i][j] = &properties[i][j];
    descriptions[i] = (Clpool__DeviceDescription){.n_platform = 3, .platform = listed[i]};
    devices[i] = (Clpool__LeasedDevice){.description = i};
  }
  return identity_of(&(Clpool__Lease){
      .n_devices = 2,
      .devices = (Clpool__LeasedDevice *[]){&devices[0], &devices[1]},
      .descriptions = (Clpool__DeviceDescription *[]){&descriptions[0], &descriptions[1]}});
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
  expect_identity(identity_of(NULL), "clpool", "OpenCL 3.0 via clpool ", 3);
}
