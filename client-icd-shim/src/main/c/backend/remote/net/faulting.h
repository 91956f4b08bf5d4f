/* sendmsg and recvmsg on the program's memory. Where a page is protected until a fault handler
 * opens it, as garbage collectors arrange, the kernel gives EFAULT and calls no handler. These then
 * copy through a buffer, and so fault and go on as a local driver does. */
#ifndef CLPOOL_NET_FAULTING_H
#define CLPOOL_NET_FAULTING_H

#include <sys/socket.h>

ssize_t faulting_send(int socket, const struct msghdr *message, int flags);
ssize_t faulting_receive(int socket, struct msghdr *message, int flags);

#endif
