// Kernel arguments, launch shapes, clones and printf.
#include <fcntl.h>
#include <unistd.h>

#include "behaviour/harness.h"

TEST(values_of_every_kind_arrive) {
  struct {
    cl_char tag;
    cl_long wide;
    cl_short parts[3];
  } record = {1, 1000, {0, 0, 24}};
  cl_mem out = new_buffer(48, NULL);
  // A number that equals a buffer's handle is still a number.
  cl_long handle = (cl_long)(intptr_t)out;
  cl_kernel kernel = stock_kernel("values");
  SET_ARG(kernel, 0, cl_mem, out);
  SET_ARG(kernel, 1, cl_char, -3);
  SET_ARG(kernel, 2, cl_long, handle);
  SET_ARG(kernel, 3, cl_float, 12.5f);
  OK(clSetKernelArg(kernel, 4, sizeof(cl_int3), (cl_int[]){1, 2, 3, 0}));
  OK(clSetKernelArg(kernel, 5, sizeof record, &record));
  SET_ARG(kernel, 6, cl_mem, new_buffer(8, (cl_int[]){5, 6}));
  record.wide = 0;
  OK(enqueue(queue, kernel, 1, NO_EVENTS));
  SAME(contents(out), ((cl_long[]){-3, handle, 12, 3, 1024, 6}), 48);
}

TEST(a_launch_keeps_the_arguments_of_its_moment) {
  cl_mem buffer = new_buffer(4, NULL);
  cl_kernel kernel = step_kernel(buffer, 1);
  cl_event gate = new_user_event();
  OK(enqueue(queue, kernel, 1, 1, &gate, NULL));
  SET_ARG(kernel, 1, cl_uint, 2);
  OK(enqueue(queue, kernel, 1, NO_EVENTS));
  SET_ARG(kernel, 0, cl_mem, new_buffer(4, NULL));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EQUAL(first_word(buffer), 5);
}

TEST(a_buffer_argument_may_be_null) {
  cl_mem out = new_buffer(4, NULL);
  cl_kernel kernel = stock_kernel("is_null");
  const cl_mem *choices[] = {NULL, &out, &(cl_mem){NULL}};
  SET_ARG(kernel, 0, cl_mem, out);
  for (size_t i = 0; i < COUNT(choices); i++) {
    OK(clSetKernelArg(kernel, 1, sizeof(cl_mem), choices[i]));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    EQUAL(first_word(out), i == 1 ? 1 : 2);
  }
}

TEST(a_write_through_a_const_pointer_is_seen) {
  cl_mem buffer = new_buffer(4, NULL);
  cl_kernel kernel = stock_kernel("cast_away");
  SET_ARG(kernel, 0, cl_mem, buffer);
  OK(enqueue(queue, kernel, 1, NO_EVENTS));
  EQUAL(first_word(buffer), 77);
}

TEST(local_memory_is_sized_by_its_argument) {
  cl_mem buffer = new_buffer(32, (cl_uint[]){0, 1, 2, 3, 4, 5, 6, 7});
  cl_kernel kernel = stock_kernel("reverse");
  SET_ARG(kernel, 0, cl_mem, buffer);
  OK(clSetKernelArg(kernel, 1, 4096, NULL));
  CHECK(INFO(cl_ulong, clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE) >= 4096);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){8}, &(size_t){4}, NO_EVENTS));
  SAME(contents(buffer), ((cl_uint[]){3, 2, 1, 0, 7, 6, 5, 4}), 32);
}

TEST(three_dimensions_with_offsets) {
  cl_mem out = new_buffer(4 * 24, NULL);
  cl_kernel kernel = stock_kernel("coordinates");
  SET_ARG(kernel, 0, cl_mem, out);
  OK(clEnqueueNDRangeKernel(queue, kernel, 3, XYZ(5, 6, 7), XYZ(4, 3, 2), NULL, NO_EVENTS));
  const cl_uint *words = (cl_uint *)contents(out);
  for (cl_uint i = 0; i < 24; i++) {
    EQUAL(words[i], 5 + i % 4 + 100 * (6 + i / 4 % 3) + 10000 * (7 + i / 12));
  }
}

TEST(a_launch_of_no_items_does_nothing) {
  cl_mem buffer = new_buffer(4, NULL);
  cl_event *event = event_slot();
  OK(clEnqueueNDRangeKernel(queue, step_kernel(buffer, 1), 1, NULL, &(size_t){0}, NULL, 0, NULL,
                            event));
  OK(clWaitForEvents(1, event));
  EQUAL(first_word(buffer), 0);
}

TEST(a_clone_has_its_own_copy_of_the_arguments) {
  cl_mem buffer = new_buffer(4, NULL);
  cl_kernel original = step_kernel(buffer, 1);
  cl_kernel clone = OWN(MAKE(clCloneKernel, original));
  SET_ARG(original, 1, cl_uint, 2);
  OK(enqueue(queue, clone, 1, NO_EVENTS));
  OK(enqueue(queue, original, 1, NO_EVENTS));
  EQUAL(first_word(buffer), 5);
}

TEST(arguments_describe_themselves) {
  cl_kernel kernel = stock_kernel("values");
  EQUAL(INFO(cl_uint, clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS), 7);
  EQUAL(strcmp(TEXT(clGetKernelArgInfo, kernel, 6, CL_KERNEL_ARG_NAME), "table"), 0);
  EQUAL(strcmp(TEXT(clGetKernelArgInfo, kernel, 5, CL_KERNEL_ARG_TYPE_NAME), "Record"), 0);
  EQUAL(INFO(cl_uint, clGetKernelArgInfo, kernel, 6, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
        CL_KERNEL_ARG_ADDRESS_CONSTANT);
  EQUAL(INFO(cl_uint, clGetKernelArgInfo, stock_kernel("paint"), 0, CL_KERNEL_ARG_ACCESS_QUALIFIER),
        CL_KERNEL_ARG_ACCESS_WRITE_ONLY);
}

TEST(printf_has_reached_standard_output_when_its_command_completes) {
  cl_kernel say = stock_kernel("say");
  int saved = dup(STDOUT_FILENO);
  int file = open("printed", O_WRONLY | O_CREAT | O_APPEND, 0600);
  CHECK(saved >= 0 && file >= 0 && dup2(file, STDOUT_FILENO) >= 0);
  char *expected = (char *)zeros(64 * KIB);
  char *end = expected;
  for (cl_int i = 0; i < 200; i++) {
    cl_event *event = event_slot();
    SET_ARG(say, 0, cl_int, i);
    OK(enqueue(queue, say, 1, 0, NULL, event));
    end += sprintf(end, "kernel %d says\n", i);
    if (i % 7 != 3) continue;
    OK(clWaitForEvents(1, event));
    dprintf(STDOUT_FILENO, "host %d\n", i);
    end += sprintf(end, "host %d\n", i);
  }
  OK(clFinish(queue));
  CHECK(dup2(saved, STDOUT_FILENO) >= 0 && close(saved) == 0 && close(file) == 0);
  size_t size;
  const uint8_t *printed = read_file("printed", &size);
  EQUAL(size, end - expected);
  SAME(printed, expected, size);
}
