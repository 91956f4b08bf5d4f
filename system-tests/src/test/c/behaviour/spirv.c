// Programs in SPIR-V. On a device that takes none, each case checks that it is refused.
#include "behaviour/harness.h"

#define OP(opcode, ...) \
  (uint32_t)(sizeof((uint32_t[]){0, __VA_ARGS__}) / 4) << 16 | (opcode), __VA_ARGS__
#define BARE_OP(opcode) (1 << 16 | (opcode))
#define WORD(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (uint32_t)(d) << 24)

// The specialization constants' numbers, and the module's ids.
enum { TERM = 1, ADDS_THOUSAND, WIDE };
enum {
  VOID = 1,
  UINT,
  ULONG,
  BOOL,
  GLOBAL,
  LOCAL,
  SIGNATURE,
  C_TERM,
  C_ADDS,
  C_WIDE,
  C_32,
  C_1000,
  C_0,
  KERNEL,
  OUT,
  SCRATCH,
  VALUE,
  START,
  T1,
  T2,
  T3,
  T4,
  T5,
  T6,
  T7,
  BOUND
};

// kernel void sum(global uint *out, local uint *scratch, uint value) {
//   *scratch = value;
//   *out = *scratch + TERM + (ADDS_THOUSAND ? 1000 : 0) + (WIDE >> 32);
// }
// clang-format off
static const uint32_t module[] = {
    0x07230203, 0x00010100, 0, BOUND, 0,
    OP(17, 4), OP(17, 6), OP(17, 11),                    // Capability
    OP(14, 2, 2),                                        // MemoryModel
    OP(15, 6, KERNEL, WORD('s', 'u', 'm', 0)),           // EntryPoint
    OP(71, C_TERM, 1, TERM),                             // Decorate SpecId
    OP(71, C_ADDS, 1, ADDS_THOUSAND),
    OP(71, C_WIDE, 1, WIDE),
    OP(19, VOID), OP(21, UINT, 32, 0), OP(21, ULONG, 64, 0), OP(20, BOOL),
    OP(32, GLOBAL, 5, UINT), OP(32, LOCAL, 4, UINT),     // TypePointer
    OP(33, SIGNATURE, VOID, GLOBAL, LOCAL, UINT),        // TypeFunction
    OP(50, UINT, C_TERM, 7), OP(49, BOOL, C_ADDS), OP(50, ULONG, C_WIDE, 0, 0),
    OP(43, ULONG, C_32, 32, 0), OP(43, UINT, C_1000, 1000), OP(43, UINT, C_0, 0),
    OP(54, VOID, KERNEL, 0, SIGNATURE),                  // Function
    OP(55, GLOBAL, OUT), OP(55, LOCAL, SCRATCH), OP(55, UINT, VALUE),
    OP(248, START),                                      // Label
    OP(62, SCRATCH, VALUE), OP(61, UINT, T1, SCRATCH),   // Store, Load
    OP(128, UINT, T2, T1, C_TERM),                       // IAdd
    OP(169, UINT, T3, C_ADDS, C_1000, C_0),              // Select
    OP(194, ULONG, T4, C_WIDE, C_32),                    // ShiftRightLogical
    OP(113, UINT, T5, T4),                               // UConvert
    OP(128, UINT, T6, T2, T3), OP(128, UINT, T7, T6, T5),
    OP(62, OUT, T7),
    BARE_OP(253), BARE_OP(56),                           // Return, FunctionEnd
};
// clang-format on

static bool is_refused(void) {
  if (strstr(TEXT(clGetDeviceInfo, device, CL_DEVICE_IL_VERSION), "SPIR-V_1.1")) return false;
  REFUSED(CL_INVALID_OPERATION, clCreateProgramWithIL, context, module, sizeof module);
  return true;
}

static cl_program from_module(void) {
  return OWN(MAKE(clCreateProgramWithIL, context, module, sizeof module));
}

static cl_uint sum_of(cl_program program, cl_uint value) {
  cl_kernel kernel = MAKE(clCreateKernel, program, "sum");
  cl_mem out = new_buffer(4, NULL);
  SET_ARG(kernel, 0, cl_mem, out);
  OK(clSetKernelArg(kernel, 1, 4, NULL));
  SET_ARG(kernel, 2, cl_uint, value);
  OK(enqueue(queue, kernel, 1, NO_EVENTS));
  OK(clReleaseKernel(kernel));
  return first_word(out);
}

