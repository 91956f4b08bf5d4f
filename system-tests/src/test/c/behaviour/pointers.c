// Shared virtual memory and Intel's unified shared memory. A case does nothing on a device that
// lacks what it needs, and the first shows that the calls then say so too.
#include "behaviour/harness.h"

enum { NODES = 64, LARGE = 1 << 20 };

typedef struct Node {
  struct Node *next;
  cl_ulong value;
} Node;

static const char EXTENSION[] = "cl_intel_unified_shared_memory";
static const char SOURCE[] =
    "typedef struct Node { global struct Node *next; ulong value; } Node;\n"
    "kernel void walk(global Node *at) { for (; at; at = at->next) at->value += (ulong)at; }\n"
    "kernel void add(global uint *words, uint term) { words[get_global_id(0)] += term; }\n";

#define USM(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))

static cl_bitfield svm_capabilities(void) {
  cl_bitfield found = 0;
  clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof found, &found, NULL);
  return found;
}

static bool has_usm(void) {
  return strstr(TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS), EXTENSION);
}

static void *new_svm(cl_svm_mem_flags grain, size_t size) {
  void *made = clSVMAlloc(context, CL_MEM_READ_WRITE | grain, size, 0);
  CHECK(made);
  return made;
}

static cl_kernel kernel_on(const char *name, const void *pointer) {
  cl_kernel kernel = new_kernel(built(SOURCE, ""), name);
  OK(clSetKernelArgSVMPointer(kernel, 0, pointer));
  return kernel;
}

static void add(cl_kernel kernel, size_t words, cl_uint term) {
  SET_ARG(kernel, 1, cl_uint, term);
  OK(enqueue(queue, kernel, words, NO_EVENTS));
}

// The nodes that one of `count` arrays has of a list that goes round them all.
static void link_nodes(Node *into, Node *const *arrays, size_t which, size_t count) {
  for (size_t i = 0; i < NODES; i++) {
    Node *next = which + 1 < count ? &arrays[which + 1][i] : &arrays[0][i + 1];
    into[i] = (Node){next == &arrays[0][NODES] && which + 1 == count ? NULL : next, i};
  }
}

static void check_walked(const Node *found, const Node *array) {
  for (size_t i = 0; i < NODES; i++) EQUAL(found[i].value, i + (uintptr_t)&array[i]);
}

POOL_TEST(queries_and_calls_agree) {
  cl_bitfield capabilities = svm_capabilities();
  EQUAL(capabilities & (CL_DEVICE_SVM_FINE_GRAIN_SYSTEM | CL_DEVICE_SVM_ATOMICS), 0);
  EQUAL(has_usm(), capabilities != 0);
  // SYCL looks there.
  CHECK(!has_usm() || strstr(TEXT(clGetPlatformInfo, platform, CL_PLATFORM_EXTENSIONS), EXTENSION));
  CHECK(!clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 64, 0));
  void *fine = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0);
  EQUAL(fine != NULL, (capabilities & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0);
  clSVMFree(context, fine);
  cl_kernel kernel = stock_kernel("advance");
  EQUAL(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, sizeof(cl_bool),
                            &(cl_bool){CL_TRUE}),
        CL_INVALID_OPERATION);
  if (capabilities) return;
  uint8_t *host = zeros(16);
  CHECK(!clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0));
  REFUSED(CL_INVALID_OPERATION, USM(clHostMemAllocINTEL), context, NULL, 64, 0);
  EQUAL(clEnqueueSVMMemcpy(queue, CL_TRUE, host, host + 8, 8, NO_EVENTS), CL_INVALID_OPERATION);
  EQUAL(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, host, 8, NO_EVENTS), CL_INVALID_OPERATION);
  EQUAL(clSetKernelArgSVMPointer(kernel, 0, host), CL_INVALID_OPERATION);
}

