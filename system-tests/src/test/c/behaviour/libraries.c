// Some drivers give no argument info for a kernel that was linked from a library.
#include "behaviour/harness.h"

TEST(a_kernel_from_a_library_takes_each_kind_of_argument) {
  cl_program object = new_program(
      "typedef struct { uint words[4]; } four;\n"
      "kernel void sum(global uint *out, constant uint *in, local uint *scratch, uint small,\n"
      "                ulong large, four many, read_only image2d_t image, sampler_t sampler) {\n"
      "  *scratch = *in + small + (large >> 32) + many.words[3];\n"
      "  *out = *scratch + read_imageui(image, sampler, (int2)(0)).x;\n"
      "}");
  OK(clCompileProgram(object, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
  cl_program library =
      OWN(MAKE(clLinkProgram, context, 0, NULL, "-create-library", 1, &object, NULL, NULL));
  cl_kernel kernel =
      new_kernel(OWN(MAKE(clLinkProgram, context, 0, NULL, NULL, 1, &library, NULL, NULL)), "sum");

  cl_mem out = new_buffer(4, NULL), in = new_buffer(4, &(cl_uint){1});
  cl_uint small = 20, many[4] = {0, 0, 0, 4000}, pixel[4] = {50000};
  cl_ulong large = (cl_ulong)300 << 32;
  const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
  const cl_image_desc shape = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
  cl_mem image = OWN(MAKE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixel));
  cl_sampler sampler =
      OWN(MAKE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST));
  OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
  OK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &in));
  OK(clSetKernelArg(kernel, 2, sizeof(cl_uint), NULL));
  OK(clSetKernelArg(kernel, 3, sizeof small, &small));
  OK(clSetKernelArg(kernel, 4, sizeof large, &large));
  OK(clSetKernelArg(kernel, 5, sizeof many, many));
  OK(clSetKernelArg(kernel, 6, sizeof(cl_mem), &image));
  OK(clSetKernelArg(kernel, 7, sizeof(cl_sampler), &sampler));
  OK(enqueue(queue, kernel, 1, NO_EVENTS));
  EQUAL(first_word(out), 54321);
}
