/* What Netty cannot do with a socket. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "jni/jni_support.h"
#include "wire/lend.h"

NATIVE(jint, send, jint socket, jlong address, jint size, jint descriptor) {
  struct iovec rest = {pointer(address), (size_t)size};
  struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
  union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
  } control = {.bytes = {0}};
  if (descriptor >= 0) {
    message.msg_control = control.bytes;
    message.msg_controllen = sizeof control.bytes;
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(sizeof(int));
    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof(int));
  } else {
    int error = lend_to_socket(socket, &rest);
    /* A socket tells of its failure once, so that must not wait for the next call. */
    if (error != 0 && error != EAGAIN) return -error;
    if (rest.iov_len < (size_t)size) return size - (jint)rest.iov_len;
    if (error != 0) return -error;
  }
  return checked(TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)));
}

NATIVE(jint, socketPair, jintArray ends) {
  int pair[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) != 0) return -errno;
  (*env)->SetIntArrayRegion(env, ends, 0, 2, pair);
  return 0;
}

NATIVE(void, close, jint descriptor) { close(descriptor); }

NATIVE(jstring, describe, jint error) {
  char text[128];
  return (*env)->NewStringUTF(env, strerror_r(error, text, sizeof text));
}
