#include <stdlib.h>

#include "api/call.h"
#include "api/platform.h"
#include "objects/callback.h"
#include "start/start.h"

typedef void(CL_CALLBACK *context_notify)(const char *, const void *, size_t, void *);

/* The notification is optional for drivers, and is never called: failures show in events. */
static cl_int check_common(const cl_context_properties *properties, context_notify notify,
                           const void *user_data) {
  for (const cl_context_properties *at = properties; at && at[0] != 0; at += 2) {
    for (const cl_context_properties *earlier = properties; earlier < at; earlier += 2) {
      if (earlier[0] == at[0]) return REFUSE(CL_INVALID_PROPERTY, "a property is given twice");
    }
    if (at[0] == CL_CONTEXT_PLATFORM) {
      if (at[1] == (cl_context_properties)&the_platform) continue;
      return REFUSE(CL_INVALID_PLATFORM, "CL_CONTEXT_PLATFORM is not the devices' platform");
    }
    if (at[0] != CL_CONTEXT_INTEROP_USER_SYNC || (at[1] != CL_TRUE && at[1] != CL_FALSE)) {
      return REFUSE(CL_INVALID_PROPERTY, "property 0x%lX, or its value, is not supported",
                    (unsigned long)at[0]);
    }
  }
  if (!notify && user_data) return REFUSE(CL_INVALID_VALUE, "user data without a callback");
  return CL_SUCCESS;
}

/* One device that answers is enough: the others are reached when they are first used, so a dead
 * node hides no other, and an unused one starts no worker. Only then is one waited for that is
 * away. */
static bool reach_any(cl_context context) {
  for (cl_uint i = 0; i < context->device_count && context->device_count > 1; i++) {
    if (placement_reach(context->devices[i], false) == CL_SUCCESS) return true;
  }
  return placement_reach(context->devices[0], true) == CL_SUCCESS;
}

static cl_int create(const cl_context_properties *properties, const cl_device_id *devices,
                     cl_uint count, cl_context *created) {
  if (!devices || count == 0) return REFUSE(CL_INVALID_VALUE, "the device list is empty");
  for (cl_uint i = 0; i < count; i++) TRY(object_check(devices[i], &device_kind));
  cl_context self = context_new(devices, count, properties);
  if (!self) return OUT_OF_MEMORY();
  if (!reach_any(self)) {
    object_release(self);
    return REFUSE(CL_DEVICE_NOT_AVAILABLE, "no node of these devices can be used");
  }
  return object_hand_out(self, CL_SUCCESS, created);
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                           const cl_device_id *devices, context_notify pfn_notify, void *user_data,
                           cl_int *errcode_ret) {
  API_CALL();
  cl_int status = check_common(properties, pfn_notify, user_data);
  RETURN_MADE(cl_context,
              status != CL_SUCCESS ? status : create(properties, devices, num_devices, &made));
}

static cl_int create_from_type(const cl_context_properties *properties, cl_device_type type,
                               cl_context *created) {
  TRY(check_device_type(type));
  cl_uint count = the_platform.shown_count;
  cl_device_id *devices = calloc(count + 1, sizeof(cl_device_id));
  cl_int status = devices ? platform_find_devices(type, count, devices, &count) : OUT_OF_MEMORY();
  if (status == CL_SUCCESS) status = create(properties, devices, count, created);
  free(devices);
  return status;
}

cl_context clCreateContextFromType(const cl_context_properties *properties,
                                   cl_device_type device_type, context_notify pfn_notify,
                                   void *user_data, cl_int *errcode_ret) {
  start_platform();
  API_CALL();
  cl_int status = check_common(properties, pfn_notify, user_data);
  RETURN_MADE(cl_context,
              status != CL_SUCCESS ? status : create_from_type(properties, device_type, &made));
}

cl_int clRetainContext(cl_context context) {
  API_CALL();
  return object_retain_for_program(context, &context_kind);
}

cl_int clReleaseContext(cl_context context) {
  API_CALL();
  return callback_release_for_program(context, &context_kind);
}

cl_int clSetContextDestructorCallback(cl_context context,
                                      void(CL_CALLBACK *pfn_notify)(cl_context, void *),
                                      void *user_data) {
  API_CALL();
  TRY(object_check(context, &context_kind));
  if (!pfn_notify) return REFUSE(CL_INVALID_VALUE, "the callback is NULL");
  return callback_register(&context->end_callbacks,
                           (callback){.on_context_end = pfn_notify, .user_data = user_data});
}

cl_int clGetContextInfo(cl_context context, cl_context_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(context, &context_kind));
  switch (param_name) {
    case CL_CONTEXT_REFERENCE_COUNT:
      return INFO_VALUE(&query, cl_uint, context->base.program_references);
    case CL_CONTEXT_NUM_DEVICES:
      return INFO_VALUE(&query, cl_uint, context->named.count);
    case CL_CONTEXT_DEVICES:
      return info_bytes(&query, (const void *)context->named.all,
                        context->named.count * sizeof(cl_device_id));
    case CL_CONTEXT_PROPERTIES:
      return info_bytes(&query, context->properties, context->properties_size);
    default:
      return info_unknown(param_name);
  }
}
