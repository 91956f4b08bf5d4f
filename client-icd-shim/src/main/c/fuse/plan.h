/* A split launch, as a graph of the shim's own commands that coherence serves like any others.
 *
 * Each member runs its work-groups on private copies of the writable buffers, and flags the blocks
 * that it changed. It gets and copies only what those groups can reach. A block that several
 * changed is merged on the first of them. Only then is each
 * changed block copied into the buffer, where it was made; until then the launch can still run
 * whole, on untouched inputs. */
#ifndef CLPOOL_FUSE_PLAN_H
#define CLPOOL_FUSE_PLAN_H

#include "fuse/study.h"
#include "ops/launch.h"

/* A buffer that the kernel may write, or an image, which is compared and merged as packed rows.
 * Several arguments may name it.
 */
typedef struct {
  cl_mem memory;
  size_t size;
  size_t element_size;
  /* What each work-item of the tools takes: whole elements. */
  size_t chunk_size;
  size_t block_size;
  size_t block_count;
  /* For each block, the part whose copy has its result. Negative if none changed it. */
  int *owners;
} output;

/* One output on one member. */
typedef struct {
  /* What the part's kernel writes. Then the bytes from before and after, as buffers. */
  cl_mem argument;
  cl_mem original;
  cl_mem copy;
  uint8_t *flags;
} draft;

typedef struct {
  lane *lane;
  const kernel_facts *kernel;
  /* Along the dimension that is split, in work-items from the launch's offset. */
  size_t first;
  size_t size;
  command *launch;
  draft *drafts;
} part;

typedef enum {
  PHASE_UNDECIDED,
  PHASE_WHOLE,
  PHASE_INPUTS,
  PHASE_PARTS,
  PHASE_MERGE,
  PHASE_COMMIT
} phase;

/* Attached to the whole launch, which keeps the history alive. */
typedef struct {
  attachment base;
  command *whole;
  history *history;
  launch_size size;
  size_t dimension;
  phase phase;
  bool is_measuring;
  uint8_t conflict;
  /* The commands of this phase, by `in_queue`. The whole launch waits for them, and does not share
   * their fate. */
  list steps;
  bool is_out_of_memory;
  output *outputs;
  size_t output_count;
  size_t part_count;
  part parts[];
} plan;

/* NULL unless the argument is one of the outputs. */
output *plan_output_of(const plan *self, const argument *given);

/* Each starts the commands of its phase. */
void plan_fetch_inputs(plan *self);
void plan_run_parts(plan *self);
void plan_merge(plan *self);
void plan_commit(plan *self);

/* Forgets the steps, which are complete, and returns whether they all worked. */
bool plan_take_steps(plan *self);

/* Frees what the phases made. */
void plan_clear(plan *self);

#endif
