/* Creating and describing kernels. */
#include "objects/kernel.h"

#include <string.h>

#include "api/call.h"
#include "objects/kernel_pointers.h"
#include "ops/build.h"

static cl_int check_built(cl_program program) {
  TRY(object_check(program, &program_kind));
  build_await(program);
  if (program_first_runnable(program)) return CL_SUCCESS;
  return REFUSE(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built");
}

static cl_int create(cl_program program, const char *name, cl_kernel *created) {
  TRY(check_built(program));
  if (!name) return REFUSE(CL_INVALID_VALUE, "the name is NULL");
  return kernel_create(program, name, strlen(name), created);
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_kernel, create(program, kernel_name, &made));
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint num_kernels, cl_kernel *kernels,
                                cl_uint *num_kernels_ret) {
  API_CALL();
  TRY(check_built(program));
  const build_facts *built = program_first_runnable(program)->built;
  if (kernels && num_kernels < built->kernel_count) {
    return REFUSE(CL_INVALID_VALUE, "the program has %zu kernels", built->kernel_count);
  }
  for (size_t i = 0; kernels && i < built->kernel_count; i++) {
    blob name = built->kernels[i].name;
    cl_int status = kernel_create(program, (const char *)name.data, name.len, &kernels[i]);
    if (status == CL_SUCCESS) continue;
    while (i-- > 0) object_release_for_program(kernels[i], &kernel_kind);
    return status;
  }
  if (num_kernels_ret) *num_kernels_ret = (cl_uint)built->kernel_count;
  return CL_SUCCESS;
}

static cl_int create_clone(cl_kernel original, cl_kernel *created) {
  TRY(object_check(original, &kernel_kind));
  cl_kernel made = NULL;
  TRY(kernel_clone(original, &made));
  cl_int status = kernel_copy_pointers(original, made);
  if (status == CL_SUCCESS) {
    *created = made;
  } else {
    object_release_for_program(made, &kernel_kind);
  }
  return status;
}

cl_kernel clCloneKernel(cl_kernel source_kernel, cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_kernel, create_clone(source_kernel, &made));
}

cl_int clRetainKernel(cl_kernel kernel) {
  API_CALL();
  return object_retain_for_program(kernel, &kernel_kind);
}

cl_int clReleaseKernel(cl_kernel kernel) {
  API_CALL();
  return object_release_for_program(kernel, &kernel_kind);
}

static cl_int check_index(cl_kernel kernel, cl_uint index) {
  TRY(object_check(kernel, &kernel_kind));
  if (index < kernel->info->parameter_count) return CL_SUCCESS;
  return REFUSE(CL_INVALID_ARG_INDEX, "the kernel has %zu parameters, so none with index %u",
                kernel->info->parameter_count, index);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size, const void *arg_value) {
  API_CALL();
  TRY(check_index(kernel, arg_index));
  if (kernel->info->parameters[arg_index].kind == PARAMETER_VALUE && arg_value && arg_size > 0) {
    TRY(build_check_value_size(kernel, arg_index, arg_size));
  }
  return kernel_set_argument(kernel, arg_index, arg_size, arg_value);
}

cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint arg_index, const void *arg_value) {
  API_CALL();
  TRY(check_index(kernel, arg_index));
  TRY(context_check_pointers(kernel->program->context));
  return kernel_set_pointer(kernel, arg_index, arg_value);
}

static cl_int list_pointers(cl_kernel kernel, pointer_list which, size_t size, const void *value) {
  if (size % sizeof(void *) != 0 || (size > 0 && !value)) {
    return REFUSE(CL_INVALID_VALUE, "the value is not an array of pointers");
  }
  return kernel_list_pointers(kernel, which, value, size / sizeof(void *));
}

static cl_int set_exec_flag(cl_kernel kernel, cl_kernel_exec_info name, bool is_on) {
  switch (name) {
    case CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
      return is_on ? REFUSE(CL_INVALID_OPERATION, "the pool does not carry system SVM")
                   : CL_SUCCESS;
    case CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL:
      return kernel_set_indirect(kernel, ALLOCATION_HOST, is_on);
    case CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL:
      return kernel_set_indirect(kernel, ALLOCATION_DEVICE, is_on);
    case CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL:
      return kernel_set_indirect(kernel, ALLOCATION_SHARED, is_on);
    default:
      return REFUSE(CL_INVALID_VALUE, "no such information: 0x%X", name);
  }
}

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info param_name,
                           size_t param_value_size, const void *param_value) {
  API_CALL();
  TRY(object_check(kernel, &kernel_kind));
  TRY(context_check_pointers(kernel->program->context));
  if (param_name == CL_KERNEL_EXEC_INFO_SVM_PTRS) {
    return list_pointers(kernel, POINTERS_SVM, param_value_size, param_value);
  }
  if (param_name == CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL) {
    return list_pointers(kernel, POINTERS_USM, param_value_size, param_value);
  }
  cl_bool flag = CL_FALSE;
  if (param_value_size != sizeof flag || !param_value) {
    return REFUSE(CL_INVALID_VALUE, "the value is not a cl_bool");
  }
  memcpy(&flag, param_value, sizeof flag);
  return set_exec_flag(kernel, param_name, flag != CL_FALSE);
}

