/* One run of a micro-program: a command, and the messages that it sends back. */
#ifndef CLPOOL_MICROPROGRAM_RUN_H
#define CLPOOL_MICROPROGRAM_RUN_H

#include "microprogram/microprogram.h"
#include "ops/submit.h"

typedef struct {
  cl_uint parameter_count;
  const cl_micro_parameter_clpool *parameters;
  cl_ulong step_limit;
  cl_micro_receiver_clpool receiver;
  void *user_data;
} micro_options;

/* Checks the parameters and the device, and submits the run. Lets go of the lock. */
cl_int micro_run_enqueue(const enqueuing *call, microprogram *program,
                         const micro_options *options);

/* Does nothing to a run that has ended. Lets go of the lock. */
void micro_run_cancel(command *self);

/* Why the run of this event failed, or NULL. */
const char *micro_run_fault(cl_event run);

/* For the backend's listener. */
bool micro_run_take_piece(order *run, const micro_piece *piece);

#endif
