#include "behaviour/harness.h"

// FusingTest looks at the nodes' memory at the checkpoint.
TEST(independent_queues_keep_their_data_apart) {
  const size_t size = 256 * MIB;
  const cl_command_queue queues[] = {queue, new_queue(0)};
  for (cl_uint i = 0; i < COUNT(queues); i++) {
    cl_mem buffer = OWN(MAKE(clCreateBuffer, context, 0, size, NULL));
    cl_uint word = 7 + i;
    OK(clEnqueueFillBuffer(queues[i], buffer, &word, sizeof word, 0, size, NO_EVENTS));
    OK(clEnqueueReadBuffer(queues[i], buffer, CL_TRUE, size / 2, sizeof word, &word, NO_EVENTS));
    EQUAL(word, 7 + i);
  }
  checkpoint("filled");
}

// FusingTest counts the bytes that cross between the members. One work-item cannot be split.
TEST(uploads_go_where_another_queue_uses_them) {
  static cl_uint words[1024];
  cl_command_queue uploads = new_queue(0);
  const char *source =
      "kernel void adds(global uint *sum, global const uint *in) { *sum += in[1023]; }";
  cl_kernel kernel = new_kernel(built(source, NULL), "adds");
  cl_mem sum = OWN(MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof *words, words));
  cl_mem in = OWN(MAKE(clCreateBuffer, context, CL_MEM_READ_ONLY, sizeof words, NULL));
  SET_ARG(kernel, 0, cl_mem, sum);
  SET_ARG(kernel, 1, cl_mem, in);
  for (cl_uint round = 1; round <= 10; round++) {
    words[1023] = round;
    OK(clEnqueueWriteBuffer(uploads, in, CL_TRUE, 0, sizeof words, words, NO_EVENTS));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, NO_EVENTS));
    OK(clFinish(queue));
  }
  EQUAL(*(cl_uint *)contents(sum), 55);
}