static void walk_coarse_arrays(bool lists_them) {
  if (!svm_capabilities()) return;
  size_t size = NODES * sizeof(Node);
  Node *arrays[] = {new_svm(0, size), new_svm(0, size)};
  for (size_t i = 0; i < COUNT(arrays); i++) {
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, arrays[i], size, NO_EVENTS));
    link_nodes(arrays[i], arrays, i, COUNT(arrays));
    OK(clEnqueueSVMUnmap(queue, arrays[i], NO_EVENTS));
  }
  cl_kernel walk = kernel_on("walk", arrays[0]);
  if (lists_them) {
    OK(clSetKernelExecInfo(walk, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof(void *), (void *)&arrays[1]));
  }
  OK(enqueue(queue, walk, 1, NO_EVENTS));
  for (size_t i = 0; i < COUNT(arrays); i++) {
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, arrays[i], size, NO_EVENTS));
    check_walked(arrays[i], arrays[i]);
    OK(clEnqueueSVMUnmap(queue, arrays[i], NO_EVENTS));
  }
  OK(clFinish(queue));
  for (size_t i = 0; i < COUNT(arrays); i++) clSVMFree(context, arrays[i]);
}

TEST(a_stored_pointer_has_one_value) { walk_coarse_arrays(true); }

POOL_TEST(one_device_reaches_what_was_not_listed) { walk_coarse_arrays(false); }

TEST(copies_and_fills_mix_with_kernels) {
  if (!svm_capabilities()) return;
  uint8_t *first = new_svm(0, LARGE);
  uint8_t *second = new_svm(0, LARGE);
  uint8_t *wanted = noise(LARGE);
  uint8_t *found = zeros(LARGE);
  OK(clEnqueueSVMMemcpy(queue, CL_FALSE, first, copy_of(wanted, LARGE), LARGE, NO_EVENTS));
  OK(clEnqueueSVMMemFill(queue, first + 4096, &(cl_uint){0x05050505}, 4, 64, NO_EVENTS));
  add(kernel_on("add", first + 4096), 8, 0x01010101);
  OK(clEnqueueSVMMemcpy(queue, CL_FALSE, second, first, LARGE, NO_EVENTS));
  OK(clEnqueueSVMMemcpy(queue, CL_TRUE, found, second, LARGE, NO_EVENTS));
  memset(wanted + 4096, 5, 64);
  memset(wanted + 4096, 6, 32);
  SAME(found, wanted, LARGE);
  clSVMFree(context, first);
  clSVMFree(context, second);
}

POOL_TEST(a_buffer_over_an_allocation_shares_its_bytes) {
  if (!svm_capabilities()) return;
  cl_uint *words = new_svm(0, 8192);
  cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 8192, words);
  cl_buffer_region half = {4096, 4096};
  cl_mem part = MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &half);
  CHECK(INFO(cl_bool, clGetMemObjectInfo, part, CL_MEM_USES_SVM_POINTER));
  CHECK(!INFO(cl_mem, clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT));
  CHECK(INFO(void *, clGetMemObjectInfo, part, CL_MEM_HOST_PTR) == words + 1024);
  REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 8193, words);

  OK(clEnqueueSVMMemFill(queue, words, &(cl_uint){10}, 4, 8192, NO_EVENTS));
  cl_kernel kernel = kernel_on("add", words + 1024);
  add(kernel, 1, 1);
  SET_ARG(kernel, 0, cl_mem, part);
  add(kernel, 1, 100);
  EQUAL(first_word(part), 111);
  void *mapped = MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, 8192, NO_EVENTS);
  CHECK(mapped == words && words[1023] == 10 && words[1024] == 111);
  OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
  OK(clFinish(queue));
  OK(clReleaseMemObject(part));
  OK(clReleaseMemObject(buffer));
  clSVMFree(context, words);

  // The same kernel goes on with ordinary memory.
  cl_mem plain = new_buffer(4, NULL);
  SET_ARG(kernel, 0, cl_mem, plain);
  add(kernel, 1, 3);
  EQUAL(first_word(plain), 3);
}

TEST(fine_grained_memory_needs_no_map) {
  if (!(svm_capabilities() & CL_DEVICE_SVM_FINE_GRAIN_BUFFER)) return;
  cl_uint *words = new_svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, LARGE + 4);
  cl_uint *wanted = (cl_uint *)noise(LARGE + 4);
  memcpy(words, wanted, LARGE + 4);
  cl_kernel kernel = kernel_on("add", words);
  const size_t starts[] = {0, 1000, 1000, LARGE / 4 - 2047};
  for (size_t i = 0; i < COUNT(starts); i++) {
    words[starts[i] + 5] = wanted[starts[i] + 5] = (cl_uint)i;
    OK(clSetKernelArgSVMPointer(kernel, 0, words + starts[i]));
    add(kernel, 2048, 7);
    // The program's own bytes beside the kernel's must survive.
    words[50000 + i] = ++wanted[50000 + i];
    OK(clFinish(queue));
    for (size_t j = 0; j < 2048; j++) wanted[starts[i] + j] += 7;
    SAME(words, wanted, LARGE + 4);
  }
  clSVMFree(context, words);
}

