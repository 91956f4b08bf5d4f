#include "api/identity.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "objects/device.h"

#define QUOTED(words) #words
#define TEXT_OF(macro) QUOTED(macro)

static const char OWN_NAME[] = "clpool";
static const char OWN_VERSION[] = "OpenCL 3.0";

/* Empty if the node gave none. */
static const char *answer(size_t device, cl_platform_info name) {
  const blob *value = property_find(the_platform.devices[device]->facts->platform, name);
  return value && value->len > 0 && memchr(value->data, '\0', value->len)
             ? (const char *)value->data
             : "";
}

static bool all_agree(cl_platform_info name) {
  for (size_t i = 1; i < the_platform.device_count; i++) {
    if (strcmp(answer(i, name), answer(0, name)) != 0) return false;
  }
  return true;
}

/* What a program works around in any of the drivers, it should work around here. */
static const char *oldest_version(void) {
  const char *oldest = answer(0, CL_PLATFORM_VERSION);
  for (size_t i = 1; i < the_platform.device_count; i++) {
    const char *other = answer(i, CL_PLATFORM_VERSION);
    if (strverscmp(other, oldest) < 0) oldest = other;
  }
  return oldest;
}

/* Whether it starts with "OpenCL MAJOR.MINOR", as the specification requires. */
static bool is_version(const char *text) {
  return strncmp(text, "OpenCL ", 7) == 0 && isdigit((unsigned char)text[7]) && text[8] == '.' &&
         isdigit((unsigned char)text[9]);
}

identity identity_of(void) {
  identity self = {.name = OWN_NAME, .vendor = OWN_NAME};
  const char *version = OWN_VERSION;
  if (the_platform.device_count > 0 && *answer(0, CL_PLATFORM_NAME) &&
      all_agree(CL_PLATFORM_NAME) && all_agree(CL_PLATFORM_VENDOR)) {
    self.name = answer(0, CL_PLATFORM_NAME);
    self.vendor = answer(0, CL_PLATFORM_VENDOR);
    if (is_version(oldest_version())) version = oldest_version();
  }
  /* The number tells which calls exist. As with devices, it is 3.0 from 2.0 on. */
  const char *number = version[7] >= '2' ? OWN_VERSION : version;
  (void)snprintf(self.version, sizeof self.version, "%.10s%.900s via clpool %s", number,
                 version + strlen(OWN_VERSION), TEXT_OF(CLPOOL_VERSION));
  self.numeric_version = CL_MAKE_VERSION((cl_uint)(number[7] - '0'), (cl_uint)(number[9] - '0'), 0);
  return self;
}
