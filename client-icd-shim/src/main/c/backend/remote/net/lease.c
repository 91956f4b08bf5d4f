#include "backend/remote/net/lease.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/remote/net/broker.h"
#include "backend/remote/net/connect.h"
#include "backend/remote/net/hold.h"
#include "backend/remote/net/saved_lease.h"
#include "backend/remote/net/share.h"
#include "settings/settings.h"
#include "settings/text.h"
#include "util/log.h"
#include "util/os.h"

static const int64_t RETRY_NS = 250 * NS_PER_MS;

static struct {
  token credential;
  bool has_credential;
  /* The first, which has only this process's devices. Only lease_take_over changes it. */
  Clpool__Lease *lease;
  /* NULL while that is the newest. */
  Clpool__Lease *newer;
} held;

static char *text_of(const settings *config, setting_id id) {
  char *text = config->all.values[id].text;
  return text ? text : (char *)"";
}

static Clpool__DeviceRequest wanted_devices(const settings *config, int64_t wait_ns) {
  const setting_value *values = config->all.values;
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
  return devices;
}

static broker_outcome open_job(const settings *config, Clpool__DeviceRequest devices,
                               broker_grant *grant, problem *why) {
  int64_t wait_ns = (int64_t)devices.wait_ms * NS_PER_MS;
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
  Clpool__ToBroker request = TO_BROKER(OPEN_JOB, open_job, &job);
  broker_outcome outcome = broker_ask(config, &held.credential, &request, wait_ns, grant, why);
  free(boot_id);
  return outcome;
}

static broker_outcome ask(const Clpool__ToBroker *request, broker_grant *grant, problem *why) {
  if (!held.has_credential) return BROKER_UNAVAILABLE;
  broker_outcome outcome = broker_ask(settings_get(), &held.credential, request, 0, grant, why);
  if (outcome == BROKER_ANSWERED) saved_lease_renew(grant->lease);
  return outcome;
}

static broker_outcome join_job(const settings *config, broker_grant *grant, problem *why) {
  Clpool__JoinJob job = CLPOOL__JOIN_JOB__INIT;
  job.job = text_of(config, SETTING_JOB);
  Clpool__ToBroker request = TO_BROKER(JOIN_JOB, join_job, &job);
  broker_outcome outcome = ask(&request, grant, why);
  if (outcome == BROKER_ANSWERED || outcome == BROKER_REFUSED) return outcome;

  Clpool__Lease *saved = saved_lease_read(why);
  /* A broker that has just restarted may not have heard of the job again yet. */
  if (saved && outcome == BROKER_JOB_UNKNOWN)
    outcome = hold_reclaim(&held.credential, saved, grant, why);
  if (saved && outcome == BROKER_UNAVAILABLE) {
    log_line(LOG_INFO, "using the saved lease of job %s: %s", saved->job, why->text);
    grant->lease = saved;
  } else {
    clpool__lease__free_unpacked(saved, NULL);
  }
  return outcome;
}

/* At boot, the broker may not have started yet, nor written the token's file. */
static void await_lease(const settings *config, broker_grant *grant, problem *why) {
  const setting_value *values = config->all.values;
  int64_t start_ns = os_now_ns();
  for (int64_t left_ns = values[SETTING_WAIT].number;;) {
    if (!held.has_credential) held.has_credential = settings_token(config, &held.credential, why);
    broker_outcome outcome = values[SETTING_TOKEN_FILE].text ? BROKER_UNAVAILABLE : BROKER_REFUSED;
    if (values[SETTING_JOB].text) {
      outcome = join_job(config, grant, why);
    } else if (held.has_credential) {
      outcome = open_job(config, wanted_devices(config, left_ns), grant, why);
    }
    left_ns = values[SETTING_WAIT].number - (os_now_ns() - start_ns);
    if (grant->lease || outcome != BROKER_UNAVAILABLE || left_ns <= 0) return;
    int64_t pause_ns = left_ns < RETRY_NS ? left_ns : RETRY_NS;
    os_sleep_ns(pause_ns);
    left_ns -= pause_ns;
  }
}

static bool obtain(const settings *config, broker_grant *grant, problem *why) {
  mpi_rank rank = {0, 1};
  if (config->per_rank && !share_find_rank(&rank, why)) return false;
  /* The file may have been mended since the last call. */
  held.has_credential = false;
  await_lease(config, grant, why);
  if (!grant->lease || !share_check_lease(grant->lease, why)) return false;
  /* Ranks that each opened a job of their own were each given another order. */
  if (!config->all.values[SETTING_JOB].text && rank.count > 1) share_sort_devices(grant->lease);
  share_keep(grant->lease, rank);
  return true;
}

static void discard(broker_grant *grant) {
  if (grant->link) hold_announce_departure(grant->link);
  stream_close(grant->link);
  clpool__lease__free_unpacked(grant->lease, NULL);
}

