/* Sending without a copy: the socket refers to the sender's pages. The shim and the worker both use
 * this code. */
#ifndef CLPOOL_WIRE_LEND_H
#define CLPOOL_WIRE_LEND_H

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

/* Below LEND_FROM, a copy costs less than the pipe. */
enum { LEND_FROM = 128 << 10, LEND_PIPE_SIZE = 1 << 20 };

static inline int lend_through(const int ends[2], int socket, struct iovec *rest) {
  while (rest->iov_len > 0) {
    ssize_t piped = TEMP_FAILURE_RETRY(vmsplice(ends[1], rest, 1, SPLICE_F_NONBLOCK));
    if (piped <= 0) return 0;
    unsigned flags = (size_t)piped < rest->iov_len ? SPLICE_F_MORE : 0;
    while (piped > 0) {
      ssize_t sent = TEMP_FAILURE_RETRY(splice(ends[0], NULL, socket, NULL, (size_t)piped, flags));
      if (sent == 0) return 0;
      if (sent < 0) return errno == EINVAL || errno == ENOSYS || errno == EPERM ? 0 : errno;
      *rest = (struct iovec){(char *)rest->iov_base + sent, rest->iov_len - (size_t)sent};
      piped -= sent;
    }
  }
  return 0;
}

/* Sends from the start of `rest`, and takes off it what went. Those bytes must stay as they are
 * until the other end has read them. Returns the socket's errno, or 0; what is left then cannot be
 * lent, and the caller copies it. It blocks if the socket does, and may raise SIGPIPE. */
static inline int lend_to_socket(int socket, struct iovec *rest) {
  /* A pipe for each call, because those that are kept count against a limit of the user's. */
  int ends[2];
  if (rest->iov_len < LEND_FROM || pipe2(ends, O_CLOEXEC) != 0) return 0;
  int error = 0;
  /* What a program writes to a standard stream that it has closed must not reach the socket. */
  if (ends[0] > STDERR_FILENO && ends[1] > STDERR_FILENO &&
      fcntl(ends[1], F_SETPIPE_SZ, LEND_PIPE_SIZE) >= 0) {
    error = lend_through(ends, socket, rest);
  }
  close(ends[0]);
  close(ends[1]);
  return error;
}

#endif
