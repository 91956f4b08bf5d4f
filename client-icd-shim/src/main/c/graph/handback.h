/* Shortens a move's pause: workers hand back the commands that they have not started, and a launch
 * in slices after its present slice. Once nothing else is under way, those are planned anew, for
 * wherever their devices then are. If the pause ends first, they are sent again as they were. */
#ifndef CLPOOL_GRAPH_HANDBACK_H
#define CLPOOL_GRAPH_HANDBACK_H

#include "graph/command.h"

/* ---- For the scheduler */

/* Whether a planned command may not be sent yet. It is reconsidered when it may. */
bool handback_keeps(command *ready);

void handback_note_sent(command *sent);
void handback_note_recorded(command *recorded);

/* False if this is the command's end. */
bool handback_takes(command *sent, const outcome *how);

/* ---- For a pause */

/* Whether all that is under way is at a worker, and could be handed back. */
bool handback_is_possible(void);
void handback_ask(void);

/* Whether all that is under way has been handed back. */
bool handback_is_complete(void);

/* Makes those commands wait at the gate again. `plan` takes the place of their kinds' own. */
void handback_unplan(void (*plan)(command *self));

/* For a pause that has ended without that. */
void handback_resume(void);

#endif
