"""Runs one workload of `scripts/bench fuse-programs` on the first device.

Prints the median seconds of its rounds but the first, the seconds of the whole run, and a digest of
all its results.
"""

import ctypes
import hashlib
import statistics
import subprocess
import sys
import time

import numpy
import pyopencl as cl
import pyopencl.array

ROUNDS = 4

ESCAPES = """
kernel void escapes(global uint *out, const global float *centre) {
  float2 c = (float2)(get_global_id(0), get_global_id(1)) / get_global_size(0) * 0.01f;
  c += vload2(0, centre);
  float2 z = c;
  uint steps = 0;
  while (steps < 1000 && dot(z, z) < 4) {
    z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    steps++;
  }
  out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = steps;
}
"""


def new_queue():
    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


def sgemm():
    size = 2048
    queue = new_queue()
    random = numpy.random.default_rng(1)
    a, b, c = (cl.array.to_device(queue, random.random((size, size), "f")) for _ in range(3))
    count, handle, real = ctypes.c_size_t, ctypes.c_void_p, ctypes.c_float
    row_major, as_it_is = 101, 111
    a_, b_, c_ = ([handle(m.data.int_ptr), count(0), count(size)] for m in (a, b, c))
    on = ctypes.byref(handle(queue.int_ptr))
    call = [row_major, as_it_is, as_it_is, *[count(size)] * 3, real(1), *a_, *b_, real(0), *c_, on]
    library = ctypes.CDLL("libclblast.so.1")
    for _ in range(ROUNDS):
        if status := library.CLBlastSgemm(*call, None):
            sys.exit(f"CLBlastSgemm gave {status}")
        yield c.get().tobytes()


def ffmpeg(effect, size, frames):
    command = (
        "ffmpeg -v error -nostdin -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi "
        f"-i testsrc2=s={size}:r={frames}:d=1 "
        f"-vf format=yuv420p,hwupload,{effect},hwdownload,format=yuv420p "
        "-flush_packets 1 -f framemd5 -"
    )
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE) as process:
        yield from (line for line in process.stdout if not line.startswith(b"#"))
    if process.returncode:
        sys.exit("FFmpeg failed")


def from_cache():
    queue = new_queue()
    kernel = cl.Program(queue.context, ESCAPES).build().escapes
    centre = cl.array.to_device(queue, numpy.array([-0.75, 0.1], "f"))
    out = cl.array.empty(queue, (768, 768), "u4")
    for _ in range(ROUNDS):
        kernel(queue, out.shape, (16, 1), out.data, centre.data)
        yield out.get().tobytes()


WORKLOADS = {
    "sgemm": sgemm,
    "sharpen": lambda: ffmpeg("unsharp_opencl=lx=23:ly=23:cx=23:cy=23:ca=1", "480x320", 8),
    "transpose": lambda: ffmpeg("transpose_opencl", "1280x720", 60),
    "pyopencl": from_cache,
}


def main():
    start = time.monotonic()
    digest = hashlib.sha256()
    ends = []
    for result in WORKLOADS[sys.argv[1]]():
        ends.append(time.monotonic())
        digest.update(result)
    print(statistics.median(numpy.diff(ends)), ends[-1] - start, digest.hexdigest())


main()
