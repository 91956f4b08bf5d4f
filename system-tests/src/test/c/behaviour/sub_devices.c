// Sub-devices. On a device that cannot be divided, each case checks that it is refused.
#include "behaviour/harness.h"

static const cl_device_partition_property ones[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
                                                    CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};

static const char *source = "kernel void add(global uint *out) { *out += TERM; }";

static bool divides_in_two(cl_device_id parts[2]) {
  cl_device_partition_property kinds[8] = {0};
  OK(clGetDeviceInfo(device, CL_DEVICE_PARTITION_PROPERTIES, sizeof kinds, kinds, NULL));
  bool can = false;
  for (size_t i = 0; i < COUNT(kinds); i++) can |= kinds[i] == CL_DEVICE_PARTITION_BY_COUNTS;
  can &= INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES) > 1;
  EQUAL(clCreateSubDevices(device, ones, 2, parts, NULL) == CL_SUCCESS, can);
  return can;
}

POOL_TEST(parts_describe_themselves_and_outlive_their_handles) {
  cl_device_id parts[2];
  if (!divides_in_two(parts)) return;
  EQUAL(INFO(cl_uint, clGetDeviceInfo, parts[1], CL_DEVICE_MAX_COMPUTE_UNITS), 1);
  CHECK(INFO(cl_device_id, clGetDeviceInfo, parts[1], CL_DEVICE_PARENT_DEVICE) == device);
  cl_device_partition_property type[8] = {0};
  OK(clGetDeviceInfo(parts[1], CL_DEVICE_PARTITION_TYPE, sizeof type, type, NULL));
  SAME(type, ones, sizeof ones);
  OK(clRetainDevice(parts[1]));
  EQUAL(INFO(cl_uint, clGetDeviceInfo, parts[1], CL_DEVICE_REFERENCE_COUNT), 2);
  OK(clReleaseDevice(parts[1]));
  cl_device_id one;
  EQUAL(clCreateSubDevices(device, ones, 1, &one, NULL), CL_INVALID_VALUE);
  cl_device_partition_property by_zero[] = {CL_DEVICE_PARTITION_EQUALLY, 0, 0};
  EQUAL(clCreateSubDevices(device, by_zero, 1, &one, NULL), CL_INVALID_VALUE);

  cl_context of_part = OWN(MAKE(clCreateContext, NULL, 1, &parts[1], NULL, NULL));
  REFUSED(CL_INVALID_DEVICE, clCreateCommandQueue, of_part, device, 0);
  REFUSED(CL_INVALID_DEVICE, clCreateCommandQueue, of_part, parts[0], 0);
  OK(clReleaseDevice(parts[0]));
  OK(clReleaseDevice(parts[1]));
  CHECK(INFO(cl_device_id, clGetContextInfo, of_part, CL_CONTEXT_DEVICES) == parts[1]);
  cl_command_queue on_part = OWN(MAKE(clCreateCommandQueue, of_part, parts[1], 0));
  CHECK(INFO(cl_device_id, clGetCommandQueueInfo, on_part, CL_QUEUE_DEVICE) == parts[1]);
}

POOL_TEST(parts_share_buffers_and_one_build_of_a_program) {
  cl_device_id parts[2];
  if (!divides_in_two(parts)) return;
  cl_context both = OWN(MAKE(clCreateContext, NULL, 2, parts, NULL, NULL));
  cl_program program = OWN(MAKE(clCreateProgramWithSource, both, 1, &source, NULL));
  EQUAL(INFO(cl_uint, clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES), 2);
  OK(clBuildProgram(program, 1, &parts[0], "-DTERM=1", NULL, NULL));
  OK(clBuildProgram(program, 1, &parts[0], "-DTERM=20", NULL, NULL));
  EQUAL(clBuildProgram(program, 1, &parts[1], "-DTERM=1", NULL, NULL), CL_INVALID_OPERATION);
  OK(clBuildProgram(program, 1, &parts[1], "-DTERM=20", NULL, NULL));
  size_t sizes[2] = {0};
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
  CHECK(sizes[0] > 0 && sizes[1] == sizes[0]);

  cl_uint word = 2;
  cl_mem out = OWN(MAKE(clCreateBuffer, both, CL_MEM_COPY_HOST_PTR, sizeof word, &word));
  cl_kernel kernel = new_kernel(program, "add");
  SET_ARG(kernel, 0, cl_mem, out);
  for (int i = 0; i < 2; i++) {
    cl_command_queue on_part = OWN(MAKE(clCreateCommandQueue, both, parts[i], 0));
    CHECK(INFO(size_t, clGetKernelWorkGroupInfo, kernel, parts[i], CL_KERNEL_WORK_GROUP_SIZE) > 0);
    OK(enqueue(on_part, kernel, 1, NO_EVENTS));
    OK(clEnqueueReadBuffer(on_part, out, CL_TRUE, 0, sizeof word, &word, NO_EVENTS));
    OK(clReleaseDevice(parts[i]));
  }
  EQUAL(word, 42);
}
