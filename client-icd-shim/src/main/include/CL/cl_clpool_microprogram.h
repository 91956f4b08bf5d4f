/* cl_clpool_microprogram, version 1.0.0: loops that run next to the device, and so cost no round
 * trips. docs/microprograms.md teaches it. */
#ifndef CL_CLPOOL_MICROPROGRAM_H
#define CL_CLPOOL_MICROPROGRAM_H

#include <CL/cl.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define cl_clpool_microprogram 1
#define CL_CLPOOL_MICROPROGRAM_EXTENSION_NAME "cl_clpool_microprogram"

/* From a call: not a micro-program, or a malformed one. */
#define CL_INVALID_MICROPROGRAM_CLPOOL (-9100)
/* The status of a run's event. A step that the driver refuses gives the driver's code instead. */
#define CL_MICROPROGRAM_FAULT_CLPOOL (-9101)
#define CL_MICROPROGRAM_STEP_LIMIT_CLPOOL (-9102)
#define CL_MICROPROGRAM_CANCELLED_CLPOOL (-9103)

/* cl_command_type */
#define CL_COMMAND_MICROPROGRAM_CLPOOL 0x9100

typedef struct _cl_microprogram_clpool *cl_microprogram_clpool;

/* A register, a buffer name or a label of one micro-program. */
typedef cl_uint cl_micro_name_clpool;
/* As an offset it is zero, and as a size the rest of the buffer. */
#define CL_MICRO_NONE_CLPOOL 0

/* A register's type: cl_int, cl_uint and so on. */
#define CL_MICRO_INT_CLPOOL 1
#define CL_MICRO_UINT_CLPOOL 2
#define CL_MICRO_LONG_CLPOOL 3
#define CL_MICRO_ULONG_CLPOOL 4
#define CL_MICRO_FLOAT_CLPOOL 5
#define CL_MICRO_DOUBLE_CLPOOL 6

/* Operations on one register. SET converts as a cast does; all others keep to one type. */
#define CL_MICRO_SET_CLPOOL 0x10
#define CL_MICRO_NEG_CLPOOL 0x11
#define CL_MICRO_ABS_CLPOOL 0x12
#define CL_MICRO_SQRT_CLPOOL 0x13
/* On two. */
#define CL_MICRO_ADD_CLPOOL 0x20
#define CL_MICRO_SUB_CLPOOL 0x21
#define CL_MICRO_MUL_CLPOOL 0x22
#define CL_MICRO_DIV_CLPOOL 0x23
#define CL_MICRO_MIN_CLPOOL 0x24
#define CL_MICRO_MAX_CLPOOL 0x25
/* On two integers. */
#define CL_MICRO_REM_CLPOOL 0x30
#define CL_MICRO_AND_CLPOOL 0x31
#define CL_MICRO_OR_CLPOOL 0x32
#define CL_MICRO_XOR_CLPOOL 0x33
#define CL_MICRO_SHL_CLPOOL 0x34
#define CL_MICRO_SHR_CLPOOL 0x35

/* Comparisons. ALWAYS takes no registers. */
#define CL_MICRO_ALWAYS_CLPOOL 0x40
#define CL_MICRO_EQ_CLPOOL 0x41
#define CL_MICRO_NE_CLPOOL 0x42
#define CL_MICRO_LT_CLPOOL 0x43
#define CL_MICRO_LE_CLPOOL 0x44
#define CL_MICRO_GT_CLPOOL 0x45
#define CL_MICRO_GE_CLPOOL 0x46

/* What a name starts one run with: a value of the register's type, or a cl_mem. */
typedef struct {
  cl_micro_name_clpool name;
  const void *value;
} cl_micro_parameter_clpool;

/* What a send step sent, or a piece of it: `size` bytes from `offset` of its `total`. A send of up
 * to 1 MiB comes whole. The bytes last until the receiver returns. */
typedef struct {
  cl_uint tag;
  const void *data;
  size_t size;
  size_t offset;
  size_t total;
} cl_micro_message_clpool;

typedef void(CL_CALLBACK *cl_micro_receiver_clpool)(const cl_micro_message_clpool *message,
                                                    void *user_data);

/* X(result, member of cl_microprogram_api_clpool, function name, parameters)
 *
 * Recording needs no error checks: `finalize` reports the first mistake. Calls that record a step
 * return its number, from 1, by which logs name it. */
