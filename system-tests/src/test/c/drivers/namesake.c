// PoCL, with its device named as POCL_NAMESAKE says, and its platform as POCL_NAMESAKE_PLATFORM
// does. PoCL's own name for the device depends on the processor.
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static cl_icd_dispatch pocl;
static void *(*pocl_address)(const char *name);

static cl_int answer(const char *name, size_t room, void *out, size_t *size_out) {
  size_t size = strlen(name) + 1;
  if (out && room < size) return CL_INVALID_VALUE;
  if (out) memcpy(out, name, size);
  if (size_out) *size_out = size;
  return CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_device_info query, size_t room, void *out,
                          size_t *size_out) {
  const char *name = getenv("POCL_NAMESAKE");
  return query == CL_DEVICE_NAME && name ? answer(name, room, out, size_out)
                                         : pocl.clGetDeviceInfo(device, query, room, out, size_out);
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info query, size_t room, void *out,
                            size_t *size_out) {
  const char *name = getenv("POCL_NAMESAKE_PLATFORM");
  return query == CL_PLATFORM_NAME && name
             ? answer(name, room, out, size_out)
             : pocl.clGetPlatformInfo(platform, query, room, out, size_out);
}

static void start(void) {
  void *library = dlopen("libpocl.so.2", RTLD_NOW);
  if (!library) abort();
  pocl_address = dlsym(library, "clGetExtensionFunctionAddress");
  clIcdGetPlatformIDsKHR_fn list_platforms = pocl_address("clIcdGetPlatformIDsKHR");
  cl_platform_id platform = NULL;
  if (list_platforms(1, &platform, NULL) != CL_SUCCESS) abort();
  cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
  pocl = *table;
  size_t into_page = (uintptr_t)table % (size_t)getpagesize();
  if (mprotect((char *)table - into_page, into_page + sizeof *table, PROT_READ | PROT_WRITE))
    abort();
  table->clGetDeviceInfo = device_info;
  table->clGetPlatformInfo = platform_info;
}

void *clGetExtensionFunctionAddress(const char *func_name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  return pocl_address(func_name);
}
