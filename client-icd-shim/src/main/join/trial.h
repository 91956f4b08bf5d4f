/* Runs a kernel on a node as any program would: in a new process, through the loader and the shim.
 */
#ifndef CLPOOL_JOIN_TRIAL_H
#define CLPOOL_JOIN_TRIAL_H

#include "util/problem.h"

typedef enum {
  TRIAL_PASSED,
  /* This guest cannot use the node. */
  TRIAL_FAILED,
  /* The broker gave no device of the node, as when all are taken. */
  TRIAL_NO_DEVICE,
  /* The guest lacks something that every node needs. */
  TRIAL_IMPOSSIBLE,
} trial_outcome;

/* The report is the device's name if the trial passed, and else the reason. */
trial_outcome trial_run(const char *brokers, const char *token, const char *node, problem *report);

#endif
