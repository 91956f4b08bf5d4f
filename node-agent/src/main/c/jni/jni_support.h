/* What the natives of org.clpool.worker.os.Native share. A failure is a negated errno. */
#ifndef CLPOOL_JNI_SUPPORT_H
#define CLPOOL_JNI_SUPPORT_H

#include <errno.h>
#include <stdint.h>

#include "wire/natives.h"

#define NATIVE_CLASS org_clpool_worker_os_Native

static inline void *pointer(jlong address) {
  return (void *)(intptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static inline jint checked(long result) { return result < 0 ? -errno : (jint)result; }

#endif
