/* One run of a micro-program: a command, and the messages that it sends back. */
#ifndef CLPOOL_MICROPROGRAM_RUN_H
#define CLPOOL_MICROPROGRAM_RUN_H

#include "microprogram/microprogram.h"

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

/* For the encoder. The message is the command's. NULL if memory ran out. */
Clpool__MicroRun *micro_run_describe(command *self);

/* For the scheduler. False if the piece makes no sense. */
bool micro_run_take_piece(command *self, const Clpool__MicroPiece *piece);

/* For command_release_resources. */
void micro_run_release(command *self);

#endif
