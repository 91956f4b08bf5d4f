/* Keeps a memory object's copies coherent, by byte range.
 *
 * Commands are planned in an order that respects their dependencies. Planning one starts the
 * transfers that bring its stale ranges, and records what will be valid where. What was never
 * written is valid nowhere, reads as zeros everywhere, and never moves.
 *
 * A second record follows the commands that have completed. When a planned command fails, nothing
 * more is planned for its memory until the rest have ended, and the first record then starts again
 * from the second. So a command that never started leaves every byte where it was. */
#ifndef CLPOOL_CORE_COHERENCE_H
#define CLPOOL_CORE_COHERENCE_H

#include "core/command.h"

/* Whether a command must wait before it is planned. It then has the edges for that. */
bool coherence_holds_back(command *waiting);

/* Orders a command after all that are planned to change these bytes anywhere. False if none is. */
bool coherence_follow_writers(command *follower, cl_mem root, range bytes);

/* The root's `host` now has the only valid copy. No command is planned to change these bytes. */
void coherence_note_host_write(cl_mem root, range bytes);

void coherence_note_failure(const command *failed);

/* May add edges to the command, fail it, or send a read to the device that has its bytes. */
void coherence_plan(command *planned);

/* Whether it reads what a failed command was to write. */
bool coherence_reads_lost(const command *self);

/* Records its outcome. */
void coherence_complete(command *completed);

#endif
