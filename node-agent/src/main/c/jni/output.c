/* Descriptor 1, where drivers write what kernels print. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "jni/jni_support.h"

enum { PIPE_BYTES = 1 << 20 };

NATIVE(jint, captureOutput, jobject java_output) {
  jfieldID number = (*env)->GetFieldID(env, (*env)->GetObjectClass(env, java_output), "fd", "I");
  if (number == NULL) return -EINVAL;
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return -errno;
  (void)fcntl(ends[0], F_SETFL, O_NONBLOCK);
  (void)fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
  /* System.out keeps its destination, so that nothing of the JVM's reaches the tenant. */
  int original = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (original >= 0) (*env)->SetIntField(env, java_output, number, original);
  int result = dup2(ends[1], STDOUT_FILENO) < 0 ? -errno : ends[0];
  close(ends[1]);
  if (result < 0) close(ends[0]);
  return result;
}

NATIVE(jboolean, hasOutput, jint pipe_end, jboolean wait) {
  if (!wait) (void)fflush(stdout);
  struct pollfd watched = {.fd = pipe_end, .events = POLLIN};
  int ready;
  do {
    ready = poll(&watched, 1, wait ? -1 : 0);
  } while (ready < 0 && errno == EINTR);
  return ready > 0 && (watched.revents & POLLIN) != 0;
}

NATIVE(jint, read, jint descriptor, jlong address, jint size) {
  return checked(read(descriptor, pointer(address), (size_t)size));
}
