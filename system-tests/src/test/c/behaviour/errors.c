// A wrong argument gets the specification's code from the call itself, and changes nothing.
#include "behaviour/harness.h"

static char host[4096];

TEST(platforms_devices_contexts_and_queues) {
  cl_device_id found;
  EQUAL(clGetPlatformInfo(platform, 0x7fff, sizeof host, host, NULL), CL_INVALID_VALUE);
  EQUAL(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 1, host, NULL), CL_INVALID_VALUE);
  EQUAL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, &found, NULL), CL_INVALID_VALUE);
  EQUAL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 1, &found, NULL), CL_DEVICE_NOT_FOUND);
  EQUAL(clGetDeviceInfo(device, 0x7fff, sizeof host, host, NULL), CL_INVALID_VALUE);
  EQUAL(clGetDeviceInfo(device, CL_DEVICE_TYPE, 1, host, NULL), CL_INVALID_VALUE);
  REFUSED(CL_INVALID_VALUE, clCreateContext, NULL, 1, &device, NULL, host);
  cl_context_properties unknown[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 1, 1, 0};
  REFUSED(CL_INVALID_PROPERTY, clCreateContext, unknown, 1, &device, NULL, NULL);
  REFUSED(CL_INVALID_VALUE, clCreateCommandQueue, context, device, 1 << 20);
  REFUSED(CL_INVALID_DEVICE, clCreateCommandQueue, context, NULL, 0);
}

TEST(making_buffers) {
  cl_ulong most = INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
  REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, most + 1, NULL);
  REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4, NULL);
  REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, 0, 4, host);
  REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL);
  REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4,
          host);

  const cl_buffer_create_type type = CL_BUFFER_CREATE_TYPE_REGION;
  cl_mem parent = OWN(MAKE(clCreateBuffer, context, CL_MEM_READ_ONLY, 4096, NULL));
  REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, parent, 0, type,
          &(cl_buffer_region){1, 8});
  REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, parent, 0, type, &(cl_buffer_region){1024, 4096});
  REFUSED(CL_INVALID_BUFFER_SIZE, clCreateSubBuffer, parent, 0, type, &(cl_buffer_region){0, 0});
  REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, parent, CL_MEM_WRITE_ONLY, type,
          &(cl_buffer_region){0, 8});
  REFUSED(CL_INVALID_MEM_OBJECT, clCreateSubBuffer, new_sub_buffer(parent, 0, 64), 0, type,
          &(cl_buffer_region){0, 8});
}

TEST(transfers) {
  uint8_t *before = noise(64);
  cl_mem buffer = new_buffer(64, before);
  EQUAL(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 1, 64, host, NO_EVENTS), CL_INVALID_VALUE);
  EQUAL(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, NULL, NO_EVENTS), CL_INVALID_VALUE);
  EQUAL(clEnqueueReadBuffer(queue, NULL, CL_FALSE, 0, 4, host, NO_EVENTS), CL_INVALID_MEM_OBJECT);
  EQUAL(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 8, 9, NO_EVENTS), CL_MEM_COPY_OVERLAP);
  EQUAL(clEnqueueFillBuffer(queue, buffer, host, 3, 0, 6, NO_EVENTS), CL_INVALID_VALUE);
  EQUAL(clEnqueueFillBuffer(queue, buffer, host, 4, 2, 8, NO_EVENTS), CL_INVALID_VALUE);
  EQUAL(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, XYZ(0, 0, 0), XYZ(0, 0, 0), XYZ(8, 2, 1),
                                 7, 0, 0, 0, host, NO_EVENTS),
        CL_INVALID_VALUE);
  EQUAL(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, XYZ(0, 0, 0), XYZ(0, 0, 0), XYZ(8, 9, 1),
                                 0, 0, 0, 0, host, NO_EVENTS),
        CL_INVALID_VALUE);
  REFUSED(CL_INVALID_VALUE, clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 60, 5,
          NO_EVENTS);
  EQUAL(clEnqueueUnmapMemObject(queue, buffer, host, NO_EVENTS), CL_INVALID_VALUE);
  SAME(contents(buffer), before, 64);
}

// PoCL 3.1 lets these sums wrap around.
POOL_TEST(ranges_that_overflow) {
  cl_mem buffer = new_buffer(2048, NULL);
  size_t huge = SIZE_MAX - 1023;
  EQUAL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, huge, 1024, host, NO_EVENTS),
        CL_INVALID_VALUE);
  EQUAL(clEnqueueFillBuffer(queue, buffer, host, 1, 1024, huge, NO_EVENTS), CL_INVALID_VALUE);
  EQUAL(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, XYZ(0, 0, 0), XYZ(0, 0, 0), XYZ(1, 3, 1),
                                SIZE_MAX / 2 + 1, 0, 0, 0, host, NO_EVENTS),
        CL_INVALID_VALUE);
  REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
          &(cl_buffer_region){huge, 2048});
}

