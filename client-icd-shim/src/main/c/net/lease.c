#include "net/lease.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "net/broker.h"
#include "net/connect.h"
#include "net/share.h"
#include "settings/settings.h"
#include "settings/text.h"
#include "util/log.h"
#include "util/os.h"

static const int64_t FIRST_RETRY_NS = 100 * NS_PER_MS;
static const int64_t LAST_RETRY_NS = 2 * NS_PER_S;

/* Set by lease_acquire. From then on the lease is read-only and the rest is the keeper thread's. */
static struct {
  token credential;
  bool has_credential;
  Clpool__Lease *lease;
  stream *link;
} held;

/* The link's descriptor, where a forked child can find it. */
static atomic_int held_fd = -1;

static void hold_link(stream *link) {
  atomic_store(&held_fd, link ? stream_fd(link) : -1);
  stream_close(held.link);
  held.link = link;
}

void lease_forget_after_fork(void) {
  int fd = atomic_exchange(&held_fd, -1);
  if (fd >= 0) close(fd);
}

static char *text_of(const settings *config, setting_id id) {
  char *text = config->all.values[id].text;
  return text ? text : (char *)"";
}

static broker_outcome open_job(const settings *config, broker_grant *grant, problem *why) {
  const setting_value *values = config->all.values;
  int64_t wait_ns = values[SETTING_WAIT].number;
  Clpool__DeviceRequest devices = CLPOOL__DEVICE_REQUEST__INIT;
  devices.count = (uint32_t)values[SETTING_DEVICES].number;
  devices.exclusive = values[SETTING_EXCLUSIVE].number != 0;
  devices.wait_ms = (uint64_t)(wait_ns / NS_PER_MS);
  devices.type = text_of(config, SETTING_DEVICE_TYPE);
  devices.vendor = text_of(config, SETTING_DEVICE_VENDOR);
  devices.name = text_of(config, SETTING_DEVICE_NAME);
  devices.node = text_of(config, SETTING_NODE);
  devices.label = text_of(config, SETTING_LABEL);
  devices.min_memory_bytes = (uint64_t)values[SETTING_MIN_MEMORY].number;

  char host[HOST_NAME_MAX + 1] = "";
  (void)gethostname(host, sizeof host - 1);
  host[text_valid_size(host)] = '\0';
  size_t size = 0;
  char *boot_id = os_read_file("/proc/sys/kernel/random/boot_id", 64, &size);

  Clpool__OpenJob job = CLPOOL__OPEN_JOB__INIT;
  job.request = &devices;
  job.host = host;
  if (boot_id) job.boot_id = text_trim(boot_id);
  job.program = (char *)connect_program_name();
  Clpool__ToBroker request = CLPOOL__TO_BROKER__INIT;
  request.kind_case = CLPOOL__TO_BROKER__KIND_OPEN_JOB;
  request.open_job = &job;
  broker_outcome outcome = broker_ask(config, &held.credential, &request, wait_ns, grant, why);
  free(boot_id);
  return outcome;
}

static broker_outcome reclaim_job(const Clpool__Lease *lease, broker_grant *grant, problem *why) {
  Clpool__ReclaimJob job = CLPOOL__RECLAIM_JOB__INIT;
  job.claim = lease->claim;
  Clpool__ToBroker request = CLPOOL__TO_BROKER__INIT;
  request.kind_case = CLPOOL__TO_BROKER__KIND_RECLAIM_JOB;
  request.reclaim_job = &job;
  return broker_ask(settings_get(), &held.credential, &request, 0, grant, why);
}

/* The job's lease as `clpool run` saved it, or NULL with a note added to the problem. */
static Clpool__Lease *read_lease_file(const settings *config, problem *why) {
  const char *path = config->all.values[SETTING_LEASE_FILE].text;
  if (!path) return NULL;
  size_t size = 0;
  char *bytes = os_read_file(path, FRAME_MAX_MESSAGE, &size);
  const char *fault = bytes ? "it is not this job's lease" : strerror(errno);
  Clpool__Lease *lease = bytes ? clpool__lease__unpack(NULL, size, (uint8_t *)bytes) : NULL;
  free(bytes);
  if (lease && strcmp(lease->job, text_of(config, SETTING_JOB)) == 0) return lease;
  clpool__lease__free_unpacked(lease, NULL);
  problem_set(why, "%s (and %s is of no use: %s)", why->text, path, fault);
  return NULL;
}

