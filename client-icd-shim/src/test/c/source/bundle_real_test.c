/* The kernels of hashcat and PyOpenCL, as Debian installs them. */
#include <stdio.h>

#include "source/oracle.h"

#define HASHCAT "/usr/share/hashcat/OpenCL"

static void hashcat(const char *kernel) {
  static const char options[] =
      "-D KERNEL_STATIC -D INCLUDE_PATH=" HASHCAT
      " -D \"XM2S(x)=#x\" -D \"M2S(x)=XM2S(x)\" "
      "-D VENDOR_ID=64 -D VECT_SIZE=8 -D DEVICE_TYPE=2 -D ATTACK_MODE=3 -D DGST_ELEM=4 "
      "-D _unroll -w";
  oracle_begin(kernel);
  char source[128];
  (void)snprintf(source, sizeof(source), "#include \"" HASHCAT "/%s\"\n", kernel);
  bundle made = oracle_bundle(source, options);
  oracle_compare(source, options, &made, "-Dcl_khr_fp64");
  /* inc_common.cl alone has 2.3 MB, so no second copy of it fits. */
  EXPECT(made.source_size < 4 << 20);
  bundle_free(&made);
}

int main(void) {
  hashcat("m00000_a3-optimized.cl");
  hashcat("m00500-pure.cl");
  hashcat("m13721-pure.cl");
  oracle_begin("PyOpenCL");
  size_t size = oracle_agree(
      "#define PYOPENCL_DEFINE_CDOUBLE\n#include <pyopencl-complex.h>\n"
      "#include <pyopencl-bessel-y.cl>\n#include <pyopencl-hankel-complex.cl>\n"
      "#include <pyopencl-random123/philox.cl>\n#include <pyopencl-random123/threefry.cl>\n",
      "-I /usr/lib/python3/dist-packages/pyopencl/cl");
  EXPECT(size < 256 << 10);
  oracle_end();
  return 0;
}