static void CL_CALLBACK free_and_count(cl_command_queue from, cl_uint count, void *pointers[],
                                       void *counter) {
  for (cl_uint i = 0; i < count; i++) clSVMFree(context, pointers[i]);
  *(atomic_int *)counter += from == queue ? (int)count : -1;
}

POOL_TEST(a_queue_frees_in_its_order) {
  if (!svm_capabilities()) return;
  static atomic_int freed;
  void *pointers[] = {new_svm(0, 64), new_svm(0, 64), new_svm(0, 64)};
  cl_event gate = new_user_event();
  OK(clEnqueueSVMFree(queue, 1, pointers, NULL, NULL, 1, &gate, NULL));
  OK(clEnqueueSVMFree(queue, 2, pointers + 1, free_and_count, &freed, NO_EVENTS));
  OK(clEnqueueSVMMemcpy(new_queue(0), CL_TRUE, pointers[0], pointers[1], 64, NO_EVENTS));
  EQUAL(freed, 0);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));
  EQUAL(freed, 2);
  for (size_t i = 0; i < COUNT(pointers); i++) {
    EQUAL(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, pointers[i], 1, NO_EVENTS),
          CL_INVALID_VALUE);
  }
}

TEST(a_kernel_reaches_every_kind_of_unified_memory) {
  if (!has_usm()) return;
  size_t size = NODES * sizeof(Node);
  Node *arrays[] = {MAKE(USM(clSharedMemAllocINTEL), context, device, NULL, size, 0),
                    MAKE(USM(clHostMemAllocINTEL), context, NULL, size, 0),
                    MAKE(USM(clDeviceMemAllocINTEL), context, device, NULL, size, 0)};
  Node *staged = (Node *)zeros(size);
  for (size_t i = 0; i < 3; i++) link_nodes(i < 2 ? arrays[i] : staged, arrays, i, 3);
  OK(USM(clEnqueueMemcpyINTEL)(queue, CL_FALSE, arrays[2], staged, size, NO_EVENTS));
  cl_kernel walk = new_kernel(built(SOURCE, ""), "walk");
  OK(USM(clSetKernelArgMemPointerINTEL)(walk, 0, arrays[0]));
  for (cl_kernel_exec_info name = CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL;
       name <= CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL; name++) {
    OK(clSetKernelExecInfo(walk, name, sizeof(cl_bool), &(cl_bool){CL_TRUE}));
  }
  OK(enqueue(queue, OWN(MAKE(clCloneKernel, walk)), 1, NO_EVENTS));
  OK(USM(clEnqueueMemcpyINTEL)(queue, CL_TRUE, staged, arrays[2], size, NO_EVENTS));
  for (size_t i = 0; i < 3; i++) check_walked(i < 2 ? arrays[i] : staged, arrays[i]);
  for (size_t i = 0; i < 3; i++) OK(USM(clMemBlockingFreeINTEL)(context, arrays[i]));
}

static size_t count_mappings(void) {
  FILE *maps = fopen("/proc/self/maps", "re");
  CHECK(maps);
  size_t lines = 0;
  for (int next; (next = getc(maps)) != EOF;) lines += next == '\n';
  fclose(maps);
  return lines;
}

