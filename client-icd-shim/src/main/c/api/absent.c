/* The optional features that the pool does not carry. Queries report each as absent, and each call
 * gives the code that the specification names for a device without it. */
#include "api/call.h"
#include "objects/program.h"

/* The parameters are the specification's. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

static cl_int absent(const void *handle, const object_kind *kind, cl_int code,
                     const char *feature) {
  if (kind) TRY(object_check(handle, kind));
  return REFUSE(code, "the pool does not carry %s", feature);
}

static void *absent_object(cl_context context, cl_int code, const char *feature,
                           cl_int *errcode_ret) {
  api_set_error(errcode_ret, absent(context, &context_kind, code, feature));
  return NULL;
}

cl_int clCreateSubDevicesEXT(cl_device_id in_device,
                             const cl_device_partition_property_ext *properties,
                             cl_uint num_entries, cl_device_id *out_devices, cl_uint *num_devices) {
  API_CALL();
  return absent(in_device, &device_kind, CL_INVALID_VALUE, "cl_ext_device_fission");
}

cl_int clSetDefaultDeviceCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue command_queue) {
  API_CALL();
  return absent(context, &context_kind, CL_INVALID_OPERATION, "queues on the device");
}

cl_mem clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint pipe_packet_size,
                    cl_uint pipe_max_packets, const cl_pipe_properties *properties,
                    cl_int *errcode_ret) {
  API_CALL();
  return absent_object(context, CL_INVALID_OPERATION, "pipes", errcode_ret);
}

cl_int clGetPipeInfo(cl_mem pipe, cl_pipe_info param_name, size_t param_value_size,
                     void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  return absent(pipe, &memory_kind, CL_INVALID_MEM_OBJECT, "pipes");
}

cl_int clSetProgramReleaseCallback(cl_program program,
                                   void(CL_CALLBACK *pfn_notify)(cl_program program,
                                                                 void *user_data),
                                   void *user_data) {
  API_CALL();
  return absent(program, &program_kind, CL_INVALID_OPERATION,
                "destructors of program-scope variables");
}

cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint num_devices,
                                             const cl_device_id *device_list,
                                             const char *kernel_names, cl_int *errcode_ret) {
  API_CALL();
  return absent_object(context, CL_INVALID_VALUE, "built-in kernels", errcode_ret);
}

cl_int clEnqueueNativeKernel(cl_command_queue command_queue, void(CL_CALLBACK *user_func)(void *),
                             void *args, size_t cb_args, cl_uint num_mem_objects,
                             const cl_mem *mem_list, const void **args_mem_loc,
                             cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                             cl_event *event) {
  API_CALL();
  return absent(command_queue, &queue_kind, CL_INVALID_OPERATION, "native kernels");
}

cl_mem clCreateFromGLBuffer(cl_context context, cl_mem_flags flags, cl_GLuint bufobj,
                            cl_int *errcode_ret) {
  API_CALL();
  return absent_object(context, CL_INVALID_CONTEXT, "sharing with OpenGL", errcode_ret);
}

cl_mem clCreateFromGLTexture(cl_context context, cl_mem_flags flags, cl_GLenum target,
                             cl_GLint miplevel, cl_GLuint texture, cl_int *errcode_ret) {
  API_CALL();
  return absent_object(context, CL_INVALID_CONTEXT, "sharing with OpenGL", errcode_ret);
}

cl_event clCreateEventFromGLsyncKHR(cl_context context, cl_GLsync sync, cl_int *errcode_ret) {
  API_CALL();
  return absent_object(context, CL_INVALID_CONTEXT, "sharing with OpenGL", errcode_ret);
}

cl_int clEnqueueAcquireGLObjects(cl_command_queue command_queue, cl_uint num_objects,
                                 const cl_mem *mem_objects, cl_uint num_events_in_wait_list,
                                 const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return absent(command_queue, &queue_kind, CL_INVALID_CONTEXT, "sharing with OpenGL");
}

cl_int clGetGLObjectInfo(cl_mem memobj, cl_gl_object_type *gl_object_type,
                         cl_GLuint *gl_object_name) {
  API_CALL();
  return absent(memobj, &memory_kind, CL_INVALID_GL_OBJECT, "sharing with OpenGL");
}

cl_int clGetGLTextureInfo(cl_mem memobj, cl_gl_texture_info param_name, size_t param_value_size,
                          void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  return absent(memobj, &memory_kind, CL_INVALID_GL_OBJECT, "sharing with OpenGL");
}

cl_int clGetGLContextInfoKHR(const cl_context_properties *properties, cl_gl_context_info param_name,
                             size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret) {
  API_CALL();
  return absent(NULL, NULL, CL_INVALID_OPERATION, "sharing with OpenGL");
}

cl_mem clCreateFromEGLImageKHR(cl_context context, CLeglDisplayKHR egldisplay,
                               CLeglImageKHR eglimage, cl_mem_flags flags,
                               const cl_egl_image_properties_khr *properties, cl_int *errcode_ret) {
  API_CALL();
  return absent_object(context, CL_INVALID_OPERATION, "sharing with EGL", errcode_ret);
}

cl_event clCreateEventFromEGLSyncKHR(cl_context context, CLeglSyncKHR sync, CLeglDisplayKHR display,
                                     cl_int *errcode_ret) {
  API_CALL();
  return absent_object(context, CL_INVALID_OPERATION, "sharing with EGL", errcode_ret);
}

cl_int clEnqueueAcquireEGLObjectsKHR(cl_command_queue command_queue, cl_uint num_objects,
                                     const cl_mem *mem_objects, cl_uint num_events_in_wait_list,
                                     const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return absent(command_queue, &queue_kind, CL_INVALID_OPERATION, "sharing with EGL");
}

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
