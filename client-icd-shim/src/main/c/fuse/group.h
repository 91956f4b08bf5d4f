/* Fused devices. Like devices form a group: the program sees the first, which stands for all its
 * members. Each queue runs on one member at a time. */
#ifndef CLPOOL_FUSE_GROUP_H
#define CLPOOL_FUSE_GROUP_H

#include "graph/queue.h"
#include "objects/kernel.h"

/* Hides each device of the platform behind the first that is like it. */
void fuse_group_devices(void);

/* The member after this one, or NULL. The first is the device that the program sees. */
cl_device_id fuse_next_member(cl_device_id member);

#define EACH_MEMBER(member, of) \
  for (cl_device_id(member) = (of)->shown; (member); (member) = fuse_next_member(member))

static inline bool fuse_is_fused(cl_device_id device) { return fuse_next_member(device->shown); }

/* Whether the member has neither been lost nor waited for in vain. */
bool fuse_is_up(cl_context context, cl_device_id member);

/* The answer of the member for which it is least, if the query is one in which members differ. */
cl_device_id fuse_answering_member(cl_device_id shown, cl_device_info name);

/* Puts a new queue on each member in turn, of those that can be reached. Lets go of the lock. */
void fuse_choose_home(cl_command_queue queue);

/* The queue's lane on a member, not retained. NULL if memory ran out. */
lane *fuse_lane_on(cl_command_queue queue, cl_device_id member);

/* Moves the queue to that member. */
void fuse_move_queue(cl_command_queue queue, cl_device_id member);

#endif
