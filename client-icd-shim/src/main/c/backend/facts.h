/* What a backend tells of devices and of the programs that it builds. */
#ifndef CLPOOL_BACKEND_FACTS_H
#define CLPOOL_BACKEND_FACTS_H

#include "util/blob.h"
#include "util/opencl.h"

/* One answer of a clGet*Info query. */
typedef struct {
  cl_uint name;
  blob value;
} property;

typedef struct {
  property *all;
  size_t count;
} property_list;

/* The first of that name, or NULL. */
const blob *property_find(property_list from, cl_uint name);

/* For answers that are numbers of any width; zero if there is none. */
uint64_t property_number(property_list from, cl_uint name);

typedef struct {
  cl_mem_flags access;
  cl_mem_object_type type;
  /* An array of cl_image_format. */
  blob formats;
} image_formats;

/* How a sub-device comes of a whole device. */
typedef struct partition {
  /* NULL if it is the whole device that is divided. */
  const struct partition *of;
  /* As clCreateSubDevices takes them, with the final zero; and which of the parts this is. */
  cl_device_partition_property *properties;
  size_t property_count;
  uint32_t index;
} partition;

/* Who picks the one address that an allocation has here and on a device, if it can have one. */
typedef enum { ADDRESSING_NONE, ADDRESSING_BY_SHIM, ADDRESSING_BY_DRIVER } addressing;

typedef struct {
  /* Which of the process's devices this is, wherever it runs. */
  uint32_t slot;
  property_list properties;
  /* What its own platform answers. */
  property_list platform;
  image_formats *formats;
  size_t format_count;
  /* The driver makes sub-buffers at offsets that its stated alignment rules out. */
  bool takes_any_offset;
  /* It takes UNRESTRICTED_SIZE. */
  bool takes_unrestricted_size;
  addressing addressing;
} device_facts;

typedef enum {
  /* One that the pool does not carry: a pipe, a device queue. */
  PARAMETER_UNSUPPORTED,
  PARAMETER_VALUE,
  PARAMETER_BUFFER,
  PARAMETER_LOCAL,
  PARAMETER_IMAGE,
  PARAMETER_SAMPLER,
} parameter_kind;

/* See IndexStep in session.proto. */
typedef enum {
  INDEX_NUMBER,
  INDEX_ARGUMENT,
  INDEX_GLOBAL_ID,
  INDEX_GLOBAL_SIZE,
  INDEX_GROUP_ID,
  INDEX_LOCAL_ID,
  INDEX_LOCAL_SIZE,
  INDEX_ADD,
  INDEX_SUBTRACT,
  INDEX_MULTIPLY,
  INDEX_MIN,
  INDEX_MAX,
  INDEX_EITHER,
} index_op;

typedef struct {
  index_op op;
  uint32_t operand;
} index_step;

typedef struct {
  parameter_kind kind;
  /* A value's size, where its type says it or the driver has taken one. */
  size_t size;
  /* The sum of some powers of two that the driver takes as that size too. */
  size_t usual_sizes;
  cl_kernel_arg_address_qualifier address_qualifier;
  cl_kernel_arg_access_qualifier access_qualifier;
  cl_kernel_arg_type_qualifier type_qualifier;
  blob type_name;
  blob name;
  /* These come with the kernel's verdict. */
  bool is_unwritten;
  size_t element_size;
  /* See Footprint in session.proto. The stride is zero if there is none. */
  size_t stride;
  index_step *index;
  size_t index_length;
} kernel_parameter;

enum { LONGEST_HAZARD = 120 };

/* See Verdict in session.proto. All zeros until a worker is asked. */
typedef struct {
  bool is_known;
  bool is_prepared;
  bool sees_groups;
  bool has_loops;
  /* Plain text, with no quotes. */
  char hazard[LONGEST_HAZARD];
} kernel_verdict;

typedef struct {
  blob name;
  blob attributes;
  kernel_parameter *parameters;
  size_t parameter_count;
  /* The answers of clGetKernelWorkGroupInfo while no argument is set. */
  property_list work_group;
  kernel_verdict verdict;
} kernel_info;

typedef struct {
  /* The compiler's, or else why the build failed. */
  blob log;
  cl_program_binary_type binary_type;
  kernel_info *kernels;
  size_t kernel_count;
  size_t global_variable_size;
  /* Its kernels may keep values from one launch to the next, where no call can read them. */
  bool may_have_variables;
} build_facts;

#endif
