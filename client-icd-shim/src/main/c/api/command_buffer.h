/* The functions of cl_khr_command_buffer, which programs find by name. */
#ifndef CLPOOL_API_COMMAND_BUFFER_H
#define CLPOOL_API_COMMAND_BUFFER_H

#include "api/call.h"

/* Those on the command buffer itself, and those that record. Each list ends with a NULL name. */
extern const named_function command_buffer_functions[];
extern const named_function command_recording_functions[];

#endif