/* clang-format off */
#define CL_MICROPROGRAM_FUNCTIONS_CLPOOL(X)                                                        \
  X(cl_microprogram_clpool, create, clCreateMicroprogramCLPOOL,                                    \
    (cl_context context, cl_int *errcode_ret))                                                     \
  X(cl_int, retain, clRetainMicroprogramCLPOOL, (cl_microprogram_clpool program))                  \
  X(cl_int, release, clReleaseMicroprogramCLPOOL, (cl_microprogram_clpool program))                \
  /* Names. Every run starts a register at `value`, or at zero if that is NULL. */                 \
  X(cl_micro_name_clpool, new_register, clMicroNewRegisterCLPOOL,                                  \
    (cl_microprogram_clpool program, cl_uint type, const void *value))                             \
  /* With NULL, every enqueue must give the buffer as a parameter. */                              \
  X(cl_micro_name_clpool, new_buffer, clMicroNewBufferCLPOOL,                                      \
    (cl_microprogram_clpool program, cl_mem buffer))                                               \
  X(cl_micro_name_clpool, new_label, clMicroNewLabelCLPOOL, (cl_microprogram_clpool program))      \
  /* The label stands for the next step, or for the end. */                                        \
  X(void, place, clMicroPlaceCLPOOL, (cl_microprogram_clpool program, cl_micro_name_clpool label)) \
  /* Steps. Offsets and sizes are integer registers, and count bytes. */                           \
  X(cl_uint, compute, clMicroComputeCLPOOL,                                                        \
    (cl_microprogram_clpool program, cl_micro_name_clpool target, cl_uint operation,               \
     cl_micro_name_clpool a, cl_micro_name_clpool b))                                              \
  X(cl_uint, branch, clMicroBranchCLPOOL,                                                          \
    (cl_microprogram_clpool program, cl_micro_name_clpool label, cl_uint comparison,               \
     cl_micro_name_clpool a, cl_micro_name_clpool b))                                              \
  X(cl_uint, swap, clMicroSwapCLPOOL,                                                              \
    (cl_microprogram_clpool program, cl_micro_name_clpool a, cl_micro_name_clpool b))              \
  X(cl_uint, load, clMicroLoadCLPOOL,                                                              \
    (cl_microprogram_clpool program, cl_micro_name_clpool value, cl_micro_name_clpool buffer,      \
     cl_micro_name_clpool offset))                                                                 \
  X(cl_uint, store, clMicroStoreCLPOOL,                                                            \
    (cl_microprogram_clpool program, cl_micro_name_clpool value, cl_micro_name_clpool buffer,      \
     cl_micro_name_clpool offset))                                                                 \
  X(cl_uint, fill, clMicroFillCLPOOL,                                                              \
    (cl_microprogram_clpool program, cl_micro_name_clpool pattern, cl_micro_name_clpool buffer,    \
     cl_micro_name_clpool offset, cl_micro_name_clpool size))                                      \
  X(cl_uint, copy, clMicroCopyCLPOOL,                                                              \
    (cl_microprogram_clpool program, cl_micro_name_clpool source, cl_micro_name_clpool target,     \
     cl_micro_name_clpool source_offset, cl_micro_name_clpool target_offset,                       \
     cl_micro_name_clpool size))                                                                   \
  /* Arguments that are NONE, or past the count, keep what clSetKernelArg has set by now. */       \
  X(cl_uint, launch, clMicroLaunchCLPOOL,                                                          \
    (cl_microprogram_clpool program, cl_kernel kernel, cl_uint num_arguments,                      \
     const cl_micro_name_clpool *arguments, cl_uint work_dim,                                      \
     const cl_micro_name_clpool *global_offset, const cl_micro_name_clpool *global_size,           \
     const cl_micro_name_clpool *local_size))                                                      \
  /* Sends a range of a buffer, or a register (with no offset and size), to the receiver. */       \
  X(cl_uint, send, clMicroSendCLPOOL,                                                              \
    (cl_microprogram_clpool program, cl_uint tag, cl_micro_name_clpool what,                       \
     cl_micro_name_clpool offset, cl_micro_name_clpool size))                                      \
  /* The path is relative to the directory that the node grants to the tenant. */                  \
  X(cl_uint, load_file, clMicroLoadFileCLPOOL,                                                     \
    (cl_microprogram_clpool program, const char *path, cl_micro_name_clpool buffer,                \
     cl_micro_name_clpool offset, cl_micro_name_clpool size))                                      \
  X(cl_uint, save_file, clMicroSaveFileCLPOOL,                                                     \
    (cl_microprogram_clpool program, const char *path, cl_micro_name_clpool buffer,                \
     cl_micro_name_clpool offset, cl_micro_name_clpool size))                                      \
  X(cl_int, finalize, clFinalizeMicroprogramCLPOOL, (cl_microprogram_clpool program))              \
  /* The event completes after the receiver, which may be NULL, has had every message. */          \
  X(cl_int, enqueue, clEnqueueMicroprogramCLPOOL,                                                  \
    (cl_command_queue queue, cl_microprogram_clpool program, cl_uint num_parameters,               \
     const cl_micro_parameter_clpool *parameters, cl_ulong step_limit,                             \
     cl_micro_receiver_clpool receiver, void *user_data, cl_uint num_events_in_wait_list,          \
     const cl_event *event_wait_list, cl_event *event))                                            \
  X(cl_int, cancel, clCancelMicroprogramCLPOOL, (cl_event run))                                    \
  /* Why `finalize` refused, and why a run failed. The text lasts as long as its object. */        \
  X(const char *, refusal, clGetMicroprogramRefusalCLPOOL, (cl_microprogram_clpool program))       \
  X(const char *, fault, clGetMicroprogramFaultCLPOOL, (cl_event run))

#define CL_MICRO_TYPE_CLPOOL_(result, member, name, parameters) \
  typedef result(CL_API_CALL *name##_fn) parameters;
CL_MICROPROGRAM_FUNCTIONS_CLPOOL(CL_MICRO_TYPE_CLPOOL_)

#define CL_MICRO_MEMBER_CLPOOL_(result, member, name, parameters) name##_fn member;
typedef struct {
  CL_MICROPROGRAM_FUNCTIONS_CLPOOL(CL_MICRO_MEMBER_CLPOOL_)
} cl_microprogram_api_clpool;

#define CL_MICRO_FIND_CLPOOL_(result, member, name, parameters)      \
  found = clGetExtensionFunctionAddressForPlatform(platform, #name); \
  if (!found) return CL_FALSE;                                       \
  memcpy((void *)&api->member, (const void *)&found, sizeof found);

/* Finds all the functions. CL_FALSE if the platform lacks the extension. */
static inline cl_bool clLoadMicroprogramApiCLPOOL(cl_platform_id platform,
                                                  cl_microprogram_api_clpool *api) {
  void *found;
  CL_MICROPROGRAM_FUNCTIONS_CLPOOL(CL_MICRO_FIND_CLPOOL_)
  return CL_TRUE;
}
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
