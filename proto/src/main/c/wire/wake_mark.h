/* How many bytes of a payload gather in a TCP socket before they wake its reader. A wake-up for
 * each packet costs both ends more than copying it. */
#ifndef CLPOOL_WIRE_WAKE_MARK_H
#define CLPOOL_WIRE_WAKE_MARK_H

#include <stddef.h>
#include <sys/socket.h>

/* With a higher mark, the reader starts too late to copy while the rest is sent. */
enum { WAKE_MARK_LEAST = 64 << 10, WAKE_MARK_MOST = 256 << 10 };

/* `coming` bytes are sure to arrive. `*mark` is the socket's present mark, and 0 at first. */
static inline void wake_mark_set(int socket, int *mark, size_t coming) {
  int wanted = coming < WAKE_MARK_MOST ? (int)coming : WAKE_MARK_MOST;
  if (wanted < WAKE_MARK_LEAST) wanted = 0;
  if (wanted != *mark && setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &wanted, sizeof wanted) == 0) {
    *mark = wanted;
  }
}

#endif