// PoCL 3.1 takes any pointer for a handle.
POOL_TEST(handles_of_the_wrong_kind) {
  cl_mem buffer = new_buffer(4, NULL);
  EQUAL(clFinish((cl_command_queue)buffer), CL_INVALID_COMMAND_QUEUE);
  EQUAL(clRetainMemObject((cl_mem)queue), CL_INVALID_MEM_OBJECT);
  EQUAL(clReleaseKernel((cl_kernel)buffer), CL_INVALID_KERNEL);
  EQUAL(clReleaseProgram((cl_program)buffer), CL_INVALID_PROGRAM);
  EQUAL(clReleaseSampler((cl_sampler)buffer), CL_INVALID_SAMPLER);
  EQUAL(clWaitForEvents(1, (cl_event *)&buffer), CL_INVALID_EVENT);
  REFUSED(CL_INVALID_CONTEXT, clCreateUserEvent, (cl_context)buffer);
  EQUAL(clSetKernelArg(stock_kernel("advance"), 0, sizeof queue, &queue), CL_INVALID_MEM_OBJECT);
  EQUAL(clSetKernelArg(stock_kernel("sample"), 2, sizeof buffer, &buffer), CL_INVALID_SAMPLER);
}

POOL_TEST(handles_that_have_ended) {
  cl_program program = build_source(context, "kernel void nothing(void) {}", NULL);
  cl_kernel kernel = MAKE(clCreateKernel, program, "nothing");
  cl_mem buffer = MAKE(clCreateBuffer, context, 0, 4, NULL);
  OK(clReleaseKernel(kernel));
  OK(clReleaseProgram(program));
  OK(clReleaseMemObject(buffer));
  cl_mem newer = new_buffer(4, NULL);
  EQUAL(clReleaseKernel(kernel), CL_INVALID_KERNEL);
  EQUAL(clReleaseProgram(program), CL_INVALID_PROGRAM);
  EQUAL(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);
  OK(clRetainMemObject(newer));
  OK(clReleaseMemObject(newer));
}

TEST(host_access_flags) {
  cl_mem readable = OWN(MAKE(clCreateBuffer, context, CL_MEM_HOST_READ_ONLY, 64, NULL));
  cl_mem writable = OWN(MAKE(clCreateBuffer, context, CL_MEM_HOST_WRITE_ONLY, 64, NULL));
  cl_mem closed = OWN(MAKE(clCreateBuffer, context, CL_MEM_HOST_NO_ACCESS, 64, NULL));
  EQUAL(clEnqueueWriteBuffer(queue, readable, CL_TRUE, 0, 4, host, NO_EVENTS),
        CL_INVALID_OPERATION);
  EQUAL(clEnqueueReadBuffer(queue, writable, CL_TRUE, 0, 4, host, NO_EVENTS), CL_INVALID_OPERATION);
  REFUSED(CL_INVALID_OPERATION, clEnqueueMapBuffer, queue, new_sub_buffer(closed, 0, 8), CL_TRUE,
          CL_MAP_READ, 0, 4, NO_EVENTS);
  OK(clEnqueueWriteBuffer(queue, writable, CL_TRUE, 0, 4, &(cl_uint){7}, NO_EVENTS));
  OK(clEnqueueCopyBuffer(queue, writable, closed, 0, 0, 4, NO_EVENTS));
  OK(clEnqueueCopyBuffer(queue, closed, readable, 0, 0, 4, NO_EVENTS));
  EQUAL(first_word(readable), 7);
}

TEST(events_and_other_contexts) {
  cl_context other = OWN(MAKE(clCreateContext, NULL, 1, &device, NULL, NULL));
  cl_mem foreign_buffer = OWN(MAKE(clCreateBuffer, other, 0, 4, NULL));
  cl_event foreign = OWN(MAKE(clCreateUserEvent, other));
  cl_mem buffer = new_buffer(4, NULL);
  EQUAL(clEnqueueReadBuffer(queue, foreign_buffer, CL_TRUE, 0, 4, host, NO_EVENTS),
        CL_INVALID_CONTEXT);
  EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, host, 1, &foreign, NULL),
        CL_INVALID_CONTEXT);
  EQUAL(clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL), CL_INVALID_EVENT_WAIT_LIST);
  EQUAL(clEnqueueMarkerWithWaitList(queue, 0, &foreign, NULL), CL_INVALID_EVENT_WAIT_LIST);
  EQUAL(clEnqueueMarkerWithWaitList(queue, 1, &(cl_event){NULL}, NULL), CL_INVALID_EVENT_WAIT_LIST);
  EQUAL(clSetUserEventStatus(foreign, CL_RUNNING), CL_INVALID_VALUE);
  OK(clSetUserEventStatus(foreign, CL_COMPLETE));
  EQUAL(clSetUserEventStatus(foreign, CL_COMPLETE), CL_INVALID_OPERATION);

  cl_event *marker = event_slot();
  OK(clEnqueueMarker(queue, marker));
  OK(clWaitForEvents(1, marker));
  EQUAL(clSetEventCallback(*marker, CL_QUEUED, count_event, NULL), CL_INVALID_VALUE);
  EQUAL(clGetEventProfilingInfo(*marker, CL_PROFILING_COMMAND_END, 8, host, NULL),
        CL_PROFILING_INFO_NOT_AVAILABLE);
}

