/* Joins the layers when the program first asks for devices. */
#ifndef CLPOOL_START_START_H
#define CLPOOL_START_START_H

/* Gets the job's devices, unless an earlier call did. Call it without the lock. */
void start_platform(void);

#endif