// Linux would refuse the program any further mapping after some 65,000.
POOL_TEST(small_allocations_take_few_mappings) {
  if (!has_usm() || !INFO(cl_bitfield, clGetDeviceInfo, device,
                          CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL))
    return;
  enum { MANY = 2000 };
  Node *first = NULL;
  size_t before = count_mappings();
  for (size_t i = 0; i < MANY; i++) {
    Node *added = MAKE(USM(clHostMemAllocINTEL), context, NULL, sizeof *added, 0);
    *added = (Node){first, 1};
    first = added;
  }
  CHECK(count_mappings() < before + MANY / 4);
  cl_kernel walk = kernel_on("walk", first);
  OK(clSetKernelExecInfo(walk, CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, sizeof(cl_bool),
                         &(cl_bool){CL_TRUE}));
  OK(enqueue(queue, walk, 1, NO_EVENTS));
  OK(clFinish(queue));
  for (Node *next; first; first = next) {
    EQUAL(first->value, 1 + (uintptr_t)first);
    next = first->next;
    OK(USM(clMemFreeINTEL)(context, first));
  }
}

static bool is_like_ours(cl_device_id other) {
  return strcmp(TEXT(clGetDeviceInfo, other, CL_DEVICE_NAME),
                TEXT(clGetDeviceInfo, device, CL_DEVICE_NAME)) == 0;
}

// A card's driver picks the address, which the other device then cannot have.
POOL_TEST(two_devices_take_turns_on_an_allocation_or_one_is_refused) {
  cl_device_id both[2];
  cl_uint count = 0;
  OK(clGetDeviceIDs(platform, INFO(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE), 2,
                    both, &count));
  if (count < 2 || !has_usm() || !is_like_ours(both[0]) || !is_like_ours(both[1])) return;
  bool are_one = INFO(cl_bitfield, clGetDeviceInfo, device,
                      CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL);
  cl_context wide = OWN(MAKE(clCreateContext, NULL, 2, both, NULL, NULL));
  cl_command_queue other = OWN(MAKE(clCreateCommandQueue, wide, both[0], 0));
  cl_command_queue newest = OWN(MAKE(clCreateCommandQueue, wide, both[1], 0));
  cl_program program = OWN(MAKE(clCreateProgramWithSource, wide, 1, &(const char *){SOURCE}, NULL));
  OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  cl_kernel walk = new_kernel(program, "walk");
  Node *nodes = MAKE(USM(clHostMemAllocINTEL), wide, NULL, NODES * sizeof(Node), 0);
  OK(clSetKernelArgSVMPointer(walk, 0, nodes));
  for (int turn = 0; turn < 4; turn++) {
    cl_command_queue on = turn % 2 ? other : newest;
    link_nodes(nodes, &nodes, 0, 1);
    cl_int status = enqueue(on, walk, 1, NO_EVENTS);
    EQUAL(status, are_one || on == newest ? CL_SUCCESS : CL_INVALID_KERNEL_ARGS);
    OK(clFinish(on));
    if (status == CL_SUCCESS) check_walked(nodes, nodes);
  }
  OK(USM(clMemBlockingFreeINTEL)(wide, nodes));
}

// MovedTest moves it at the checkpoint, or hears why not.
CHILD(a_list_moves) {
  size_t size = NODES * sizeof(Node);
  Node *arrays[] = {MAKE(USM(clSharedMemAllocINTEL), context, device, NULL, size, 0),
                    MAKE(USM(clDeviceMemAllocINTEL), context, device, NULL, size, 0)};
  Node *staged = (Node *)zeros(size);
  link_nodes(arrays[0], arrays, 0, 2);
  link_nodes(staged, arrays, 1, 2);
  OK(USM(clEnqueueMemcpyINTEL)(queue, CL_TRUE, arrays[1], staged, size, NO_EVENTS));
  checkpoint("ready");
  OK(enqueue(queue, kernel_on("walk", arrays[0]), 1, NO_EVENTS));
  OK(USM(clEnqueueMemcpyINTEL)(queue, CL_TRUE, staged, arrays[1], size, NO_EVENTS));
  check_walked(arrays[0], arrays[0]);
  check_walked(staged, arrays[1]);
  for (size_t i = 0; i < 2; i++) OK(USM(clMemBlockingFreeINTEL)(context, arrays[i]));
}

POOL_TEST(a_blocking_free_waits_for_its_users) {
  if (!has_usm()) return;
  uint8_t *wanted = noise(LARGE);
  cl_mem buffer = new_buffer(LARGE, NULL);
  uint8_t *host = MAKE(USM(clHostMemAllocINTEL), context, NULL, LARGE, 0);
  OK(USM(clEnqueueMemcpyINTEL)(queue, CL_FALSE, host, wanted, LARGE, NO_EVENTS));
  cl_event *written = event_slot();
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, LARGE, host, 0, NULL, written));
  OK(USM(clMemBlockingFreeINTEL)(context, host));
  EQUAL(status_of(*written), CL_COMPLETE);
  SAME(contents(buffer), wanted, LARGE);
}

