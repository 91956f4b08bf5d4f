/* Programs in SPIR-V, and their specialization constants. */
#include <stdlib.h>

#include "api/call.h"
#include "objects/program.h"
#include "source/spirv.h"

static bool takes_il(cl_context context) {
  for (cl_uint i = 0; i < context->device_count; i++) {
    const blob *versions = device_property(context->devices[i], CL_DEVICE_IL_VERSION);
    if (versions && versions->len > 1) return true;
  }
  return false;
}

static spirv_module module_of(cl_program program) {
  return (spirv_module){program->specialized, program->il.len / sizeof(uint32_t)};
}

static cl_int take_module(cl_program self, const void *il, size_t length) {
  self->il = (blob){length, malloc(length)};
  self->specialized = malloc(length);
  if (!self->il.data || !self->specialized) return OUT_OF_MEMORY();
  memcpy(self->il.data, il, length);
  memcpy(self->specialized, il, length);
  const char *flaw = length % sizeof(uint32_t) != 0 ? "its length is no whole number of words"
                                                    : spirv_prepare(module_of(self));
  return flaw ? REFUSE(CL_INVALID_VALUE, "this is no SPIR-V module: %s", flaw) : CL_SUCCESS;
}

static cl_int create(cl_context context, const void *il, size_t length, cl_program *created) {
  TRY(object_check(context, &context_kind));
  if (!takes_il(context)) {
    return REFUSE(CL_INVALID_OPERATION, "no device of the context takes SPIR-V");
  }
  if (!il || length == 0) return REFUSE(CL_INVALID_VALUE, "the module is empty");
  if (length > PROGRAM_MOST_BYTES) {
    return REFUSE(CL_OUT_OF_RESOURCES, "a program has at most %d bytes", PROGRAM_MOST_BYTES);
  }
  cl_program self = program_new(context, NULL, 0);
  return object_hand_out(self, self ? take_module(self, il, length) : OUT_OF_MEMORY(), created);
}

cl_program clCreateProgramWithIL(cl_context context, const void *il, size_t length,
                                 cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_program, create(context, il, length, &made));
}

cl_int clSetProgramSpecializationConstant(cl_program program, cl_uint spec_id, size_t spec_size,
                                          const void *spec_value) {
  API_CALL();
  TRY(object_check(program, &program_kind));
  if (!takes_il(program->context)) {
    return REFUSE(CL_INVALID_OPERATION, "no device of the program takes SPIR-V");
  }
  if (!program->specialized) return REFUSE(CL_INVALID_PROGRAM, "the program is not of SPIR-V");
  size_t size = spirv_constant_size(module_of(program), spec_id);
  if (size == 0) return REFUSE(CL_INVALID_SPEC_ID, "the module has no constant %u", spec_id);
  if (spec_size != size || !spec_value) {
    return REFUSE(CL_INVALID_VALUE, "constant %u needs a value of %zu bytes", spec_id, size);
  }
  spirv_specialize(module_of(program), spec_id, spec_value, size);
  return CL_SUCCESS;
}
