// FusingTest looks at the nodes' memory at the checkpoint.
#include "behaviour/harness.h"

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
