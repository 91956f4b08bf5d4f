// How the launcher gives up. It never runs a command in a sandbox that is only half built.
#ifndef CLPOOL_LAUNCHER_FAIL_H_
#define CLPOOL_LAUNCHER_FAIL_H_

#include <err.h>

// The exit status of a launcher that could not do its job, as for env(1) and chroot(1).
enum { LAUNCH_FAILED = 125 };

// Both print one line and exit. FAIL_ERRNO appends the text of errno.
#define FAIL(...) errx(LAUNCH_FAILED, __VA_ARGS__)
#define FAIL_ERRNO(...) err(LAUNCH_FAILED, __VA_ARGS__)

#endif  // CLPOOL_LAUNCHER_FAIL_H_
