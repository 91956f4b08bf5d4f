/* Creating and describing programs. */
#include <stdlib.h>
#include <string.h>

#include "api/call.h"
#include "ops/build.h"
#include "util/sizes.h"

static size_t length_of(const char **strings, const size_t *lengths, cl_uint index) {
  /* A length that counts the final NUL is common, and compilers would stop there. */
  return lengths && lengths[index] ? strnlen(strings[index], lengths[index])
                                   : strlen(strings[index]);
}

static cl_int create_from_source(cl_context context, cl_uint count, const char **strings,
                                 const size_t *lengths, cl_program *created) {
  TRY(object_check(context, &context_kind));
  if (count == 0 || !strings) return REFUSE(CL_INVALID_VALUE, "there are no strings");
  size_t size = 0;
  for (cl_uint i = 0; i < count; i++) {
    if (!strings[i]) return REFUSE(CL_INVALID_VALUE, "string %u is NULL", i);
    size += length_of(strings, lengths, i);
  }
  cl_program self = program_new(context, NULL, 0);
  if (!self || !(self->source = calloc(size + 1, 1))) {
    object_release(self);
    return OUT_OF_MEMORY();
  }
  for (cl_uint i = 0; i < count; i++) {
    size_t length = size_min(length_of(strings, lengths, i), size - self->source_size);
    memcpy(self->source + self->source_size, strings[i], length);
    self->source_size += length;
  }
  return object_hand_out(self, CL_SUCCESS, created);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_program, create_from_source(context, count, strings, lengths, &made));
}

static bool differs_from_a_sibling(const build_order *given, cl_uint index) {
  blob own = {given->binary_sizes[index], (uint8_t *)given->binaries[index]};
  for (cl_uint i = 0; i < index; i++) {
    if (given->devices[i] != given->devices[index] &&
        given->devices[i]->shown == given->devices[index]->shown &&
        !blobs_are_equal(own, (blob){given->binary_sizes[i], (uint8_t *)given->binaries[i]})) {
      return true;
    }
  }
  return false;
}

static cl_int check_binaries(cl_context context, const build_order *given, cl_int *statuses) {
  TRY(object_check(context, &context_kind));
  if (!given->devices || given->device_count == 0 || !given->binary_sizes || !given->binaries) {
    return REFUSE(CL_INVALID_VALUE, "a list is empty");
  }
  TRY(check_device_list(context, given->devices, given->device_count));
  cl_int first = CL_SUCCESS;
  for (cl_uint i = 0; i < given->device_count; i++) {
    cl_int status = CL_SUCCESS;
    if (given->binary_sizes[i] == 0 || !given->binaries[i]) {
      status = REFUSE(CL_INVALID_VALUE, "binary %u is empty", i);
    } else if (given->binary_sizes[i] > PROGRAM_MOST_BYTES) {
      status = REFUSE(CL_INVALID_BINARY, "binary %u is larger than any that the pool makes", i);
    } else if (first == CL_SUCCESS && differs_from_a_sibling(given, i)) {
      status = REFUSE(CL_INVALID_BINARY, "parts of one device need one binary, and %u differs", i);
    }
    if (statuses) statuses[i] = status;
    if (first == CL_SUCCESS) first = status;
  }
  return first;
}

static cl_int create_from_binaries(cl_context context, const build_order *given, cl_int *statuses,
                                   cl_program *created) {
  TRY(check_binaries(context, given, statuses));
  cl_program self = program_new(context, given->devices, given->device_count);
  if (!self) return OUT_OF_MEMORY();
  cl_int status = build_run_step(self, given);
  for (cl_uint i = 0; statuses && i < given->device_count; i++) {
    statuses[i] = program_build_for(self, given->devices[i])->made ? CL_SUCCESS : status;
  }
  return object_hand_out(self, status, created);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                     const cl_device_id *device_list, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *binary_status,
                                     cl_int *errcode_ret) {
  API_CALL();
  const build_order given = {.step = STEP_LOAD,
                             .devices = device_list,
                             .device_count = num_devices,
                             .binaries = binaries,
                             .binary_sizes = lengths};
  RETURN_MADE(cl_program, create_from_binaries(context, &given, binary_status, &made));
}

cl_int clRetainProgram(cl_program program) {
  API_CALL();
  return object_retain_for_program(program, &program_kind);
}

