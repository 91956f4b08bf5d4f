/* Turns what the broker and workers say of devices and programs into the backend's facts. These
 * point into the messages. */
#ifndef CLPOOL_REMOTE_DECODE_H
#define CLPOOL_REMOTE_DECODE_H

#include "backend/remote/session.h"

/* Appends to a list, whose array is the caller's to free. False if memory ran out. */
bool decode_properties(property_list *to, Clpool__Property *const *from, size_t count);
/* One for each device of the lease, never freed. NULL if memory ran out. */
device_facts *decode_devices(const Clpool__Lease *lease);

/* Takes over the answer to a build. NULL if memory ran out. */
build_facts *decode_build(Clpool__ToShim *answer);

void decode_verdict(const Clpool__Verdict *from, bool is_prepared, kernel_info *to);

#endif
