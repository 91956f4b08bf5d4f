/* Pulls between this process's workers, and their way through the shim where there is no link. */
#ifndef CLPOOL_CORE_PEER_H
#define CLPOOL_CORE_PEER_H

#include "core/command.h"

/* The id by which the pull's worker knows its source, introduced on first use. Zero if memory ran
 * out. */
uint64_t peer_id(const command *pull);

/* False for a while after a pull between the same two workers found no link. */
bool peer_is_reachable(const command *pull);
void peer_note_unreachable(const command *pull, const char *reason);

/* Turns the pull into the end of a chain of reads and writes through a small buffer. */
void peer_relay(command *pull);

#endif
