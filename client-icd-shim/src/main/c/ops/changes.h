/* Finds the blocks in which a device's bytes differ from an array's twin, without moving them. */
#ifndef CLPOOL_OPS_CHANGES_H
#define CLPOOL_OPS_CHANGES_H

#include "graph/command.h"
#include "util/digest.h"

/* A command that reads the digests of one range of a buffer. NULL if memory ran out. */
command *changes_new(lane *on, region part);

/* Once that is complete, and while its root is held: the first run of changed blocks in `rest`,
 * which starts as the whole range and is moved past it. False if there is none. */
bool changes_next(const command *read, range *rest, range *changed);

/* Or else its digests, one for each block. NULL if it has none. */
const digest *changes_digests(const command *read);

/* Call it when the twin changes. */
void changes_note_stored(cl_mem root, range bytes);

#endif
