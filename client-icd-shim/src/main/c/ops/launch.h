/* Launching a kernel. */
#ifndef CLPOOL_OPS_LAUNCH_H
#define CLPOOL_OPS_LAUNCH_H

#include "graph/queue.h"
#include "objects/kernel_pointers.h"

typedef struct {
  command base;
  /* Its executable is retained, as are the arguments' objects. */
  const kernel_facts *kernel;
  work_range range;
  /* The work-groups before this one have run. */
  uint64_t first_group;
  /* It may touch memory that is no argument. */
  bool uses_pointers;
  /* A recorded launch has no accesses for these, as each replay finds its own. */
  indirect_kinds indirect;
  size_t argument_count;
  argument arguments[];
} launch;

extern const command_kind launch_kind;

/* With a copy of the kernel's arguments, which are checked. NULL if memory ran out. */
launch *launch_new(cl_command_queue queue, cl_kernel kernel, const work_range *range);

/* One whose arguments and accesses the caller fills in, with room for values after them. */
launch *launch_new_bare(cl_context context, lane *on, const kernel_facts *kernel,
                        size_t argument_count, size_t value_bytes, size_t reached_count);

/* Whether the driver takes its work-group shape; or, given room for three sizes, which shape the
 * driver would choose. Lets go of the lock. */
cl_int launch_ask_driver(launch *trial, size_t *suggested);

/* For a command that is about to be sent and runs this program. False after failing the command. */
bool launch_place_program(command *sent, executable *program, uint64_t *id);

/* Adds an access for each. */
void launch_add_reached(command *runner, reached_allocations reached);

/* Names the allocations among a command's accesses, until the next call. False after failing it. */
bool launch_place_reached(command *sent, placed_buffers *placed);

/* Gives the objects their ids on a site, or none if that is NULL. The result lasts until the next
 * call. NULL if memory ran out. */
placed_argument *launch_place_arguments(site *where, const argument *arguments, size_t count);

#endif
