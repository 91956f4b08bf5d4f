/* Parts of devices, on the wire. */
#ifndef CLPOOL_BACKEND_REMOTE_PARTITION_H
#define CLPOOL_BACKEND_REMOTE_PARTITION_H

#include "backend/facts.h"
#include "clpool/session.pb-c.h"

/* Gives a message the steps that lead to a part of a device. They last until the next call. False
 * if memory ran out. */
bool partition_encode(const partition *part, size_t *count, Clpool__Partition ***steps);

#endif