static cl_int info_name(const info_query *query, blob name) {
  return info_text(query, name.data, name.len);
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(kernel, &kernel_kind));
  switch (param_name) {
    case CL_KERNEL_FUNCTION_NAME:
      return info_name(&query, kernel->info->name);
    case CL_KERNEL_NUM_ARGS:
      return INFO_VALUE(&query, cl_uint, (cl_uint)kernel->info->parameter_count);
    case CL_KERNEL_REFERENCE_COUNT:
      return INFO_VALUE(&query, cl_uint, kernel->base.program_references);
    case CL_KERNEL_CONTEXT:
      return INFO_VALUE(&query, cl_context, kernel->program->context);
    case CL_KERNEL_PROGRAM:
      return INFO_VALUE(&query, cl_program, kernel->program);
    case CL_KERNEL_ATTRIBUTES:
      return info_name(&query, kernel->info->attributes);
    default:
      return info_unknown(param_name);
  }
}

/* The pool always asks for this information. Like PoCL, it withholds it only from a program that
 * gave build options and left this one out. */
static bool argument_info_was_declined(cl_kernel kernel) {
  cl_program program = kernel->program;
  for (cl_uint i = 0; program->source && i < program->build_count; i++) {
    const char *options = program->builds[i].options;
    if (kernel->in_builds[i]) return options && !strstr(options, "-cl-kernel-arg-info");
  }
  return false;
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint arg_indx, cl_kernel_arg_info param_name,
                          size_t param_value_size, void *param_value,
                          size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(check_index(kernel, arg_indx));
  if (argument_info_was_declined(kernel)) {
    return REFUSE(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "build the program with -cl-kernel-arg-info");
  }
  const kernel_parameter *parameter = &kernel->info->parameters[arg_indx];
  if (parameter->type_name.len == 0) {
    return REFUSE(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the driver has none for this program");
  }
  switch (param_name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
      return INFO_VALUE(&query, cl_kernel_arg_address_qualifier, parameter->address_qualifier);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
      return INFO_VALUE(&query, cl_kernel_arg_access_qualifier, parameter->access_qualifier);
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
      return INFO_VALUE(&query, cl_kernel_arg_type_qualifier, parameter->type_qualifier);
    case CL_KERNEL_ARG_TYPE_NAME:
      return info_name(&query, parameter->type_name);
    case CL_KERNEL_ARG_NAME:
      return info_name(&query, parameter->name);
    default:
      return info_unknown(param_name);
  }
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info param_name, size_t param_value_size,
                                void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(kernel, &kernel_kind));
  if (!device && kernel->program->named.count == 1) device = kernel->program->named.all[0];
  const kernel_facts *facts = kernel_facts_on(kernel, device);
  if (!facts) return REFUSE(CL_INVALID_DEVICE, "name a device for which the kernel is built");
  if (param_name == CL_KERNEL_LOCAL_MEM_SIZE) {
    return INFO_VALUE(&query, cl_ulong,
                      facts->local_memory_size + kernel_local_argument_bytes(kernel));
  }
  const blob *answer = property_find(facts->info->work_group, param_name);
  return answer ? info_bytes(&query, answer->data, answer->len) : info_unknown(param_name);
}

static bool has_sub_groups(cl_device_id device) {
  return device_number(device, CL_DEVICE_MAX_NUM_SUB_GROUPS) != 0 ||
         device_has_extension(device, "cl_khr_subgroups") ||
         device_has_extension(device, "cl_intel_subgroups");
}

static bool holds_sizes(size_t bytes, size_t most) {
  return bytes != 0 && bytes % sizeof(size_t) == 0 && bytes / sizeof(size_t) <= most;
}

static cl_int read_question(cl_kernel_sub_group_info name, size_t input_size, const void *input,
                            const info_query *query, kernel_question *question) {
  *question = (kernel_question){.name = name, .answer_count = 1};
  size_t most_inputs = 3;
  switch (name) {
    case CL_KERNEL_MAX_NUM_SUB_GROUPS:
    case CL_KERNEL_COMPILE_NUM_SUB_GROUPS:
    case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL:
      return CL_SUCCESS;
    case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
    case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
      break;
    case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
      /* The room for the answer says how many dimensions are wanted. */
      if (query->value && !holds_sizes(query->room, 3)) {
        return REFUSE(CL_INVALID_VALUE, "the answer is one to three sizes");
      }
      question->answer_count = holds_sizes(query->room, 3) ? query->room / sizeof(size_t) : 3;
      most_inputs = 1;
      break;
    default:
      return info_unknown(name);
  }
  if (!input || !holds_sizes(input_size, most_inputs)) {
    return REFUSE(CL_INVALID_VALUE, "the input is 1 to %zu sizes", most_inputs);
  }
  question->input_count = input_size / sizeof(size_t);
  memcpy(question->input, input, input_size);
  return CL_SUCCESS;
}

cl_int clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device,
                               cl_kernel_sub_group_info param_name, size_t input_value_size,
                               const void *input_value, size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(kernel, &kernel_kind));
  if (!device && kernel->program->named.count == 1) device = kernel->program->named.all[0];
  const kernel_facts *facts = kernel_facts_on(kernel, device);
  if (!facts) return REFUSE(CL_INVALID_DEVICE, "name a device for which the kernel is built");
  if (!has_sub_groups(device)) return REFUSE(CL_INVALID_OPERATION, "the device has no sub-groups");
  kernel_question question;
  TRY(read_question(param_name, input_value_size, input_value, &query, &question));
  size_t answer[3] = {0};
  if (param_value) {
    TRY(build_ask_kernel(kernel->program->context, facts, &question, answer));
  }
  return info_bytes(&query, answer, question.answer_count * sizeof *answer);
}
