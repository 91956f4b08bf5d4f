/* How the kernel schedules the worker's own threads. */
#include <sched.h>
#include <unistd.h>

#include "jni/jni_support.h"

NATIVE(void, leaveBatch) {
  /* The keeper has the policy that the operator gave the agent. */
  if (sched_getscheduler(0) == SCHED_BATCH && sched_getscheduler(getppid()) == SCHED_OTHER) {
    (void)sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
  }
}