static void join_job(const settings *config, broker_grant *grant, problem *why) {
  Clpool__JoinJob job = CLPOOL__JOIN_JOB__INIT;
  job.job = text_of(config, SETTING_JOB);
  Clpool__ToBroker request = CLPOOL__TO_BROKER__INIT;
  request.kind_case = CLPOOL__TO_BROKER__KIND_JOIN_JOB;
  request.join_job = &job;
  broker_outcome outcome = BROKER_UNAVAILABLE;
  if (held.has_credential) outcome = broker_ask(config, &held.credential, &request, 0, grant, why);
  if (outcome == BROKER_ANSWERED || outcome == BROKER_REFUSED) return;

  Clpool__Lease *saved = read_lease_file(config, why);
  /* A broker that has just restarted may not have heard of the job again yet. */
  if (saved && outcome == BROKER_JOB_UNKNOWN) outcome = reclaim_job(saved, grant, why);
  if (saved && outcome == BROKER_UNAVAILABLE) {
    log_line(LOG_INFO, "using the saved lease of job %s: %s", saved->job, why->text);
    grant->lease = saved;
  } else {
    clpool__lease__free_unpacked(saved, NULL);
  }
}

static void await_end_of_link(void) {
  char ignored[256];
  const struct iovec part = {ignored, sizeof ignored};
  for (ssize_t got = 0; got >= 0; got = stream_receive(held.link, &part, 1)) {
    if (!stream_has_buffered(held.link)) os_wait_for(stream_fd(held.link), POLLIN, INT64_MAX);
  }
  log_line(LOG_INFO, "lost the broker (%s); the job goes on", stream_problem(held.link));
  hold_link(NULL);
}

/* Tells each new broker that the job still runs, until one says that it may not. */
static void *keep_job(void *unused) {
  (void)unused;
  for (int64_t pause_ns = FIRST_RETRY_NS;;) {
    if (held.link) {
      await_end_of_link();
      pause_ns = FIRST_RETRY_NS;
    }
    /* Spread out, as all of a broker's jobs lose it at once. */
    os_sleep_ns(pause_ns / 2 + os_now_ns() % (pause_ns / 2));
    pause_ns = 2 * pause_ns < LAST_RETRY_NS ? 2 * pause_ns : LAST_RETRY_NS;
    broker_grant grant;
    problem why;
    broker_outcome outcome = reclaim_job(held.lease, &grant, &why);
    if (outcome == BROKER_ANSWERED) {
      clpool__lease__free_unpacked(grant.lease, NULL);
      hold_link(grant.link);
      log_line(LOG_INFO, "a broker holds job %s again", held.lease->job);
    } else if (outcome != BROKER_UNAVAILABLE) {
      log_line(LOG_INFO, "job %s is no longer held: %s", held.lease->job, why.text);
      return NULL;
    }
  }
}

static bool obtain(const settings *config, broker_grant *grant, problem *why) {
  mpi_rank rank = {0, 1};
  if (config->per_rank && !share_find_rank(&rank, why)) return false;
  held.has_credential = settings_token(config, &held.credential, why);
  bool joins = config->all.values[SETTING_JOB].text != NULL;
  if (joins) {
    join_job(config, grant, why);
  } else if (held.has_credential) {
    open_job(config, grant, why);
  }
  if (!grant->lease || !share_check_lease(grant->lease, why)) return false;
  /* Ranks that each opened a job of their own were each given another order. */
  if (!joins && rank.count > 1) share_sort_devices(grant->lease);
  share_keep(grant->lease, rank);
  return true;
}

const Clpool__Lease *lease_acquire(void) {
  const settings *config = settings_get();
  if (!config->valid || config->brokers.count == 0) return NULL;
  broker_grant grant = {0};
  problem why;
  if (!obtain(config, &grant, &why)) {
    log_line(LOG_ERROR, "no devices: %s", why.text);
    stream_close(grant.link);
    clpool__lease__free_unpacked(grant.lease, NULL);
    return NULL;
  }
  held.lease = grant.lease;
  hold_link(grant.link);
  log_line(LOG_DEBUG, "job %s has %zu devices", held.lease->job, held.lease->n_devices);
  if (held.has_credential && !os_start_thread("clpool-lease", keep_job, NULL)) {
    log_line(LOG_INFO, "cannot start a thread, so a restarted broker will not hear of this job");
  }
  return held.lease;
}
