#include "objects/sampler.h"

#include <string.h>

#include "api/call.h"

static cl_int create(cl_context context, cl_ulong normalized, cl_ulong addressing_mode,
                     cl_ulong filter_mode, cl_sampler *created) {
  TRY(object_check(context, &context_kind));
  if (!context_most(context, CL_DEVICE_IMAGE_SUPPORT)) {
    return REFUSE(CL_INVALID_OPERATION, "no device has images");
  }
  if (normalized > CL_TRUE || addressing_mode < CL_ADDRESS_NONE ||
      addressing_mode > CL_ADDRESS_MIRRORED_REPEAT ||
      (filter_mode != CL_FILTER_NEAREST && filter_mode != CL_FILTER_LINEAR)) {
    return REFUSE(CL_INVALID_VALUE, "no such normalization, addressing mode or filter mode");
  }
  cl_sampler self = object_new(&sampler_kind, sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  self->context = object_retain(context);
  self->normalized = (cl_bool)normalized;
  self->addressing_mode = (cl_addressing_mode)addressing_mode;
  self->filter_mode = (cl_filter_mode)filter_mode;
  return object_hand_out(self, CL_SUCCESS, created);
}

cl_sampler clCreateSampler(cl_context context, cl_bool normalized_coords,
                           cl_addressing_mode addressing_mode, cl_filter_mode filter_mode,
                           cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_sampler, create(context, normalized_coords, addressing_mode, filter_mode, &made));
}

static cl_int create_from_list(cl_context context, const cl_sampler_properties *list,
                               cl_sampler *created) {
  TRY(object_check(context, &context_kind));
  /* In the order of the three names, which are consecutive. */
  cl_ulong values[] = {CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST};
  bool is_given[] = {false, false, false};
  size_t length = 0;
  for (; list && list[length] != 0; length += 2) {
    cl_ulong which = list[length] - CL_SAMPLER_NORMALIZED_COORDS;
    if (which >= sizeof values / sizeof *values || is_given[which]) {
      return REFUSE(CL_INVALID_VALUE, "property 0x%llX is unknown, or given twice",
                    (unsigned long long)list[length]);
    }
    is_given[which] = true;
    values[which] = list[length + 1];
  }
  TRY(create(context, values[0], values[1], values[2], created));
  if (list) {
    (*created)->property_count = length + 1;
    memcpy((*created)->property_list, list, length * sizeof *list);
  }
  return CL_SUCCESS;
}

cl_sampler clCreateSamplerWithProperties(cl_context context,
                                         const cl_sampler_properties *sampler_properties,
                                         cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_sampler, create_from_list(context, sampler_properties, &made));
}

cl_int clRetainSampler(cl_sampler sampler) {
  API_CALL();
  return object_retain_for_program(sampler, &sampler_kind);
}

cl_int clReleaseSampler(cl_sampler sampler) {
  API_CALL();
  return object_release_for_program(sampler, &sampler_kind);
}

cl_int clGetSamplerInfo(cl_sampler sampler, cl_sampler_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(sampler, &sampler_kind));
  switch (param_name) {
    case CL_SAMPLER_REFERENCE_COUNT:
      return INFO_VALUE(&query, cl_uint, sampler->base.program_references);
    case CL_SAMPLER_CONTEXT:
      return INFO_VALUE(&query, cl_context, sampler->context);
    case CL_SAMPLER_NORMALIZED_COORDS:
      return INFO_VALUE(&query, cl_bool, sampler->normalized);
    case CL_SAMPLER_ADDRESSING_MODE:
      return INFO_VALUE(&query, cl_addressing_mode, sampler->addressing_mode);
    case CL_SAMPLER_FILTER_MODE:
      return INFO_VALUE(&query, cl_filter_mode, sampler->filter_mode);
    case CL_SAMPLER_PROPERTIES:
      return info_bytes(&query, sampler->property_list,
                        sampler->property_count * sizeof(cl_sampler_properties));
    default:
      return info_unknown(param_name);
  }
}
