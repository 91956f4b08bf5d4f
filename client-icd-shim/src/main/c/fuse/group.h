/* Fused devices. Like devices form a group: the program sees the first, its face, and a context
 * that has the face has a seat for every member. Each queue runs on one member at a time. */
#ifndef CLPOOL_FUSE_GROUP_H
#define CLPOOL_FUSE_GROUP_H

#include "core/kernel.h"

/* Leaves only the faces in the platform's list. */
void fuse_group_devices(void);

/* The answer of the member for which it is least, if the query is one in which members differ. */
cl_device_id fuse_answering_member(cl_device_id face, cl_device_info name);

/* The member for a new queue: each in turn, of those that can be reached. Lets go of the lock. */
seat *fuse_choose_home(cl_context context, seat *face);

/* The queue's lane on a member that has a session, not retained. NULL if memory ran out. */
lane *fuse_lane_on(cl_command_queue queue, seat *member);

/* Moves the queue to the member that is best for this kernel with its present arguments. */
void fuse_place_launch(cl_command_queue queue, cl_kernel kernel);

/* The same, but only if the kernel can run on no other member. An error if that one is lost. */
cl_int fuse_place_if_bound(cl_command_queue queue, cl_kernel kernel);

#endif
