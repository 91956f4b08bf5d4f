/* Takes the process off a worker that has asked it to leave, and lets it go on after one is lost.
 *
 * Moving, parking and recovering are one operation: stop sending, give the device another site or
 * none, make its objects there from their recipes, and go on. A move copies the bytes ahead while
 * the program runs, and pauses it only for what has changed since. Parking keeps them in this
 * process. Until the last step the old site is untouched, so a failure leaves all as it was. */
#ifndef CLPOOL_MOVE_MOVE_H
#define CLPOOL_MOVE_MOVE_H

#include "backend/backend.h"

/* For the backend's listener. */
void move_take_call(worker *leaving, uint64_t order, bool may_park);
void move_note_change(worker *changed);

#endif