static cl_program from_binary_of(cl_program program) {
  size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  const uint8_t *binary = zeros(size);
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, (void *)&binary, NULL));
  return OWN(MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL));
}

POOL_TEST(each_build_takes_the_constants_that_are_set) {
  if (is_refused()) return;
  cl_program program = from_module();
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  EQUAL(sum_of(program, 30), 37);
  OK(clSetProgramSpecializationConstant(program, TERM, 4, &(cl_uint){12}));
  OK(clSetProgramSpecializationConstant(program, ADDS_THOUSAND, 1, &(cl_uchar){2}));
  OK(clSetProgramSpecializationConstant(program, WIDE, 8, &(cl_ulong){500ULL << 32 | 9}));
  EQUAL(clSetProgramSpecializationConstant(program, 9, 4, &(cl_uint){0}), CL_INVALID_SPEC_ID);
  EQUAL(clSetProgramSpecializationConstant(program, WIDE, 4, &(cl_uint){0}), CL_INVALID_VALUE);
  EQUAL(sum_of(program, 30), 37);
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  EQUAL(sum_of(program, 30), 1542);

  uint8_t *kept = zeros(sizeof module);
  OK(clGetProgramInfo(program, CL_PROGRAM_IL, sizeof module, kept, NULL));
  SAME(kept, module, sizeof module);
  cl_program loaded = from_binary_of(program);
  OK(clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL));
  EQUAL(sum_of(loaded, 40), 1552);
}

POOL_TEST(an_object_links_with_source_also_from_its_binary) {
  if (is_refused()) return;
  cl_program object = from_module();
  OK(clSetProgramSpecializationConstant(object, TERM, 4, &(cl_uint){2}));
  OK(clCompileProgram(object, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
  cl_program other = new_program("kernel void answer(global uint *out) { *out = 5; }");
  OK(clCompileProgram(other, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
  cl_program inputs[] = {from_binary_of(object), other};
  cl_program linked = OWN(MAKE(clLinkProgram, context, 0, NULL, NULL, 2, inputs, NULL, NULL));
  EQUAL(sum_of(linked, 40), 42);
  EQUAL(answer_of(linked), 5);
}

POOL_TEST(the_extensions_call_takes_either_byte_order) {
  if (is_refused()) return;
  clCreateProgramWithILKHR_fn create =
      (clCreateProgramWithILKHR_fn)clGetExtensionFunctionAddressForPlatform(
          platform, "clCreateProgramWithILKHR");
  uint32_t swapped[COUNT(module)];
  for (size_t i = 0; i < COUNT(module); i++) swapped[i] = __builtin_bswap32(module[i]);
  cl_program program = OWN(MAKE(create, context, swapped, sizeof swapped));
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  EQUAL(sum_of(program, 1), 8);
}

POOL_TEST(a_module_that_is_cut_short_gives_an_error_and_costs_no_buffer) {
  if (is_refused()) return;
  cl_mem kept = new_buffer(4, &(cl_uint){1});
  OK(enqueue(queue, step_kernel(kept, 1), 1, NO_EVENTS));
  REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL, context, noise(64), 64);
  // Up to its entry point, it is a whole module that holds nothing.
  for (size_t size = 15 * sizeof *module; size < sizeof module; size += 2) {
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithIL(context, module, size, &status);
    EQUAL(status, program ? CL_SUCCESS : CL_INVALID_VALUE);
    if (!program) continue;
    EQUAL(clBuildProgram(OWN(program), 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    CHECK(strstr(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), "malformed"));
  }
  EQUAL(first_word(kept), 4);
}

// MovedTest moves it at the checkpoint.
CHILD(a_module_moves) {
  CHECK(!is_refused());
  cl_program object = from_module();
  OK(clSetProgramSpecializationConstant(object, TERM, 4, &(cl_uint){2}));
  OK(clCompileProgram(object, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
  cl_program linked = OWN(MAKE(clLinkProgram, context, 0, NULL, NULL, 1, &object, NULL, NULL));
  EQUAL(sum_of(linked, 40), 42);
  OK(clSetProgramSpecializationConstant(object, TERM, 4, &(cl_uint){100}));
  checkpoint("ready");
  EQUAL(sum_of(linked, 50), 52);
}
