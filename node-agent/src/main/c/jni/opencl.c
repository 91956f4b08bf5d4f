/* The OpenCL calls that JOCL lacks, for org.clpool.worker.driver.DriverFunction. */
#include <dlfcn.h>
#include <jni.h>
#include <stdint.h>
#include <string.h>

#define FUNCTION_NATIVE(name, ...)                                                              \
  JNIEXPORT jlong JNICALL Java_org_clpool_worker_driver_DriverFunction_##name(JNIEnv *, jclass, \
                                                                              __VA_ARGS__);     \
  JNIEXPORT jlong JNICALL Java_org_clpool_worker_driver_DriverFunction_##name(                  \
      JNIEnv *env, __attribute__((unused)) jclass owner, __VA_ARGS__)

enum { MOST_ARGUMENTS = 14 };

_Static_assert(sizeof(void (*)(void)) == sizeof(jlong), "an address is a long");

/* Every parameter of OpenCL is an integer or a pointer. On x86-64 and AArch64 each takes one
 * register or one 8-byte slot, which the caller clears away, so one type serves all functions. */
typedef jlong any_function(jlong, jlong, jlong, jlong, jlong, jlong, jlong, jlong, jlong, jlong,
                           jlong, jlong, jlong, jlong);

FUNCTION_NATIVE(find, jstring name) {
  /* JOCL has loaded it, and it stays loaded. */
  void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
  const char *text = loader ? (*env)->GetStringUTFChars(env, name, NULL) : NULL;
  if (!text) return 0;
  void *found = dlsym(loader, text);
  (*env)->ReleaseStringUTFChars(env, name, text);
  return (jlong)(intptr_t)found;
}

FUNCTION_NATIVE(invoke, jlong address, jlongArray arguments) {
  jlong a[MOST_ARGUMENTS] = {0};
  jsize count = (*env)->GetArrayLength(env, arguments);
  (*env)->GetLongArrayRegion(env, arguments, 0, count < MOST_ARGUMENTS ? count : MOST_ARGUMENTS, a);
  any_function *function;
  memcpy((void *)&function, &address, sizeof function);
  return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12],
                  a[13]);
}
