/* Memory outside the Java heap, which may be larger than a ByteBuffer and shared by descriptor. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "jni/jni_support.h"

NATIVE(jlong, allocate, jlong size) { return (jlong)(intptr_t)malloc((size_t)size); }

NATIVE(void, free, jlong address) { free(pointer(address)); }

NATIVE(jlong, map, jint descriptor, jlong size) {
  int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  void *start = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (start == MAP_FAILED) return 0;
  (void)madvise(start, (size_t)size, MADV_HUGEPAGE);
  return (jlong)(intptr_t)start;
}

NATIVE(jboolean, mapAt, jlong address, jlong size) {
  void *start = mmap(pointer(address), (size_t)size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (start == MAP_FAILED) return JNI_FALSE;
  if (start != pointer(address)) {
    munmap(start, (size_t)size);
    return JNI_FALSE;
  }
  /* Small ones lie side by side, and mostly unused. */
  (void)madvise(start, (size_t)size, size < 1 << 21 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  return JNI_TRUE;
}

NATIVE(void, unmap, jlong address, jlong size) { munmap(pointer(address), (size_t)size); }

NATIVE(jint, sealedMemory, jlong size) {
  int descriptor = memfd_create("clpool", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (descriptor < 0) return -errno;
  if (ftruncate(descriptor, size) == 0 &&
      fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
    return descriptor;
  }
  int error = errno;
  close(descriptor);
  return -error;
}

NATIVE(jobject, view, jlong address, jint size) {
  return (*env)->NewDirectByteBuffer(env, pointer(address), size);
}

NATIVE(jlong, address, jobject buffer) {
  return (jlong)(intptr_t)(*env)->GetDirectBufferAddress(env, buffer);
}

NATIVE(void, copy, jlong from, jlong to, jlong size) {
  memcpy(pointer(to), pointer(from), (size_t)size);
}

NATIVE(void, copyOut, jlong from, jbyteArray to) {
  (*env)->SetByteArrayRegion(env, to, 0, (*env)->GetArrayLength(env, to), pointer(from));
}
