/* Sockets that arrive as descriptors, which Java 17 cannot adopt, and that any thread may use. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "jni/jni_support.h"
#include "wire/lend.h"
#include "wire/wake_mark.h"

enum { TIMER_TAG = 1 };

static void set_option(int socket, int level, int name, int value) {
  (void)setsockopt(socket, level, name, &value, sizeof value);
}

NATIVE(void, configure, jint socket, jint unsent_bytes, jint keep_alive_seconds) {
  (void)fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) & ~O_NONBLOCK);
  (void)fcntl(socket, F_SETFD, FD_CLOEXEC);
  /* A Unix socket refuses the TCP options, and needs none. */
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, unsent_bytes);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, keep_alive_seconds);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, keep_alive_seconds);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

NATIVE(void, setTimeouts, jint socket, jint receive_seconds, jint send_seconds) {
  struct timeval receiving = {.tv_sec = receive_seconds};
  struct timeval sending = {.tv_sec = send_seconds};
  (void)setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &receiving, sizeof receiving);
  (void)setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &sending, sizeof sending);
}

NATIVE(jboolean, isLocal, jint socket) {
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  } peer = {0};
  socklen_t size = sizeof peer;
  if (getpeername(socket, &peer.any, &size) != 0) return JNI_FALSE;
  if (peer.any.sa_family == AF_INET) return ntohl(peer.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  if (peer.any.sa_family != AF_INET6) return peer.any.sa_family == AF_UNIX;
  const struct in6_addr *address = &peer.v6.sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(address) ||
         (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

NATIVE(jlong, unansweredMillis, jint socket) {
  struct tcp_info info = {0};
  socklen_t size = sizeof info;
  if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return 0;
  return info.tcpi_retransmits > 1 || info.tcpi_probes > 1 ? info.tcpi_last_ack_recv : 0;
}

NATIVE(jint, receive, jint socket, jlong address, jint size, jboolean wait) {
  ssize_t count;
  do {
    count = recv(socket, pointer(address), (size_t)size, wait ? 0 : MSG_DONTWAIT);
  } while (count < 0 && errno == EINTR);
  return checked(count);
}

NATIVE(jint, receiveFully, jint socket, jlong address, jint size) {
  int mark = 0;
  ssize_t count = 1;
  for (jint done = 0; done < size && count > 0; done += (jint)count) {
    size_t left = (size_t)(size - done);
    /* A receive may take less than the mark, and then sleep until as much again has come. */
    wake_mark_set(socket, &mark, left / 2);
    count = TEMP_FAILURE_RETRY(recv(socket, pointer(address + done), left, 0));
  }
  jint result = count > 0 ? size : checked(count);
  wake_mark_set(socket, &mark, 0);
  return result;
}

static int send_whole(int socket, struct iovec head, struct iovec tail, int descriptor, int flags) {
  struct iovec parts[] = {head, tail};
  struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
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
  }
  while (parts[0].iov_len + parts[1].iov_len > 0) {
    ssize_t count = sendmsg(socket, &message, MSG_NOSIGNAL | flags);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return -errno;
    message.msg_control = NULL;
    message.msg_controllen = 0;
    size_t left = (size_t)count;
    for (int i = 0; i < 2; i++) {
      size_t taken = left < parts[i].iov_len ? left : parts[i].iov_len;
      parts[i].iov_base = (char *)parts[i].iov_base + taken;
      parts[i].iov_len -= taken;
      left -= taken;
    }
  }
  return 0;
}

static struct iovec part_at(jlong address, jint size) {
  return (struct iovec){pointer(address), (size_t)size};
}

NATIVE(jint, send, jint socket, jlong head, jint head_size, jlong tail, jint tail_size,
       jint descriptor) {
  return send_whole(socket, part_at(head, head_size), part_at(tail, tail_size), descriptor, 0);
}

NATIVE(jint, lend, jint socket, jlong head, jint head_size, jlong tail, jint tail_size) {
  const struct iovec none = {0};
  struct iovec rest = part_at(tail, tail_size);
  int result = send_whole(socket, part_at(head, head_size), none, -1, tail_size > 0 ? MSG_MORE : 0);
  if (result == 0) result = -lend_to_socket(socket, &rest);
  return result == 0 ? send_whole(socket, rest, none, -1, 0) : result;
}

NATIVE(jint, socketPair, jintArray ends) {
  int pair[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) return -errno;
  (*env)->SetIntArrayRegion(env, ends, 0, 2, pair);
  return 0;
}

NATIVE(void, shutdown, jint socket) { (void)shutdown(socket, SHUT_RDWR); }

NATIVE(void, close, jint descriptor) { close(descriptor); }

/* Returns `fresh`, which is the watch or the watched. It is closed if they cannot be joined. */
static int join(int fresh, int watch, int watched, struct epoll_event event) {
  if (epoll_ctl(watch, EPOLL_CTL_ADD, watched, &event) == 0) return fresh;
  int error = errno;
  close(fresh);
  return -error;
}

NATIVE(jint, newWatch, jint socket) {
  int watch = epoll_create1(EPOLL_CLOEXEC);
  if (watch < 0) return -errno;
  return join(watch, watch, socket, (struct epoll_event){.events = EPOLLIN | EPOLLONESHOT});
}

NATIVE(void, arm, jint watch, jint socket, jboolean armed) {
  struct epoll_event event = {.events = (armed ? EPOLLIN : 0) | EPOLLONESHOT};
  (void)epoll_ctl(watch, EPOLL_CTL_MOD, socket, &event);
}

NATIVE(jint, newTimer, jint watch) {
  int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
  if (timer < 0) return -errno;
  /* Each end is an edge of its own, so nobody has to read the timer. */
  struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u32 = TIMER_TAG};
  return join(timer, watch, timer, event);
}

NATIVE(void, setTimer, jint timer, jlong nanos) {
  const jlong per_second = 1000000000;
  struct itimerspec once = {.it_value = {nanos / per_second, nanos % per_second}};
  (void)timerfd_settime(timer, 0, &once, NULL);
}

NATIVE(jboolean, awaitWatch, jint watch) {
  struct epoll_event event = {0};
  while (epoll_wait(watch, &event, 1, -1) < 0 && errno == EINTR) continue;
  return event.data.u32 != TIMER_TAG;
}

NATIVE(jstring, describe, jint error) {
  char text[128];
  return (*env)->NewStringUTF(env, strerror_r(error, text, sizeof text));
}
