// Sub-groups, and other answers that only a kernel's driver has. On a device without them, each
// case checks that they are refused.
#include "behaviour/harness.h"

enum { GROUP = 64 };

static const char *source =
    "kernel void groups(global uint *out) {\n"
    "  uint total = sub_group_reduce_add(1u);\n"
    "  if (get_global_id(0) != 0) return;\n"
    "  out[0] = get_max_sub_group_size(); out[1] = get_num_sub_groups(); out[2] = total;\n"
    "}\n";

static size_t ask(cl_kernel kernel, cl_kernel_sub_group_info name, size_t local_size) {
  return INFO(size_t, clGetKernelSubGroupInfo, kernel, device, name, sizeof local_size,
              &local_size);
}

POOL_TEST(the_queries_agree_with_what_a_kernel_sees) {
  size_t size = GROUP;
  if (INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_NUM_SUB_GROUPS) == 0) {
    EQUAL(clGetKernelSubGroupInfo(stock_kernel("advance"), device, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0,
                                  NULL, sizeof size, &size, NULL),
          CL_INVALID_OPERATION);
    cl_program program = new_program(source);
    EQUAL(clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    CHECK(strstr(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG),
                 "'sub_group_reduce_add'"));
    return;
  }
  cl_kernel kernel = new_kernel(built(source, "-cl-std=CL3.0"), "groups");
  cl_mem out = new_buffer(12, NULL);
  SET_ARG(kernel, 0, cl_mem, out);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, NO_EVENTS));
  const cl_uint *seen = (const cl_uint *)contents(out);
  for (int again = 0; again < 2; again++) {
    EQUAL(ask(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, GROUP), seen[0]);
    EQUAL(ask(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, GROUP), seen[1]);
  }
  EQUAL(seen[2], seen[0] < GROUP ? seen[0] : GROUP);
  EQUAL(clGetKernelSubGroupInfo(kernel, device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 0, NULL,
                                sizeof size, &size, NULL),
        CL_INVALID_VALUE);
}

POOL_TEST(a_suggested_work_group_size_is_the_one_that_a_launch_gets) {
  clGetKernelSuggestedLocalWorkSizeKHR_fn suggest =
      (clGetKernelSuggestedLocalWorkSizeKHR_fn)clGetExtensionFunctionAddressForPlatform(
          platform, "clGetKernelSuggestedLocalWorkSizeKHR");
  cl_kernel kernel = new_kernel(
      built("kernel void size(global uint *out) { *out = get_local_size(0); }", NULL), "size");
  size_t global = 4096;
  size_t local = 0;
  EQUAL(suggest(queue, kernel, 1, NULL, &global, &local), CL_INVALID_KERNEL_ARGS);
  cl_mem out = new_buffer(4, NULL);
  SET_ARG(kernel, 0, cl_mem, out);
  cl_int status = suggest(queue, kernel, 1, NULL, &global, &local);
  if (!strstr(TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS), "suggested_local_work_size")) {
    EQUAL(status, CL_INVALID_OPERATION);
    return;
  }
  OK(status);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, NO_EVENTS));
  EQUAL(first_word(out), local);

  cl_kernel painter = stock_kernel("paint");
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
  SET_ARG(painter, 0, cl_mem, OWN(MAKE(clCreateImage, context, 0, &format, &shape, NULL)));
  OK(clSetKernelArg(painter, 1, sizeof(cl_int2), zeros(sizeof(cl_int2))));
  OK(suggest(queue, painter, 1, NULL, &global, &local));
  EQUAL(global % local, 0);
}
