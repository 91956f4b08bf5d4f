// What the pool does not carry is absent alike in queries, calls and the compiler's macros.
#include "behaviour/harness.h"

static char host[4096];

static bool has_word(const char *list, const char *word) {
  size_t length = strlen(word);
  for (const char *at = list; (at = strstr(at, word)); at++) {
    if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length])) return true;
  }
  return false;
}

POOL_TEST(pipes_and_device_queues_are_absent) {
  EQUAL(INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT), CL_FALSE);
  REFUSED(CL_INVALID_OPERATION, clCreatePipe, context, 0, 4, 4, NULL);
  EQUAL(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES), 0);
  EQUAL(clSetDefaultDeviceCommandQueue(context, device, queue), CL_INVALID_OPERATION);
}

static void CL_CALLBACK native(void *unused) { (void)unused; }

POOL_TEST(native_and_built_in_kernels_are_absent) {
  EQUAL(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_EXECUTION_CAPABILITIES),
        CL_EXEC_KERNEL);
  EQUAL(clEnqueueNativeKernel(queue, native, NULL, 0, 0, NULL, NULL, NO_EVENTS),
        CL_INVALID_OPERATION);
  EQUAL(strlen(TEXT(clGetDeviceInfo, device, CL_DEVICE_BUILT_IN_KERNELS)), 0);
  REFUSED(CL_INVALID_VALUE, clCreateProgramWithBuiltInKernels, context, 1, &device, "pocl.add.i8");
}

POOL_TEST(extensions_agree_in_both_queries_and_in_the_compiler) {
  const char *list = TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
  cl_name_version entries[256];
  size_t size;
  OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof entries, entries, &size));
  for (size_t i = 0; i < size / sizeof entries[0]; i++) CHECK(has_word(list, entries[i].name));

  const char *absent[] = {"cl_khr_spir", "cl_khr_semaphore", "cl_khr_gl_sharing",
                          "__opencl_c_pipes", "__opencl_c_device_enqueue"};
  const char *present[] = {"cl_khr_fp64", "cl_khr_int64_base_atomics", "cl_khr_3d_image_writes"};
  char *end = host;
  for (size_t i = 0; i < COUNT(absent); i++) {
    CHECK(!has_word(list, absent[i]));
    end += sprintf(end, "#ifdef %s\n#error %s\n#endif\n", absent[i], absent[i]);
  }
  for (size_t i = 0; i < COUNT(present); i++) {
    CHECK(has_word(list, present[i]));
    end += sprintf(end, "#ifndef %s\n#error %s\n#endif\n", present[i], present[i]);
  }
  sprintf(end, "kernel void answer(global uint *out) { *out = sizeof(double); }");
  EQUAL(answer_of(built(host, "-cl-std=CL3.0")), 8);
  CHECK(!clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueWaitSemaphoresKHR"));
}

TEST(every_core_device_query_is_answered) {
  // The headers reserve these numbers, or give them to extensions.
  const cl_device_info not_core[] = {0x1033, 0x105F, 0x106A, 0x106B, 0x106C, 0x106D, 0x106E};
  for (cl_device_info name = CL_DEVICE_TYPE; name <= 0x1072; name++) {
    bool core = true;
    for (size_t i = 0; i < COUNT(not_core); i++) core &= not_core[i] != name;
    size_t size;
    if (core && clGetDeviceInfo(device, name, 0, NULL, &size) != CL_SUCCESS) {
      fail(__FILE__, __LINE__, "the query 0x%x failed", name);
    }
  }
}

POOL_TEST(the_devices_timer_is_the_clock_of_its_events) {
  cl_ulong before;
  cl_ulong after;
  cl_ulong host_time;
  OK(clGetDeviceAndHostTimer(device, &before, &host_time));
  cl_event *step = event_slot();
  OK(enqueue(new_queue(CL_QUEUE_PROFILING_ENABLE), step_kernel(new_buffer(4, NULL), 1), 1, 0, NULL,
             step));
  OK(clWaitForEvents(1, step));
  OK(clGetHostTimer(device, &after));
  CHECK(before <= INFO(cl_ulong, clGetEventProfilingInfo, *step, CL_PROFILING_COMMAND_QUEUED));
  CHECK(INFO(cl_ulong, clGetEventProfilingInfo, *step, CL_PROFILING_COMMAND_END) <= after);
}
