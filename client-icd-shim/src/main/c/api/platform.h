#ifndef CLPOOL_API_PLATFORM_H
#define CLPOOL_API_PLATFORM_H

#include "util/opencl.h"

/* The loader's library has symbols like the exported ones, so the dispatch table holds these. */
cl_int CL_API_CALL platform_get_info(cl_platform_id platform, cl_platform_info name, size_t room,
                                     void *value, size_t *size_ret);
void *CL_API_CALL platform_find_function(const char *name);

cl_int check_device_type(cl_device_type type);
cl_int platform_find_devices(cl_device_type type, cl_uint room, cl_device_id *devices,
                             cl_uint *found);

#endif
