/* The platform and its devices, and the three symbols by which loaders find them. */
#include "api/platform.h"

#include <string.h>

#include "api/call.h"
#include "api/identity.h"
#include "fuse/group.h"
#include "microprogram/microprogram.h"
#include "settings/settings.h"
#include "start/start.h"
#include "util/os.h"
#include "util/sizes.h"

#define EXPORTED __attribute__((visibility("default")))

static cl_int check_platform(cl_platform_id platform) {
  if (!platform || platform == &the_platform) return CL_SUCCESS;
  return REFUSE(CL_INVALID_PLATFORM, "%p is not this platform", (void *)platform);
}

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms) {
  API_CALL();
  if (platforms ? num_entries == 0 : !num_platforms) {
    return REFUSE(CL_INVALID_VALUE, "there is no room for an answer");
  }
  /* An empty platform might come first, and most programs take the first. */
  if (!settings_get()->valid || settings_get()->brokers.count == 0) {
    if (num_platforms) *num_platforms = 0;
    return CL_PLATFORM_NOT_FOUND_KHR;
  }
  if (platforms) platforms[0] = &the_platform;
  if (num_platforms) *num_platforms = 1;
  return CL_SUCCESS;
}

static const char *chosen_name(void) {
  return settings_get()->all.values[SETTING_PLATFORM_NAME].text;
}

static cl_int get_identity(const info_query *query, cl_platform_info name) {
  identity self = identity_of();
  if (name == CL_PLATFORM_NAME)
    return info_string(query, chosen_name() ? chosen_name() : self.name);
  if (name == CL_PLATFORM_VENDOR) return info_string(query, self.vendor);
  if (name == CL_PLATFORM_VERSION) return info_string(query, self.version);
  return INFO_VALUE(query, cl_version, self.numeric_version);
}

/* SYCL says that its kernels follow stored pointers only if the platform names unified shared
 * memory. So one device that has it is enough, once the devices are known. */
static cl_int get_extensions(const info_query *query, cl_platform_info name) {
  static const cl_name_version all[] = {
      {CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd"},
      {CL_MAKE_VERSION(1, 0, 0), CL_CLPOOL_MICROPROGRAM_EXTENSION_NAME},
      {CL_MAKE_VERSION(1, 0, 0), "cl_intel_unified_shared_memory"}};
  bool has_pointers = false;
  for (cl_uint i = 0; i < the_platform.shown_count; i++) {
    has_pointers |= the_platform.devices[i]->facts->addressing != ADDRESSING_NONE;
  }
  size_t count = sizeof all / sizeof *all - !has_pointers;
  if (name != CL_PLATFORM_EXTENSIONS) return info_bytes(query, all, count * sizeof *all);
  char text[sizeof all];
  char *end = text;
  for (size_t i = 0; i < count; i++) end = stpcpy(stpcpy(end, i > 0 ? " " : ""), all[i].name);
  return info_string(query, text);
}

/* Asks no broker. Loaders call it by name as they start, and ocl-icd then reads the platform's name
 * for its log, also in programs that never use the pool. */
static cl_int get_known_info(cl_platform_id platform, cl_platform_info name, size_t room,
                             void *value, size_t *size_ret) {
  NAMED_API_CALL("clGetPlatformInfo");
  const info_query query = {room, value, size_ret};
  TRY(check_platform(platform));
  switch (name) {
    case CL_PLATFORM_PROFILE:
      return info_string(&query, "FULL_PROFILE");
    case CL_PLATFORM_VERSION:
    case CL_PLATFORM_NUMERIC_VERSION:
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR:
      return get_identity(&query, name);
    case CL_PLATFORM_EXTENSIONS:
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
      return get_extensions(&query, name);
    case CL_PLATFORM_HOST_TIMER_RESOLUTION:
      return INFO_VALUE(&query, cl_ulong, 1);
    case CL_PLATFORM_ICD_SUFFIX_KHR:
      return info_string(&query, "CLPOOL");
    default:
      return info_unknown(name);
  }
}

static bool depends_on_devices(cl_platform_info name) {
  return name == CL_PLATFORM_VERSION || name == CL_PLATFORM_NUMERIC_VERSION ||
         name == CL_PLATFORM_VENDOR || (name == CL_PLATFORM_NAME && !chosen_name());
}

cl_int platform_get_info(cl_platform_id platform, cl_platform_info name, size_t room, void *value,
                         size_t *size_ret) {
  /* An answer must not outgrow the size that this thread was just told. */
  static _Thread_local cl_platform_info measured;
  if (depends_on_devices(name) && !(value && name == measured)) start_platform();
  measured = value ? 0 : name;
  return get_known_info(platform, name, room, value, size_ret);
}

static void *find_among(const named_function *all, const char *name) {
  void *found = NULL;
  for (; name && all->name; all++) {
    if (strcmp(name, all->name) == 0)
      memcpy((void *)&found, (const void *)&all->function, sizeof found);
  }
  return found;
}

void *platform_find_function(const char *name) {
  static const named_function functions[] = {
      {"clIcdGetPlatformIDsKHR", (void (*)(void))clGetPlatformIDs},
      {"clGetPlatformInfo", (void (*)(void))get_known_info},
      {"clCreateProgramWithILKHR", (void (*)(void))clCreateProgramWithIL},
      {"clGetKernelSubGroupInfoKHR", (void (*)(void))clGetKernelSubGroupInfo},
      {"clCreateCommandQueueWithPropertiesKHR", (void (*)(void))clCreateCommandQueueWithProperties},
      {"clGetKernelSuggestedLocalWorkSizeKHR",
       (void (*)(void))clGetKernelSuggestedLocalWorkSizeKHR},
      {NULL, NULL}};
  void *found = find_among(functions, name);
  if (!found) found = find_among(command_buffer_functions, name);
  if (!found) found = find_among(microprogram_functions, name);
  if (!found) found = find_among(usm_functions, name);
  return found ? found : find_among(command_recording_functions, name);
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *func_name) {
  return platform == &the_platform ? platform_find_function(func_name) : NULL;
}

EXPORTED cl_int clIcdGetPlatformIDsKHR(cl_uint num_entries, cl_platform_id *platforms,
                                       cl_uint *num_platforms) {
  return clGetPlatformIDs(num_entries, platforms, num_platforms);
}

EXPORTED void *clGetExtensionFunctionAddress(const char *func_name) {
  return platform_find_function(func_name);
}

EXPORTED cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info param_name,
                                  size_t param_value_size, void *param_value,
                                  size_t *param_value_size_ret) {
  return get_known_info(platform, param_name, param_value_size, param_value, param_value_size_ret);
}

