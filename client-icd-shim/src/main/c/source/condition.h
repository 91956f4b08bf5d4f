/* Evaluates the expression of an #if as far as that can be done without the device. */
#ifndef CLPOOL_SOURCE_CONDITION_H
#define CLPOOL_SOURCE_CONDITION_H

#include "source/expand.h"

/* The part of reading->where in which the expression is true. One that is malformed is an open
 * question, and the compiler's to report. */
pp_truth pp_evaluate(pp_macros *macros, const pp_reading *reading);

#endif
