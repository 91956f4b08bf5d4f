// Preloaded into the programs of `clpool check`, it plants a bug in clCloneKernel. SABOTAGE names
// the side that gets it: "direct", where the call crashes, or "pool", where it fails.
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <CL/cl.h>

cl_kernel clCloneKernel(cl_kernel kernel, cl_int *status) {
  const char *side = getenv("SABOTAGE");
  bool pooled = getenv("CLPOOL_JOB") != NULL;
  if (!pooled && strcmp(side, "direct") == 0) raise(SIGKILL);
  if (pooled && strcmp(side, "pool") == 0) {
    *status = CL_OUT_OF_RESOURCES;
    return NULL;
  }
  cl_kernel (*real)(cl_kernel, cl_int *) = dlsym(RTLD_NEXT, "clCloneKernel");
  return real(kernel, status);
}
