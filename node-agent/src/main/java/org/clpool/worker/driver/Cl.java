package org.clpool.worker.driver;

/** The OpenCL constants that the worker names, without their CL_ prefix. */
public final class Cl {
  public static final int SUCCESS = 0;
  public static final int MEM_OBJECT_ALLOCATION_FAILURE = -4;
  public static final int OUT_OF_RESOURCES = -5;
  public static final int OUT_OF_HOST_MEMORY = -6;
  public static final int BUILD_PROGRAM_FAILURE = -11;
  public static final int EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14;
  public static final int COMPILE_PROGRAM_FAILURE = -15;
  public static final int LINK_PROGRAM_FAILURE = -17;
  public static final int INVALID_VALUE = -30;
  public static final int INVALID_MEM_OBJECT = -38;
  public static final int INVALID_SAMPLER = -41;
  public static final int INVALID_BINARY = -42;
  public static final int INVALID_BUILD_OPTIONS = -43;
  public static final int INVALID_ARG_VALUE = -50;
  public static final int INVALID_ARG_SIZE = -51;
  public static final int INVALID_KERNEL_ARGS = -52;
  public static final int INVALID_WORK_GROUP_SIZE = -54;
  public static final int INVALID_WORK_ITEM_SIZE = -55;
  public static final int INVALID_OPERATION = -59;
  public static final int INVALID_BUFFER_SIZE = -61;
  public static final int INVALID_COMPILER_OPTIONS = -66;
  public static final int INVALID_LINKER_OPTIONS = -67;

  public static final int DEVICE_TYPE = 0x1000;
  public static final int DEVICE_VENDOR_ID = 0x1001;
  public static final int DEVICE_MEM_BASE_ADDR_ALIGN = 0x1019;
  public static final int DEVICE_MAX_WORK_GROUP_SIZE = 0x1004;
  public static final int DEVICE_MAX_WORK_ITEM_SIZES = 0x1005;
  public static final int DEVICE_ADDRESS_BITS = 0x100D;
  public static final int DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010;
  public static final int DEVICE_IMAGE_SUPPORT = 0x1016;
  public static final int DEVICE_LOCAL_MEM_SIZE = 0x1023;
  public static final int DEVICE_MAX_COMPUTE_UNITS = 0x1002;
  public static final int DEVICE_NAME = 0x102B;
  public static final int DEVICE_VENDOR = 0x102C;
  public static final int DRIVER_VERSION = 0x102D;
  public static final int DEVICE_VERSION = 0x102F;
  public static final int DEVICE_EXTENSIONS = 0x1030;
  public static final int DEVICE_HOST_UNIFIED_MEMORY = 0x1035;
  public static final int DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT = 0x1065;
  public static final int DEVICE_GLOBAL_FREE_MEMORY_AMD = 0x4039;
  public static final long DEVICE_TYPE_CPU = 1 << 1;

  public static final long MEM_READ_WRITE = 1;
  public static final long MEM_WRITE_ONLY = 1 << 1;
  public static final long MEM_READ_ONLY = 1 << 2;
  public static final long MEM_USE_HOST_PTR = 1 << 3;
  public static final long MEM_ALLOC_HOST_PTR = 1 << 4;
  public static final long MEM_COPY_HOST_PTR = 1 << 5;
  public static final long MEM_KERNEL_READ_AND_WRITE = 1 << 12;
  public static final long MEM_ALLOW_UNRESTRICTED_SIZE = 1 << 23;

  public static final long MAP_READ = 1;
  public static final long MAP_WRITE = 1 << 1;
  public static final long MAP_WRITE_INVALIDATE_REGION = 1 << 2;

  public static final int MEM_OBJECT_IMAGE2D = 0x10F1;
  public static final int MEM_OBJECT_IMAGE3D = 0x10F2;
  public static final int MEM_OBJECT_IMAGE2D_ARRAY = 0x10F3;
  public static final int MEM_OBJECT_IMAGE1D = 0x10F4;
  public static final int MEM_OBJECT_IMAGE1D_ARRAY = 0x10F5;
  public static final int MEM_OBJECT_IMAGE1D_BUFFER = 0x10F6;

  public static final int PROGRAM_BINARY_TYPE_COMPILED_OBJECT = 1;
  public static final int PROGRAM_BINARY_TYPE_LIBRARY = 2;
  public static final int PROGRAM_BINARY_TYPE_EXECUTABLE = 4;

  public static final int KERNEL_FUNCTION_NAME = 0x1190;
  public static final int KERNEL_NUM_ARGS = 0x1191;
  public static final int KERNEL_ATTRIBUTES = 0x1195;
  public static final int KERNEL_ARG_ADDRESS_QUALIFIER = 0x1196;
  public static final int KERNEL_ARG_ACCESS_QUALIFIER = 0x1197;
  public static final int KERNEL_ARG_TYPE_NAME = 0x1198;
  public static final int KERNEL_ARG_TYPE_QUALIFIER = 0x1199;
  public static final int KERNEL_ARG_NAME = 0x119A;
  public static final int KERNEL_ARG_ADDRESS_GLOBAL = 0x119B;
  public static final int KERNEL_ARG_ADDRESS_LOCAL = 0x119C;
  public static final int KERNEL_ARG_ADDRESS_CONSTANT = 0x119D;
  public static final int KERNEL_ARG_ADDRESS_PRIVATE = 0x119E;
  public static final int KERNEL_ARG_ACCESS_READ_ONLY = 0x11A0;
  public static final int KERNEL_ARG_ACCESS_NONE = 0x11A3;
  public static final long KERNEL_ARG_TYPE_PIPE = 1 << 3;
  public static final int KERNEL_WORK_GROUP_SIZE = 0x11B0;
  public static final int KERNEL_COMPILE_WORK_GROUP_SIZE = 0x11B1;
  public static final int KERNEL_LOCAL_MEM_SIZE = 0x11B2;
  public static final int KERNEL_PRIVATE_MEM_SIZE = 0x11B4;
  public static final int KERNEL_SPILL_MEM_SIZE_INTEL = 0x4109;

  private Cl() {}
}
