/* Whether splitting a kernel's launch pays, and in what shares, from what earlier ones took. */
#ifndef CLPOOL_FUSE_POLICY_H
#define CLPOOL_FUSE_POLICY_H

#include "backend/facts.h"

/* The least overhead of this many splits counts. Drivers compile at first launch, and the kernel
 * that merges is often first needed in the second split, when the shares have become uneven. */
enum { REMEMBERED_SPLITS = 4 };

/* Of one kernel on one fused device. All zeros knows nothing. */
typedef struct history {
  struct history *next;
  cl_device_id shown;
  char *name;
  /* The last decision that was logged. */
  char told[LONGEST_HAZARD];
  bool had_conflict;
  /* Launches under way that will tell its time, and those since the last one that did. */
  size_t measuring;
  size_t unmeasured;
  int64_t measured_at_ns;
  /* What a work-item takes on one member. Zero until it is known. */
  double ns_per_item;
  /* About what all its whole launches have taken. */
  double whole_ns;
  /* What the last splits took beyond their parts: copies, traffic and round trips. */
  double overhead_ns[REMEMBERED_SPLITS];
  size_t splits;
  /* By the context's devices, relative to the mean. Zero until they are known. Shares go by the
   * settled ones: each change of a share moves bytes, and may make a driver compile. */
  struct {
    double measured;
    double settled;
  } speeds[];
} history;

typedef struct {
  double items;
  /* Of the buffers that it may write. */
  size_t writable_bytes;
  size_t members;
  bool has_loops;
} launch_size;

/* NULL if it pays, else why not. */
const char *policy_objection(const history *self, launch_size size);

/* Whether a time that is about to be learnt may well lift the objection. */
bool policy_may_soon_approve(const history *self, launch_size size);

/* Whether the launch is known to be far too short to split, and need not be timed. Counts it. */
bool policy_skips(history *self, double items, int64_t now_ns);

/* Whether to time a launch that runs whole. Counts it. */
bool policy_wants_measure(history *self, launch_size size, int64_t now_ns);

void policy_learn_whole(history *self, double items, int64_t duration_ns);

/* One member's part of a split. */
typedef struct {
  size_t member;
  double items;
  int64_t duration_ns;
} part_measure;

void policy_learn_split(history *self, const part_measure *parts, size_t count, int64_t wall_ns);

double policy_speed(const history *self, size_t member);

#endif
