/* Keeps a memory object's copies coherent, by byte range.
 *
 * Commands are planned in an order that respects their dependencies. Planning one starts the
 * transfers that bring its stale ranges, and records what will be valid where. What was never
 * written is valid nowhere, reads as zeros everywhere, and never moves. */
#ifndef CLPOOL_CORE_COHERENCE_H
#define CLPOOL_CORE_COHERENCE_H

#include "core/command.h"

/* May add edges to the command, fail it, or send a read to the device that has its bytes. */
void coherence_plan(command *planned);

/* Whether it reads what a failed command was to write. */
bool coherence_reads_lost(const command *self);

/* Records its outcome. */
void coherence_complete(command *completed);

#endif
