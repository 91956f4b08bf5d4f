/* A root memory object's side in this process: its first contents, and where its maps point. */
#ifndef CLPOOL_OPS_CONTENTS_H
#define CLPOOL_OPS_CONTENTS_H

#include "objects/memory.h"

/* Gives a new root its record and its first contents, as its flags say, and publishes it or a view;
 * or releases it. Lets go of the lock. */
cl_int contents_publish(cl_mem self, void *host_pointer, cl_mem *created);

/* Gives a root memory for its maps, for good. Lets go of the lock. */
cl_int contents_prepare_for_map(cl_mem root);

/* Where the program finds a root's first byte, if it has given or mapped it. */
uint8_t *contents_address(cl_mem root);

#endif
