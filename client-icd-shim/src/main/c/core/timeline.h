/* Puts the times that workers measure on this process's monotonic clock. */
#ifndef CLPOOL_CORE_TIMELINE_H
#define CLPOOL_CORE_TIMELINE_H

#include "core/command.h"

/* When a Done brings them, on the worker's clock. */
void timeline_take_times(command *self, int64_t start_ns, int64_t end_ns);

/* On completion: no command starts before it was sent or before what it depends on ended, and none
 * ends in the future. Within that, the device's measure of the duration stands. */
void timeline_settle(command *self);

#endif
