#include "core/identity.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/device.h"

#define QUOTED(words) #words
#define TEXT_OF(macro) QUOTED(macro)

static const char OWN_NAME[] = "clpool";
static const char OWN_VERSION[] = "OpenCL 3.0";

/* Empty if the node gave none. */
static const char *answer(const Clpool__Lease *lease, size_t device, cl_platform_info name) {
  const Clpool__DeviceDescription *of = lease->descriptions[lease->devices[device]->description];
  const ProtobufCBinaryData *value = property_find(of->platform, of->n_platform, name);
  return value && value->len > 0 && memchr(value->data, '\0', value->len)
             ? (const char *)value->data
             : "";
}

static bool all_agree(const Clpool__Lease *lease, cl_platform_info name) {
  for (size_t i = 1; i < lease->n_devices; i++) {
    if (strcmp(answer(lease, i, name), answer(lease, 0, name)) != 0) return false;
  }
  return true;
}

/* What a program works around in any of the drivers, it should work around here. */
static const char *oldest_version(const Clpool__Lease *lease) {
  const char *oldest = answer(lease, 0, CL_PLATFORM_VERSION);
  for (size_t i = 1; i < lease->n_devices; i++) {
    const char *other = answer(lease, i, CL_PLATFORM_VERSION);
    if (strverscmp(other, oldest) < 0) oldest = other;
  }
  return oldest;
}

/* Whether it starts with "OpenCL MAJOR.MINOR", as the specification requires. */
static bool is_version(const char *text) {
  return strncmp(text, "OpenCL ", 7) == 0 && isdigit((unsigned char)text[7]) && text[8] == '.' &&
         isdigit((unsigned char)text[9]);
}

identity identity_of(const Clpool__Lease *lease) {
  identity self = {.name = OWN_NAME, .vendor = OWN_NAME};
  const char *version = OWN_VERSION;
  if (lease && lease->n_devices > 0 && *answer(lease, 0, CL_PLATFORM_NAME) &&
      all_agree(lease, CL_PLATFORM_NAME) && all_agree(lease, CL_PLATFORM_VENDOR)) {
    self.name = answer(lease, 0, CL_PLATFORM_NAME);
    self.vendor = answer(lease, 0, CL_PLATFORM_VENDOR);
    if (is_version(oldest_version(lease))) version = oldest_version(lease);
  }
  /* The number tells which calls exist. As with devices, it is 3.0 from 2.0 on. */
  const char *number = version[7] >= '2' ? OWN_VERSION : version;
  (void)snprintf(self.version, sizeof self.version, "%.10s%.900s via clpool %s", number,
                 version + strlen(OWN_VERSION), TEXT_OF(CLPOOL_VERSION));
  self.numeric_version = CL_MAKE_VERSION((cl_uint)(number[7] - '0'), (cl_uint)(number[9] - '0'), 0);
  return self;
}
