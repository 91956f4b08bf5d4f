package org.clpool.worker.driver;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.jocl.cl_platform_id;

/**
 * An OpenCL function that JOCL lacks: one from after 2.0, or an extension's. Its arguments, at most
 * fourteen, are numbers, handles ({@code getNativePointer}) and addresses ({@link Scratch}).
 * Nothing is checked, and a loader passes a call on even if the driver lacks it, so ask the device
 * first.
 */
final class DriverFunction {
  static {
    System.loadLibrary("clpool_jni");
  }

  private static final DriverFunction EXTENSION_ADDRESS =
      ofLoader("clGetExtensionFunctionAddressForPlatform");

  private final String name;
  private final long address;

  private DriverFunction(String name, long address) {
    this.name = name;
    this.address = address;
  }

  /** A function of the OpenCL core. */
  static DriverFunction ofLoader(String name) {
    return new DriverFunction(name, find(name));
  }

  static DriverFunction ofExtension(cl_platform_id platform, String name) {
    try (Scratch text = Scratch.of((name + '\0').getBytes(StandardCharsets.US_ASCII))) {
      return new DriverFunction(
          name, EXTENSION_ADDRESS.call(platform.getNativePointer(), text.address()));
    }
  }

  boolean exists() {
    return address != 0;
  }

  /** For a function that returns a handle or a pointer. */
  long call(long... arguments) {
    if (address == 0) {
      throw new ClException(
          Cl.INVALID_OPERATION, "the node's driver or its ICD loader has no " + name);
    }
    return invoke(address, arguments);
  }

  /** For a function that returns a status. */
  int status(long... arguments) {
    return (int) call(arguments);
  }

  /** The same, and throws unless that is CL_SUCCESS. */
  void check(long... arguments) {
    ClException.check(status(arguments), name);
  }

  /** For a function whose last parameter, which the caller leaves out, takes its status. */
  long create(long... arguments) {
    try (Scratch status = new Scratch(Integer.BYTES)) {
      long[] all = Arrays.copyOf(arguments, arguments.length + 1);
      all[arguments.length] = status.address();
      long created = call(all);
      ClException.check(status.bytes().getInt(0), name);
      return created;
    }
  }

  private static native long find(String name);

  private static native long invoke(long address, long[] arguments);
}
