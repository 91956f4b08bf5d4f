/* What the shim takes from glibc's headers and musl's lack. The musl build includes it first. */
#include <errno.h>

#define TEMP_FAILURE_RETRY(call)                      \
  __extension__({                                     \
    long result_of_call;                              \
    do {                                              \
      result_of_call = (long)(call);                  \
    } while (result_of_call == -1 && errno == EINTR); \
    result_of_call;                                   \
  })
