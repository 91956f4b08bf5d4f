#include "backend/remote/net/saved_lease.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "settings/settings.h"
#include "util/log.h"
#include "util/os.h"

static const char *text_of(setting_id id) { return settings_get()->all.values[id].text; }

Clpool__Lease *saved_lease_read(problem *why) {
  const char *path = text_of(SETTING_LEASE_FILE);
  const char *job = text_of(SETTING_JOB);
  if (!path || !job) return NULL;
  size_t size = 0;
  char *bytes = os_read_file(path, FRAME_MAX_MESSAGE, &size);
  const char *fault = bytes ? "it is not this job's lease" : strerror(errno);
  Clpool__Lease *lease = bytes ? clpool__lease__unpack(NULL, size, (uint8_t *)bytes) : NULL;
  free(bytes);
  if (lease && strcmp(lease->job, job) == 0) return lease;
  clpool__lease__free_unpacked(lease, NULL);
  problem_set(why, "%s (and %s is of no use: %s)", why->text, path, fault);
  return NULL;
}

static bool is_older(const Clpool__Lease *than) {
  problem unused = {0};
  Clpool__Lease *saved = saved_lease_read(&unused);
  bool older = saved && strcmp(saved->job, than->job) == 0 && saved->edition < than->edition;
  clpool__lease__free_unpacked(saved, NULL);
  return older;
}

/* In place, as under Slurm the directory is root's. Whoever has the lock is writing the same. */
void saved_lease_renew(const Clpool__Lease *lease) {
  const char *path = text_of(SETTING_LEASE_FILE);
  if (!path || lease->edition == 0) return;
  int file = os_lift_descriptor(open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK));
  if (file < 0) return;
  if (flock(file, LOCK_EX | LOCK_NB) == 0 && is_older(lease)) {
    size_t size = clpool__lease__get_packed_size(lease);
    uint8_t *bytes = malloc(size);
    if (!bytes || pwrite(file, bytes, clpool__lease__pack(lease, bytes), 0) != (ssize_t)size ||
        ftruncate(file, (off_t)size) != 0) {
      log_line(LOG_INFO, "cannot renew %s: %s", path, strerror(errno));
    }
    free(bytes);
  }
  /* A child that was forked meanwhile would keep the lock. */
  (void)flock(file, LOCK_UN);
  close(file);
}
