/* What the natives of org.clpool.worker.os.Native share. A failure is a negated errno. */
#ifndef CLPOOL_JNI_SUPPORT_H
#define CLPOOL_JNI_SUPPORT_H

#include <errno.h>
#include <jni.h>
#include <stdint.h>

#define NATIVE(type, name, ...)                                                                  \
  JNIEXPORT type JNICALL Java_org_clpool_worker_os_Native_##name(JNIEnv *, jclass, __VA_ARGS__); \
  JNIEXPORT type JNICALL Java_org_clpool_worker_os_Native_##name(                                \
      __attribute__((unused)) JNIEnv *env, __attribute__((unused)) jclass owner, __VA_ARGS__)

/* One that has no parameters. */
#define PLAIN_NATIVE(type, name)                                                    \
  JNIEXPORT type JNICALL Java_org_clpool_worker_os_Native_##name(JNIEnv *, jclass); \
  JNIEXPORT type JNICALL Java_org_clpool_worker_os_Native_##name(                   \
      __attribute__((unused)) JNIEnv *env, __attribute__((unused)) jclass owner)

static inline void *pointer(jlong address) {
  return (void *)(intptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static inline jint checked(long result) { return result < 0 ? -errno : (jint)result; }

#endif