const Clpool__Lease *lease_acquire(void) {
  static problem logged;
  const settings *config = settings_get();
  if (!config->valid || config->brokers.count == 0) return NULL;
  broker_grant grant = {0};
  problem why;
  if (!obtain(config, &grant, &why)) {
    if (strcmp(why.text, logged.text) != 0) log_line(LOG_ERROR, "no devices: %s", why.text);
    logged = why;
    discard(&grant);
    return NULL;
  }
  held.lease = grant.lease;
  log_line(LOG_DEBUG, "job %s has %zu devices", held.lease->job, held.lease->n_devices);
  if (held.has_credential) hold_start(&held.credential, held.lease, grant.link);
  return held.lease;
}

const Clpool__Lease *lease_newest(void) { return held.newer ? held.newer : held.lease; }

const Clpool__LeasedDevice *lease_device(size_t index) {
  return share_find_slot(lease_newest(), held.lease->devices[index]->slot);
}

static void take_newer(broker_grant *grant) {
  clpool__lease__free_unpacked(held.newer, NULL);
  held.newer = grant->lease;
  grant->lease = NULL;
}

static broker_outcome find_devices(const Clpool__Lease *known, uint32_t *slot, broker_grant *grant,
                                   problem *why) {
  Clpool__FindDevices find = CLPOOL__FIND_DEVICES__INIT;
  find.claim = known->claim;
  find.n_unreachable = slot ? 1 : 0;
  find.unreachable = slot;
  Clpool__ToBroker request = TO_BROKER(FIND_DEVICES, find_devices, &find);
  problem_set(why, "this process has no token for the broker");
  broker_outcome outcome = ask(&request, grant, why);
  return outcome != BROKER_ANSWERED || share_check_lease(grant->lease, why) ? outcome
                                                                            : BROKER_REFUSED;
}

broker_outcome lease_renew(const uint32_t *unreachable, problem *why) {
  broker_grant grant = {0};
  uint32_t *slot = unreachable ? &held.lease->devices[*unreachable]->slot : NULL;
  broker_outcome outcome = find_devices(held.lease, slot, &grant, why);
  if (outcome == BROKER_ANSWERED) take_newer(&grant);
  discard(&grant);
  return outcome;
}

Clpool__Lease *lease_copy_rights(void) {
  Clpool__Lease rights = *lease_newest();
  rights.n_descriptions = 0;
  uint8_t *bytes = malloc(clpool__lease__get_packed_size(&rights) + 1);
  Clpool__Lease *copy =
      bytes ? clpool__lease__unpack(NULL, clpool__lease__pack(&rights, bytes), bytes) : NULL;
  free(bytes);
  return copy;
}

/* The program has handles of the old job's devices, so no others will do. */
static broker_outcome reopen_job(const settings *config, broker_grant *grant, problem *why) {
  const setting_value *values = config->all.values;
  Clpool__DeviceRequest devices = CLPOOL__DEVICE_REQUEST__INIT;
  devices.count = values[SETTING_DEVICES].number ? (uint32_t)held.lease->n_devices : 0;
  devices.exclusive = values[SETTING_EXCLUSIVE].number != 0;
  devices.wait_ms = (uint64_t)(values[SETTING_WAIT].number / NS_PER_MS);
  devices.ids = (char **)calloc(held.lease->n_devices + 1, sizeof(char *));
  while (devices.ids && devices.n_ids < held.lease->n_devices) {
    const Clpool__LeasedDevice *next = held.lease->devices[devices.n_ids];
    const char *node = held.lease->nodes[next->node]->name;
    if (asprintf(&devices.ids[devices.n_ids], "%s/%u", node, next->index) < 0) break;
    devices.n_ids++;
  }
  problem_out_of_memory(why);
  broker_outcome outcome = devices.n_ids == held.lease->n_devices
                               ? open_job(config, devices, grant, why)
                               : BROKER_REFUSED;
  while (devices.n_ids > 0) free(devices.ids[--devices.n_ids]);
  free((void *)devices.ids);
  return outcome;
}

bool lease_take_over(problem *why) {
  if (!hold_is_inherited()) return true;
  broker_grant grant;
  broker_outcome outcome = hold_reclaim(&held.credential, held.lease, &grant, why);
  bool is_new = outcome == BROKER_JOB_UNKNOWN;
  if (is_new) outcome = reopen_job(settings_get(), &grant, why);
  /* With no broker, the nodes still take the tickets that the parent got. */
  if (outcome == BROKER_UNAVAILABLE ||
      (outcome == BROKER_ANSWERED && share_check_lease(grant.lease, why) &&
       (!is_new || share_succeed(held.lease, grant.lease, why)))) {
    if (outcome == BROKER_ANSWERED) take_newer(&grant);
    hold_start(&held.credential, held.lease, grant.link);
    return true;
  }
  discard(&grant);
  return problem_set(why, "cannot use the devices that were listed before the fork: %s", why->text);
}

bool lease_has_lost(const Clpool__Lease *known, const char *node) {
  broker_grant grant = {0};
  problem why;
  broker_outcome outcome = find_devices(known, NULL, &grant, &why);
  const Clpool__LeasedNode *now = grant.lease ? share_find_node(grant.lease, node) : NULL;
  bool is_lost = outcome != BROKER_UNAVAILABLE && (!now || now->is_down);
  discard(&grant);
  return is_lost;
}
