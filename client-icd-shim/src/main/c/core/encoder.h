/* Turns a ready command into its frame. */
#ifndef CLPOOL_CORE_ENCODER_H
#define CLPOOL_CORE_ENCODER_H

#include "core/command.h"

/* Posts the command, after the objects that it is the first to use on its device. False if memory
 * ran out. */
bool encoder_post(command *ready);

/* Fills in a Launch, which holds until the next call. With no seat, objects are zero. */
bool encoder_describe_launch(launch *call, const seat *where, Clpool__Launch *message);

#endif