TEST(kernel_arguments_and_launches) {
  cl_mem buffer = new_buffer(4096, NULL);
  cl_kernel kernel = stock_kernel("advance");
  cl_program program = INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  REFUSED(CL_INVALID_KERNEL_NAME, clCreateKernel, program, "absent");
  EQUAL(clSetKernelArg(kernel, 2, 4, host), CL_INVALID_ARG_INDEX);
  EQUAL(clSetKernelArg(kernel, 0, 4, &buffer), CL_INVALID_ARG_SIZE);
  EQUAL(clSetKernelArg(kernel, 1, 8, host), CL_INVALID_ARG_SIZE);
  EQUAL(clSetKernelArg(kernel, 1, 4, NULL), CL_INVALID_ARG_VALUE);
  EQUAL(clSetKernelArg(stock_kernel("reverse"), 1, 4, host), CL_INVALID_ARG_VALUE);
  EQUAL(clSetKernelArg(stock_kernel("reverse"), 1, 0, NULL), CL_INVALID_ARG_SIZE);
  SET_ARG(kernel, 0, cl_mem, buffer);
  EQUAL(enqueue(queue, kernel, 1, NO_EVENTS), CL_INVALID_KERNEL_ARGS);

  SET_ARG(kernel, 1, cl_uint, 1);
  const size_t *ones = XYZ(1, 1, 1);
  size_t most = INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  EQUAL(clEnqueueNDRangeKernel(queue, kernel, 0, NULL, ones, NULL, NO_EVENTS),
        CL_INVALID_WORK_DIMENSION);
  EQUAL(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, ones, NULL, NO_EVENTS),
        CL_INVALID_WORK_DIMENSION);
  EQUAL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, XYZ(7, 1, 1), XYZ(2, 1, 1), NO_EVENTS),
        CL_INVALID_WORK_GROUP_SIZE);
  EQUAL(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, XYZ(most, 2, 1), XYZ(most, 2, 1), NO_EVENTS),
        CL_INVALID_WORK_GROUP_SIZE);
  cl_kernel fours = stock_kernel("fours");
  SET_ARG(fours, 0, cl_mem, buffer);
  EQUAL(enqueue(queue, fours, 4, NO_EVENTS), CL_INVALID_WORK_GROUP_SIZE);
  EQUAL(first_word(buffer), 0);
}

TEST(building) {
  cl_program program = new_program("kernel void nothing(void) {}");
  REFUSED(CL_INVALID_VALUE, clCreateProgramWithSource, context, 1, &(const char *){NULL}, NULL);
  EQUAL(clBuildProgram(program, 1, NULL, NULL, NULL, NULL), CL_INVALID_VALUE);
  EQUAL(clBuildProgram(program, 0, NULL, NULL, NULL, host), CL_INVALID_VALUE);
  EQUAL(clBuildProgram(program, 0, NULL, "-no-such-option", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
  EQUAL(clCompileProgram(program, 0, NULL, "-no-such-option", 0, NULL, NULL, NULL, NULL),
        CL_INVALID_COMPILER_OPTIONS);
  REFUSED(CL_INVALID_VALUE, clLinkProgram, context, 0, NULL, NULL, 0, NULL, NULL, NULL);
}

TEST(images) {
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
  REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage, context, 0, NULL, &shape, NULL);
  REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage, context, 0, &format, NULL, NULL);
  cl_mem image = OWN(MAKE(clCreateImage, context, 0, &format, &shape, NULL));
  EQUAL(
      clEnqueueReadImage(queue, image, CL_TRUE, XYZ(1, 0, 0), XYZ(4, 4, 1), 0, 0, host, NO_EVENTS),
      CL_INVALID_VALUE);
  EQUAL(clEnqueueReadImage(queue, new_buffer(64, NULL), CL_TRUE, XYZ(0, 0, 0), XYZ(1, 1, 1), 0, 0,
                           host, NO_EVENTS),
        CL_INVALID_MEM_OBJECT);
  format.image_channel_data_type = CL_FLOAT;
  cl_mem floats = OWN(MAKE(clCreateImage2D, context, 0, &format, 4, 4, 0, NULL));
  EQUAL(
      clEnqueueCopyImage(queue, image, floats, XYZ(0, 0, 0), XYZ(0, 0, 0), XYZ(1, 1, 1), NO_EVENTS),
      CL_IMAGE_FORMAT_MISMATCH);
}

// PoCL 3.1 takes any mode.
POOL_TEST(sampler_modes) {
  REFUSED(CL_INVALID_VALUE, clCreateSampler, context, CL_FALSE, 1, CL_FILTER_NEAREST);
}
