#include "backend/remote/net/faulting.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/sizes.h"

enum { BUFFER_SIZE = 16 << 10 };

ssize_t faulting_send(int socket, const struct msghdr *message, int flags) {
  ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, message, flags));
  if (sent >= 0 || errno != EFAULT) return sent;
  char buffer[BUFFER_SIZE];
  size_t filled = 0;
  for (size_t i = 0; i < message->msg_iovlen; i++) {
    size_t size = size_min(message->msg_iov[i].iov_len, sizeof buffer - filled);
    if (size > 0) memcpy(buffer + filled, message->msg_iov[i].iov_base, size);
    filled += size;
  }
  return TEMP_FAILURE_RETRY(send(socket, buffer, filled, flags));
}

ssize_t faulting_receive(int socket, struct msghdr *message, int flags) {
  struct msghdr buffered = *message;
  ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, message, flags));
  if (got >= 0 || errno != EFAULT) return got;
  char buffer[BUFFER_SIZE];
  struct iovec room = {buffer, 0};
  for (size_t i = 0; i < message->msg_iovlen; i++) {
    room.iov_len += size_min(message->msg_iov[i].iov_len, sizeof buffer - room.iov_len);
  }
  buffered.msg_iov = &room;
  buffered.msg_iovlen = 1;
  got = TEMP_FAILURE_RETRY(recvmsg(socket, &buffered, flags));
  if (got < 0) return got;
  message->msg_controllen = buffered.msg_controllen;
  message->msg_flags = buffered.msg_flags;
  for (size_t i = 0, taken = 0; taken < (size_t)got; i++) {
    size_t size = size_min(message->msg_iov[i].iov_len, (size_t)got - taken);
    if (size > 0) memcpy(message->msg_iov[i].iov_base, buffer + taken, size);
    taken += size;
  }
  return got;
}
