/* Keeps excerpts of what the program writes and reads, and spares transfers by them.
 *
 * A write that is sent from an excerpt no longer needs the program's memory, so a blocking one can
 * return. It is then *unseen*: to the program it is complete. Whatever uses its bytes, on any
 * queue, follows it; and if it fails, its bytes are lost and its queue's next blocking call says
 * so. */
#ifndef CLPOOL_OPS_REUSE_H
#define CLPOOL_OPS_REUSE_H

#include "ops/read.h"
#include "util/sizes.h"

/* Up to here a worker answers a read along with the commands around it. */
#define SMALL_TRANSFER (128 * KIB)

/* Of a larger one, the program learns from its own calls when it takes and frees its room. */
#define LARGE_OBJECT MIB

/* Whether every change to the root shows in its record, so that what is recalled stays true. */
bool reuse_is_sound(const record *of);

/* Whether all that is planned to change the bytes of its first access runs before this command, if
 * it is sent now. */
bool reuse_is_last(const command *self);

/* For a read that nothing holds back. True if an excerpt has ended it, or is awaited. */
bool reuse_serves(crossing *read);

/* For a read that has just been planned. */
void reuse_note_read(crossing *read);

/* Makes a planned read that has no target yet bring an excerpt. False if there is no room. */
bool reuse_aim(crossing *read);

/* For a write that nothing holds back: whether the object has these very bytes already. */
bool reuse_is_repeat(command *write, const region *target, const host_box *source);

/* Plans a write that nothing holds back. Its source may then be an excerpt. */
void reuse_plan_write(command *write, const region *target, host_box *source);

/* Until no command that the program knows nothing of holds the root. Lets go of the lock. */
void reuse_await_unseen(cl_mem root);

#endif
