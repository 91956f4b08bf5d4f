// Programs and kernels. A binary tells nothing of its arguments, a kernel that requires a large
// work-group may pass the device's limit, and a launch allocates its arguments.
#include <stdlib.h>
#include <string.h>

#include "card.h"

#define MAX_ARGUMENTS 256

struct arguments {
  cl_mem memory[MAX_ARGUMENTS];
};

// A note is left when its object goes, and replaced when PoCL uses the address again.
static void *bare_programs;
static void *kernels;

static cl_program mark(cl_program program, bool bare) {
  if (program) swap_note(&bare_programs, program, bare ? program : NULL);
  return program;
}

static cl_program from_source(cl_context context, cl_uint count, const char **texts,
                              const size_t *sizes, cl_int *status) {
  return mark(pocl.clCreateProgramWithSource(context, count, texts, sizes, status), false);
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                              const size_t *sizes, const unsigned char **binaries, cl_int *each,
                              cl_int *status) {
  return mark(
      pocl.clCreateProgramWithBinary(context, count, devices, sizes, binaries, each, status), true);
}

static cl_program link_programs(cl_context context, cl_uint device_count,
                                const cl_device_id *devices, const char *options, cl_uint count,
                                const cl_program *inputs,
                                void(CL_CALLBACK *notify)(cl_program, void *), void *data,
                                cl_int *status) {
  return mark(pocl.clLinkProgram(context, device_count, devices, options, count, inputs, notify,
                                 data, status),
              settings.links_without_argument_info);
}

static cl_int argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room,
                            void *out, size_t *size_out) {
  cl_program program = NULL;
  pocl.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL);
  if (find_note(&bare_programs, program)) return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
  return pocl.clGetKernelArgInfo(kernel, index, name, room, out, size_out);
}

static cl_kernel track(cl_kernel kernel, const struct arguments *copied) {
  if (!kernel) return NULL;
  struct arguments *arguments = allocate(sizeof *arguments);
  if (copied) *arguments = *copied;
  free(swap_note(&kernels, kernel, arguments));
  return kernel;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status) {
  return track(pocl.clCreateKernel(program, name, status), NULL);
}

static cl_kernel clone_kernel(cl_kernel kernel, cl_int *status) {
  return track(pocl.clCloneKernel(kernel, status), find_note(&kernels, kernel));
}

static cl_int create_kernels(cl_program program, cl_uint room, cl_kernel *made,
                             cl_uint *count_out) {
  cl_uint count = 0;
  cl_int status = pocl.clCreateKernelsInProgram(program, room, made, &count);
  if (status != CL_SUCCESS) return status;
  for (cl_uint i = 0; made && i < count; i++) track(made[i], NULL);
  if (count_out) *count_out = count;
  return status;
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  cl_int status = pocl.clSetKernelArg(kernel, index, size, value);
  struct arguments *arguments = find_note(&kernels, kernel);
  if (status == CL_SUCCESS && arguments && index < MAX_ARGUMENTS) {
    cl_mem memory = NULL;
    if (value && size == sizeof(cl_mem)) memcpy(&memory, value, size);
    arguments->memory[index] = is_memory(memory) ? memory : NULL;
  }
  return status;
}

static size_t group_limit(cl_kernel kernel, cl_device_id device) {
  size_t required[3] = {0};
  pocl.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required,
                                required, NULL);
  size_t items = required[0] * required[1] * required[2];
  return items > DEVICE_GROUP_LIMIT && items <= KERNEL_GROUP_LIMIT ? items : DEVICE_GROUP_LIMIT;
}

static cl_int work_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                              size_t room, void *out, size_t *size_out) {
  cl_int status = pocl.clGetKernelWorkGroupInfo(kernel, device, name, room, out, size_out);
  if (status != CL_SUCCESS) return status;
  if (name == CL_KERNEL_WORK_GROUP_SIZE) return ANSWER(size_t, group_limit(kernel, device));
  if (name == CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) return ANSWER(size_t, WAVEFRONT);
  return status;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, cl_uint count,
                     const cl_event *after, cl_event *event) {
  const struct card *card = card_of_queue(queue);
  if (card && local && dimensions <= 3) {
    size_t items = 1;
    for (cl_uint i = 0; i < dimensions; i++) {
      if (local[i] > KERNEL_GROUP_LIMIT) return CL_INVALID_WORK_ITEM_SIZE;
      items *= local[i];
    }
    if (items > group_limit(kernel, card->device)) return CL_INVALID_WORK_GROUP_SIZE;
  }
  const struct arguments *arguments = find_note(&kernels, kernel);
  for (size_t i = 0; arguments && i < MAX_ARGUMENTS; i++) {
    cl_int status = arguments->memory[i] ? make_resident(queue, arguments->memory[i]) : CL_SUCCESS;
    if (status != CL_SUCCESS) return status;
  }
  cl_event made = NULL;
  cl_int status =
      run_on_engine(queue, kernel, dimensions, offset, global, local, count, after, &made);
  if (status != CL_SUCCESS) return status;
  if (event) pocl.clRetainEvent(*event = made);
  note_launch(made);
  return status;
}

static cl_int task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *after,
                   cl_event *event) {
  size_t one = 1;
  return launch(queue, kernel, 1, NULL, &one, &one, count, after, event);
}

void patch_kernels(cl_icd_dispatch *table) {
  table->clCreateProgramWithSource = from_source;
  table->clCreateProgramWithBinary = from_binary;
  table->clLinkProgram = link_programs;
  table->clGetKernelArgInfo = argument_info;
  table->clCreateKernel = create_kernel;
  table->clCloneKernel = clone_kernel;
  table->clCreateKernelsInProgram = create_kernels;
  table->clSetKernelArg = set_argument;
  table->clGetKernelWorkGroupInfo = work_group_info;
  table->clEnqueueNDRangeKernel = launch;
  table->clEnqueueTask = task;
}