cl_int clUnloadPlatformCompiler(cl_platform_id platform) {
  return platform == &the_platform ? CL_SUCCESS : CL_INVALID_PLATFORM;
}

cl_int clUnloadCompiler(void) { return CL_SUCCESS; }

cl_int check_device_type(cl_device_type type) {
  cl_device_type known = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU |
                         CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
  /* Some bindings widen CL_DEVICE_TYPE_ALL with its sign. */
  if ((cl_uint)type == CL_DEVICE_TYPE_ALL || (type != 0 && (type & ~known) == 0)) return CL_SUCCESS;
  return REFUSE(CL_INVALID_DEVICE_TYPE, "no such device type: 0x%llX", (unsigned long long)type);
}

cl_int platform_find_devices(cl_device_type type, cl_uint room, cl_device_id *devices,
                             cl_uint *found) {
  cl_uint count = 0;
  for (cl_uint i = 0; i < the_platform.shown_count; i++) {
    if (!device_has_type(the_platform.devices[i], type)) continue;
    if (devices && count < room) devices[count] = the_platform.devices[i];
    count++;
  }
  if (found) *found = count;
  return count > 0 ? CL_SUCCESS : REFUSE(CL_DEVICE_NOT_FOUND, "the job has no device of this type");
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type device_type, cl_uint num_entries,
                      cl_device_id *devices, cl_uint *num_devices) {
  start_platform();
  API_CALL();
  TRY(check_platform(platform));
  TRY(check_device_type(device_type));
  if (devices ? num_entries == 0 : !num_devices) {
    return REFUSE(CL_INVALID_VALUE, "there is no room for an answer");
  }
  return platform_find_devices(device_type, num_entries, devices, num_devices);
}

/* The one answer about a device that only its worker knows: KiB in all, and in the largest block.
 * For a fused device, the least of its members'. */
static cl_int info_free_memory(const info_query *query, cl_device_id device, size_t driver_size) {
  size_t least[2] = {SIZE_MAX, SIZE_MAX};
  cl_int status = CL_OUT_OF_RESOURCES;
  EACH_MEMBER(member, device) {
    site *where = NULL;
    size_t kib[2];
    if (placement_enter(NULL, member, &where) != CL_SUCCESS) continue;
    if (backend_get_free_memory(where->at, kib) == CL_SUCCESS) {
      for (size_t i = 0; i < 2; i++) least[i] = size_min(least[i], kib[i]);
      status = CL_SUCCESS;
    }
    placement_leave(where);
  }
  TRY(status);
  /* AMD's drivers give the total alone where there is no room for more. */
  bool has_room = driver_size >= sizeof least && query->room >= sizeof least;
  return info_bytes(query, least, has_room ? sizeof least : sizeof least[0]);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(device, &device_kind));
  if (param_name == CL_DEVICE_PLATFORM) return INFO_VALUE(&query, cl_platform_id, &the_platform);
  if (param_name == CL_DEVICE_PARENT_DEVICE)
    return INFO_VALUE(&query, cl_device_id, device->parent);
  if (param_name == CL_DEVICE_REFERENCE_COUNT) {
    return INFO_VALUE(&query, cl_uint, device->base.program_references);
  }
  /* A fused device is not divided: its members' parts would not be one device. */
  if (fuse_is_fused(device) && param_name >= CL_DEVICE_PARTITION_MAX_SUB_DEVICES &&
      param_name <= CL_DEVICE_PARTITION_AFFINITY_DOMAIN) {
    return param_name == CL_DEVICE_PARTITION_MAX_SUB_DEVICES ? INFO_VALUE(&query, cl_uint, 0)
                                                             : INFO_VALUE(&query, cl_ulong, 0);
  }
  const blob *answer = device_property(
      device->parent ? device : fuse_answering_member(device, param_name), param_name);
  if (answer && param_value && param_name == CL_DEVICE_GLOBAL_FREE_MEMORY_AMD) {
    return info_free_memory(&query, device, answer->len);
  }
  return answer ? info_bytes(&query, answer->data, answer->len) : info_unknown(param_name);
}

/* Profiling times are on this host's clock, so that is every device's too. */
cl_int clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *device_timestamp,
                               cl_ulong *host_timestamp) {
  API_CALL();
  TRY(object_check(device, &device_kind));
  if (!device_timestamp || !host_timestamp) {
    return REFUSE(CL_INVALID_VALUE, "there is no room for an answer");
  }
  *device_timestamp = *host_timestamp = (cl_ulong)os_now_ns();
  return CL_SUCCESS;
}

cl_int clGetHostTimer(cl_device_id device, cl_ulong *host_timestamp) {
  API_CALL();
  TRY(object_check(device, &device_kind));
  if (!host_timestamp) return REFUSE(CL_INVALID_VALUE, "there is no room for an answer");
  *host_timestamp = (cl_ulong)os_now_ns();
  return CL_SUCCESS;
}
