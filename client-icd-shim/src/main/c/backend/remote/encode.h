/* Turns the backend's objects and orders into session.proto's messages. */
#ifndef CLPOOL_REMOTE_ENCODE_H
#define CLPOOL_REMOTE_ENCODE_H

#include "backend/remote/session.h"

/* The message lasts until the next call. False if memory ran out. */
bool encode_launch(const placed_launch *launch, Clpool__Launch *message);

#endif
