#include "source/predefined.h"

#include <strings.h>

/* From the OpenCL C specification, then from the compilers of PoCL, Mesa and the vendors. */
static const char *const PREFIXES[] = {
    "cl_",    "cles_",   "CL_",      "CLK_",     "__OPENCL", "__opencl", "_OPENCL",
    "FP_",    "FLT_",    "DBL_",     "HALF_",    "M_",       "HUGE_VAL", "CHAR_",
    "SCHAR_", "UCHAR_",  "SHRT_",    "USHRT_",   "INT_",     "UINT_",    "LONG_",
    "ULONG_", "ATOMIC_", "MAXFLOAT", "INFINITY", "NAN",      "NULL",     "MAX_WORK_DIM",
    "POCL_",  "LLVM_",   "CLANG_",   "CLC_",     "CUDA_",    "NV_",      "AMD_",
    "INTEL_", "IMG_",    "SIZE_MAX", "INTPTR_",  "UINTPTR_", "PTRDIFF_", "OBJC_",
};

static const char *const GUARD_SUFFIXES[] = {"_H", "_HPP", "_CL", "_CLH", "_INCLUDED"};

static bool looks_like_guard(pp_span name) {
  while (name.size > 0 && name.at[name.size - 1] == '_') name.size--;
  for (size_t i = 0; i < sizeof(GUARD_SUFFIXES) / sizeof(GUARD_SUFFIXES[0]); i++) {
    size_t size = strlen(GUARD_SUFFIXES[i]);
    if (name.size > size && strncasecmp(name.at + name.size - size, GUARD_SUFFIXES[i], size) == 0) {
      return true;
    }
  }
  return false;
}

bool pp_may_be_predefined(pp_span name, bool is_guard) {
  if (name.size == 0 || pp_starts_with(name, "__clpool_")) return false;
  if (is_guard && looks_like_guard(name) && !pp_starts_with(name, "_OPENCL")) return false;
  for (size_t i = 0; i < sizeof(PREFIXES) / sizeof(PREFIXES[0]); i++) {
    if (pp_starts_with(name, PREFIXES[i])) return true;
  }
  if (is_guard || looks_like_guard(name)) return false;
  /* Reserved names, and built-in functions and keywords, which may be macros. */
  return name.at[0] == '_' || (name.at[0] >= 'a' && name.at[0] <= 'z');
}
