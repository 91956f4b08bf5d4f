package org.clpool.worker.driver;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.clpool.proto.Property;
import org.jocl.CL;
import org.jocl.cl_device_id;
import org.jocl.cl_platform_id;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A device of the node's own ICD loader. */
public final class NativeDevice {
  private static final Logger LOG = LoggerFactory.getLogger(NativeDevice.class);
  private static final int PLATFORM_ICD_SUFFIX = 0x0920;
  private static final String OWN_SUFFIX = "CLPOOL";
  // JOCL's own constant is -1L, which rusticl refuses.
  private static final long ALL_TYPES = 0xFFFFFFFFL;
  private static final Pattern VERSION = Pattern.compile("OpenCL (\\d)\\.(\\d)");

  final cl_platform_id platform;
  final cl_device_id handle;
  private final String platformName;

  private NativeDevice(cl_platform_id platform, cl_device_id handle) {
    this.platform = platform;
    this.platformName = info(platform, CL.CL_PLATFORM_NAME).text();
    this.handle = handle;
  }

  /** Every device but the pool's own, in the loader's order. Empty if there is no driver. */
  public static List<NativeDevice> all() {
    List<NativeDevice> devices = new ArrayList<>();
    for (cl_platform_id platform : platforms()) {
      int[] count = new int[1];
      // The pool takes the name of its devices' platform, and asks a broker for it.
      if (info(platform, PLATFORM_ICD_SUFFIX).text().equals(OWN_SUFFIX)
          || CL.clGetDeviceIDs(platform, ALL_TYPES, 0, null, count) != Cl.SUCCESS
          || count[0] == 0) {
        continue;
      }
      cl_device_id[] handles = new cl_device_id[count[0]];
      if (CL.clGetDeviceIDs(platform, ALL_TYPES, handles.length, handles, null) == Cl.SUCCESS) {
        for (cl_device_id handle : handles) {
          devices.add(new NativeDevice(platform, handle));
        }
      }
    }
    return devices;
  }

  private static cl_platform_id[] platforms() {
    try {
      int[] count = new int[1];
      if (CL.clGetPlatformIDs(0, null, count) == Cl.SUCCESS && count[0] > 0) {
        cl_platform_id[] platforms = new cl_platform_id[count[0]];
        ClException.check(CL.clGetPlatformIDs(count[0], platforms, null), "clGetPlatformIDs");
        return platforms;
      }
    } catch (LinkageError | UnsupportedOperationException e) {
      LOG.warn("Cannot load OpenCL; install an ICD loader (ocl-icd-libopencl1): {}", e.toString());
    }
    return new cl_platform_id[0];
  }

  private static Answer info(cl_platform_id platform, int name) {
    return Answer.of((n, v, r) -> CL.clGetPlatformInfo(platform, name, n, v, r));
  }

  /** The answers by which programs recognise its platform. */
  public List<Property> platformProperties() {
    return IntStream.of(CL.CL_PLATFORM_NAME, CL.CL_PLATFORM_VENDOR, CL.CL_PLATFORM_VERSION)
        .mapToObj(name -> Answer.property(name, info(platform, name).bytes()))
        .toList();
  }

  public String platformName() {
    return platformName;
  }

  public Answer info(int name) {
    return Answer.of((n, v, r) -> CL.clGetDeviceInfo(handle, name, n, v, r));
  }

  /** Only for a kind of partition that it reports: some drivers lack the call. */
  public List<NativeDevice> divide(long[] properties) {
    DriverFunction create = DriverFunction.ofLoader("clCreateSubDevices");
    long device = handle.getNativePointer();
    try (Scratch list = Scratch.ofLongs(properties);
        Scratch count = new Scratch(Integer.BYTES)) {
      create.check(device, list.address(), 0, 0, count.address());
      int parts = count.bytes().getInt(0);
      try (Scratch made = new Scratch(parts * Long.BYTES)) {
        create.check(device, list.address(), parts, made.address(), 0);
        return Arrays.stream(made.longs())
            .mapToObj(part -> new NativeDevice(platform, Handles.adopt(new cl_device_id(), part)))
            .toList();
      }
    }
  }

  /** A function that OpenCL 2.1 took over from an extension of Khronos. */
  DriverFunction promoted(String name) {
    return version() >= 210
        ? DriverFunction.ofLoader(name)
        : DriverFunction.ofExtension(platform, name + "KHR");
  }

  /** The driver's OpenCL version as __OPENCL_VERSION__ gives it: 120, 210, 300. */
  public int version() {
    Matcher version = VERSION.matcher(info(Cl.DEVICE_VERSION).text());
    return version.lookingAt() ? Integer.parseInt(version.group(1) + version.group(2)) * 10 : 0;
  }
}