POOL_TEST(a_blocking_free_waits_for_no_stranger) {
  if (!has_usm()) return;
  void *used = MAKE(USM(clDeviceMemAllocINTEL), context, device, NULL, 4, 0);
  void *unused = MAKE(USM(clDeviceMemAllocINTEL), context, device, NULL, 4, 0);
  cl_event gate = new_user_event();
  OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
  add(kernel_on("add", used), 1, 7);
  OK(USM(clMemBlockingFreeINTEL)(context, unused));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  cl_uint word = 0;
  OK(USM(clEnqueueMemcpyINTEL)(queue, CL_TRUE, &word, used, 4, NO_EVENTS));
  EQUAL(word, 7);
  OK(USM(clMemFreeINTEL)(context, used));
}

POOL_TEST(unified_memory_is_described_and_mistakes_are_refused) {
  if (!has_usm()) return;
  clGetMemAllocInfoINTEL_fn describe = USM(clGetMemAllocInfoINTEL);
  clEnqueueMemcpyINTEL_fn copy = USM(clEnqueueMemcpyINTEL);
  uint8_t *own = MAKE(USM(clDeviceMemAllocINTEL), context, device, NULL, 100, 64);
  EQUAL(INFO(cl_uint, describe, context, own + 99, CL_MEM_ALLOC_TYPE_INTEL),
        CL_MEM_TYPE_DEVICE_INTEL);
  EQUAL(INFO(cl_uint, describe, context, own + 100, CL_MEM_ALLOC_TYPE_INTEL),
        CL_MEM_TYPE_UNKNOWN_INTEL);
  CHECK(INFO(void *, describe, context, own + 9, CL_MEM_ALLOC_BASE_PTR_INTEL) == own);
  CHECK(INFO(cl_device_id, describe, context, own, CL_MEM_ALLOC_DEVICE_INTEL) == device);
  EQUAL(INFO(size_t, describe, context, own, CL_MEM_ALLOC_SIZE_INTEL), 100);

  REFUSED(CL_INVALID_BUFFER_SIZE, USM(clHostMemAllocINTEL), context, NULL, 0, 0);
  REFUSED(CL_INVALID_BUFFER_SIZE, USM(clHostMemAllocINTEL), context, NULL, SIZE_MAX, 0);
  REFUSED(CL_INVALID_VALUE, USM(clHostMemAllocINTEL), context, NULL, 8, 24);
  REFUSED(CL_INVALID_DEVICE, USM(clDeviceMemAllocINTEL), context, NULL, NULL, 8, 0);
  cl_mem_properties_intel unknown[] = {1, 1, 0};
  REFUSED(CL_INVALID_PROPERTY, USM(clHostMemAllocINTEL), context, unknown, 8, 0);
  EQUAL(copy(queue, CL_TRUE, own, zeros(101), 101, NO_EVENTS), CL_INVALID_VALUE);
  EQUAL(copy(queue, CL_TRUE, own, own + 4, 8, NO_EVENTS), CL_MEM_COPY_OVERLAP);
  EQUAL(USM(clEnqueueMemFillINTEL)(queue, own + 2, unknown, 4, 4, NO_EVENTS), CL_INVALID_VALUE);
  EQUAL(clSetKernelArgSVMPointer(kernel_on("add", own), 1, own), CL_INVALID_ARG_VALUE);
  REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4, own);
  EQUAL(clEnqueueReadBufferRect(queue, new_buffer(4, NULL), CL_TRUE, XYZ(0, 0, 0), XYZ(0, 0, 0),
                                XYZ(4, 1, 1), 0, 0, 0, 0, own, NO_EVENTS),
        CL_INVALID_VALUE);
  EQUAL(USM(clMemFreeINTEL)(context, own + 1), CL_INVALID_VALUE);
  OK(USM(clMemFreeINTEL)(context, own));
  EQUAL(USM(clMemFreeINTEL)(context, own), CL_INVALID_VALUE);
}
