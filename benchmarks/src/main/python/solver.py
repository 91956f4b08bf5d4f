"""Gradient descent as people write it with PyOpenCL: each step sends a parameter, launches, waits,
and reads the error."""
import numpy as np
import pyopencl as cl
import pyopencl.array

SIZE = 1 << 16
SOURCE = """
kernel void descend(global float *x, global const float *goal, global const float *rate) {
  size_t i = get_global_id(0);
  x[i] += *rate * (goal[i] - x[i]);
}
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
descend = cl.Program(context, SOURCE).build().descend
wanted = np.random.default_rng(1).random(SIZE, dtype=np.float32)
goal = cl.array.to_device(queue, wanted)
x = cl.array.zeros(queue, SIZE, np.float32)
rate = cl.array.empty(queue, 1, np.float32)

errors = []
for step in range(200):
    rate.set(np.float32([0.1 - step / 4000]))
    descend(queue, (SIZE,), None, x.data, goal.data, rate.data)
    difference = goal - x
    error = cl.array.dot(difference, difference)
    queue.finish()
    errors.append(float(error.get()))

assert errors[0] > errors[50] > errors[-1] and np.allclose(x.get(), wanted, atol=1e-4)