cl_int clReleaseProgram(cl_program program) {
  API_CALL();
  return object_release_for_program(program, &program_kind);
}

/* Answers either query about binaries. Each has one entry per device, of the same size. */
static cl_int info_binaries(const info_query *query, cl_program program, bool only_sizes) {
  build_await(program);
  TRY(info_reserve(query, program->named.count * sizeof(size_t)));
  for (cl_uint i = 0; query->value && i < program->named.count; i++) {
    unsigned char *target = only_sizes ? NULL : ((unsigned char **)query->value)[i];
    if (!only_sizes && !target) continue;
    /* Another thread may build again while the binary is on its way. */
    executable *made = object_retain(program_build_for(program, program->named.all[i])->made);
    blob binary = {0};
    cl_int status = made ? build_get_binary(program->context, made, &binary) : CL_SUCCESS;
    if (only_sizes) ((size_t *)query->value)[i] = binary.len;
    if (target && binary.len > 0) memcpy(target, binary.data, binary.len);
    object_release(made);
    TRY(status);
  }
  return CL_SUCCESS;
}

static cl_int info_kernel_names(const info_query *query, const build_facts *built) {
  size_t size = 0;
  for (size_t i = 0; i < built->kernel_count; i++) size += built->kernels[i].name.len + 1;
  TRY(info_reserve(query, size_max(1, size)));
  char *at = query->value;
  if (!at) return CL_SUCCESS;
  for (size_t i = 0; i < built->kernel_count; i++) {
    blob name = built->kernels[i].name;
    if (i > 0) *at++ = ';';
    if (name.len > 0) at = mempcpy(at, name.data, name.len);
  }
  *at = '\0';
  return CL_SUCCESS;
}

static cl_int info_of_executable(const info_query *query, cl_program program,
                                 cl_program_info name) {
  build_await(program);
  const executable *first = program_first_runnable(program);
  if (!first) return REFUSE(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built");
  if (name == CL_PROGRAM_NUM_KERNELS) return INFO_VALUE(query, size_t, first->built->kernel_count);
  if (name == CL_PROGRAM_KERNEL_NAMES) return info_kernel_names(query, first->built);
  return INFO_VALUE(query, cl_bool, CL_FALSE);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(program, &program_kind));
  switch (param_name) {
    case CL_PROGRAM_REFERENCE_COUNT:
      return INFO_VALUE(&query, cl_uint, program->base.program_references);
    case CL_PROGRAM_CONTEXT:
      return INFO_VALUE(&query, cl_context, program->context);
    case CL_PROGRAM_NUM_DEVICES:
      return INFO_VALUE(&query, cl_uint, program->named.count);
    case CL_PROGRAM_DEVICES:
      return info_bytes(&query, (const void *)program->named.all,
                        program->named.count * sizeof(cl_device_id));
    case CL_PROGRAM_SOURCE:
      return info_text(&query, program->source, program->source_size);
    case CL_PROGRAM_IL:
      return info_bytes(&query, program->il.data, program->il.len);
    case CL_PROGRAM_BINARY_SIZES:
    case CL_PROGRAM_BINARIES:
      return info_binaries(&query, program, param_name == CL_PROGRAM_BINARY_SIZES);
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES:
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
      return info_of_executable(&query, program, param_name);
    default:
      return info_unknown(param_name);
  }
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device,
                             cl_program_build_info param_name, size_t param_value_size,
                             void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(program, &program_kind));
  const program_build *build = program_build_for(program, device);
  if (!build) return REFUSE(CL_INVALID_DEVICE, "that is not a device of the program");
  if (param_name != CL_PROGRAM_BUILD_STATUS && param_name != CL_PROGRAM_BUILD_OPTIONS) {
    build_await(program);
  }
  switch (param_name) {
    case CL_PROGRAM_BUILD_STATUS:
      return INFO_VALUE(&query, cl_build_status, build->status);
    case CL_PROGRAM_BUILD_OPTIONS:
      return info_string(&query, build->options);
    case CL_PROGRAM_BUILD_LOG:
      return info_string(&query, build->log);
    case CL_PROGRAM_BINARY_TYPE:
      return INFO_VALUE(&query, cl_program_binary_type, program_build_binary_type(build));
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
      return INFO_VALUE(&query, size_t, build->made ? build->made->built->global_variable_size : 0);
    default:
      return info_unknown(param_name);
  }
}
