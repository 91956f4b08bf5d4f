/* The functions of cl_intel_unified_shared_memory, which programs find by name. */
#ifndef CLPOOL_API_USM_H
#define CLPOOL_API_USM_H

#include "api/call.h"

/* It ends with a NULL name. */
extern const named_function usm_functions[];

#endif
