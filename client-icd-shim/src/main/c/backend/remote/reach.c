/* The job as a whole: its lease, which session serves a device, and forks and exits. */
#include <stdlib.h>

#include "backend/remote/connection.h"
#include "backend/remote/decode.h"
#include "backend/remote/net/hold.h"
#include "backend/remote/net/lease.h"
#include "backend/remote/net/openssl.h"
#include "backend/remote/poller.h"
#include "backend/remote/progress.h"
#include "settings/settings.h"
#include "util/lock.h"
#include "util/log.h"
#include "util/os.h"
#include "util/sizes.h"

#define LONGEST_LOAD_PAUSE_NS (2 * NS_PER_S)
#define RETRY_NS (200 * NS_PER_MS)
/* For so long, a broker may not yet know that a node's port has closed, or has opened again. */
#define NEWS_NS (1 * NS_PER_S)
enum { REDIAL_PAUSE_FACTOR = 5 };

/* Held while a broker is asked or the lease is read, and taken before the lock. */
static pthread_mutex_t leasing = PTHREAD_MUTEX_INITIALIZER;

/* ---- The process */

/* The child of a process that has only listed devices is an heir: it can open its own sessions. */
static void before_fork(void) {
  lock_acquire(NULL);
  hold_before_fork(!poller.started);
  descriptor_before_fork();
}

static void after_fork_in_parent(void) {
  descriptor_after_fork_in_parent();
  hold_after_fork_in_parent();
  lock_release();
}

static void after_fork_in_child(void) {
  pthread_mutex_init(&leasing, NULL);
  descriptor_after_fork_in_child(hold_after_fork_in_child(!poller.started));
  if (poller.started) {
    progress_forget_after_fork();
    session_listener->forked();
  }
  lock_release();
}

/* Nothing is torn down: other libraries' destructors may still make calls. */
__attribute__((destructor)) static void at_exit(void) {
  static bool is_announced;
  /* A signal handler may have called exit in the middle of one of our calls. */
  if (!lock_acquire_soon()) return;
  if (!is_announced) {
    is_announced = true;
    if (poller.started) progress_announce_exit();
    hold_announce_exit();
  }
  lock_release();
}

static void watch_process(void) {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  /* A program that uses OpenSSL itself, as Python does, shuts it down before destructors run. */
  openssl_before_shutdown(at_exit);
}

/* What this process knows of one of its devices. */
typedef struct {
  /* Where the newest lease has it. The name is NULL if nowhere. */
  char *node;
  uint32_t index;
  /* The session that it was last given. */
  const session *last;
  /* A thread is dialling its node. And after a failed try, so that each device of the node does not
   * wait for it in turn: until when none may. */
  bool is_dialing;
  int64_t undialed_until_ns;
  problem last_failure;
} whereabouts;

static whereabouts *devices;
static size_t device_count;
/* Of the lease that those places are from. */
static uint64_t known_edition;

/* With both locks. */
static void learn_places(void) {
  known_edition = lease_newest()->edition;
  for (size_t i = 0; i < device_count; i++) {
    const Clpool__LeasedDevice *leased = lease_device(i);
    const char *node = leased ? lease_newest()->nodes[leased->node]->name : NULL;
    if (!node || !devices[i].node || strcmp(node, devices[i].node) != 0) {
      free(devices[i].node);
      devices[i].node = node ? strdup(node) : NULL;
      devices[i].undialed_until_ns = 0;
    }
    devices[i].index = leased ? leased->index : 0;
  }
}

bool backend_start(const backend_listener *listener, const device_facts **facts, size_t *count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static const device_facts *decoded;
  static bool has_lease;
  static int64_t paused_until_ns;
  pthread_once(&once, watch_process);
  pthread_mutex_lock(&leasing);
  int64_t start_ns = os_now_ns();
  if (!has_lease && start_ns >= paused_until_ns) {
    const Clpool__Lease *lease = lease_acquire();
    has_lease = lease;
    /* Loaders and programs ask several times in a row, and should wait for a slow failure once. */
    int64_t took_ns = os_now_ns() - start_ns;
    paused_until_ns = os_now_ns() + int_min(took_ns, LONGEST_LOAD_PAUSE_NS);
    if (lease && (devices = calloc(lease->n_devices + 1, sizeof *devices))) {
      session_listener = listener;
      device_count = lease->n_devices;
      decoded = decode_devices(lease);
      learn_places();
    }
    if (lease && !decoded) log_line(LOG_ERROR, "no devices: this process is out of memory");
  }
  *facts = decoded;
  *count = device_count;
  pthread_mutex_unlock(&leasing);
  return *facts;
}

typedef struct {
  void (*run)(void *);
  void *argument;
} errand;

static void *run_errand(void *given) {
  errand self = *(errand *)given;
  free(given);
  call own = {.name = "background"};
  lock_acquire(&own);
  self.run(self.argument);
  lock_release();
  return NULL;
}

bool backend_spawn(void (*run)(void *), void *argument) {
  errand *given = malloc(sizeof *given);
  if (given) *given = (errand){run, argument};
  if (given && os_start_thread("clpool-move", run_errand, given)) return true;
  free(given);
  return false;
}

/* ---- The lease */

/* What the newest lease says of a device's node. */
typedef struct {
  broker_outcome outcome;
  bool is_down;
  bool is_returning;
} news;

/* `slot` is the device that cannot be reached, or NULL. Lets go of the lock. */
static news renew(const uint32_t *slot, problem *why) {
  call *current = lock_release();
  pthread_mutex_lock(&leasing);
  news heard = {.outcome = lease_renew(slot, why)};
  const Clpool__LeasedDevice *leased = slot ? lease_device(*slot) : NULL;
  heard.is_down = !leased || lease_newest()->nodes[leased->node]->is_down;
  heard.is_returning = leased && lease_newest()->nodes[leased->node]->is_returning;
  lock_acquire(current);
  learn_places();
  pthread_mutex_unlock(&leasing);
  return heard;
}

bool backend_renew_lease(problem *why) {
  return renew(NULL, why).outcome == BROKER_ANSWERED ||
         problem_set(why, "it cannot ask where to go: %s", why->text);
}

static bool is_on(const whereabouts *device, const char *node) {
  return device->node && strcmp(device->node, node) == 0;
}

bool backend_lease_says(uint32_t slot, spot where) {
  return is_on(&devices[slot], where.worker->node) && devices[slot].index == where.index;
}

/* ---- Sessions */

static session *find_session(const whereabouts *device) {
  LIST_EACH(node, &live_sessions) {
    session *each = LIST_ITEM(node, session, in_all);
    if (each->is_dismissed || each->is_going_away || !is_on(device, each->base.node)) continue;
    for (size_t i = 0; i < each->lease->n_devices; i++) {
      const Clpool__LeasedDevice *right = each->lease->devices[i];
      if (each->lease->nodes[right->node] == each->node && right->index == device->index)
        return each;
    }
  }
  return NULL;
}

static bool nobody_dials(void *wanted) {
  for (size_t i = 0; i < device_count; i++) {
    if (devices[i].is_dialing && is_on(wanted, devices[i].node ? devices[i].node : ""))
      return false;
  }
  return true;
}

/* A copy of the newest lease, and the device's node in it. Lets go of the lock. */
static Clpool__Lease *take_ticket(uint32_t slot, const Clpool__LeasedNode **node, problem *why) {
  call *current = lock_release();
  pthread_mutex_lock(&leasing);
  Clpool__Lease *copy = NULL;
  if (lease_take_over(why)) {
    const Clpool__LeasedDevice *leased = lease_device(slot);
    copy = leased ? lease_copy_rights() : NULL;
    if (copy) *node = copy->nodes[leased->node];
    if (!leased) {
      problem_set(why,
                  "the job no longer has this device: it has left the pool, or an exclusive job "
                  "took it while this one was idle, which CLPOOL_DEVICES prevents");
    }
    if (leased && !copy) problem_out_of_memory(why);
  }
  lock_acquire(current);
  learn_places();
  pthread_mutex_unlock(&leasing);
  return copy;
}

/* Lets go of the lock. */
static dial_outcome dial(uint32_t slot, problem *why) {
  whereabouts *device = &devices[slot];
  if (os_now_ns() < device->undialed_until_ns) {
    *why = device->last_failure;
    return DIAL_SILENT;
  }
  device->is_dialing = true;
  lock_call()->round_trips++;
  int64_t start_ns = os_now_ns();
  const Clpool__LeasedNode *node = NULL;
  Clpool__Lease *lease = take_ticket(slot, &node, why);
  dial_outcome outcome = DIAL_REFUSED;
  if (lease && !progress_start()) {
    problem_set(why, "this process is out of threads or descriptors");
    clpool__lease__free_unpacked(lease, NULL);
  } else if (lease) {
    outcome = connection_open(lease, node, why);
  }
  /* A quick refusal may as well be asked for again. */
  for (size_t i = 0; outcome == DIAL_SILENT && device->node && i < device_count; i++) {
    if (!is_on(&devices[i], device->node)) continue;
    devices[i].undialed_until_ns = os_now_ns() + REDIAL_PAUSE_FACTOR * (os_now_ns() - start_ns);
    devices[i].last_failure = *why;
  }
  device->is_dialing = false;
  backend_notify();
  return outcome;
}

static dial_outcome try_to_reach(uint32_t slot, spot *found, problem *why) {
  whereabouts *device = &devices[slot];
  backend_wait(nobody_dials, device);
  dial_outcome outcome = find_session(device) ? DIAL_CONNECTED : dial(slot, why);
  if (outcome != DIAL_CONNECTED) return outcome;
  session *serving = find_session(device);
  if (!serving) {
    problem_set(why, "the device was moved, or its worker ended, as it was reached");
    return DIAL_CLOSED;
  }
  const Clpool__Welcome *welcome = serving->welcome ? serving->welcome->welcome : NULL;
  for (size_t i = 0; welcome && i < welcome->n_missing; i++) {
    if (welcome->missing[i]->device != device->index) continue;
    problem_set(why, "node %s: %s", device->node, welcome->missing[i]->reason);
    return DIAL_REFUSED;
  }
  device->last = serving;
  *found = (spot){&serving->base, device->index};
  return DIAL_CONNECTED;
}

bool backend_reach(uint32_t slot, bool is_patient, spot *found, problem *why) {
  int64_t start_ns = os_now_ns();
  int64_t patience_ns = is_patient ? settings_get()->park_timeout_ns : 0;
  bool is_awaited = devices[slot].last && devices[slot].last->is_going_away;
  for (;;) {
    uint64_t tried_edition = known_edition;
    dial_outcome outcome = try_to_reach(slot, found, why);
    if (outcome == DIAL_CONNECTED) return true;
    problem unasked;
    news heard = renew(&slot, &unasked);
    bool has_broker = heard.outcome == BROKER_ANSWERED;
    if (!has_broker && heard.outcome != BROKER_UNAVAILABLE) return false;
    /* Another thread may have been first to hear of the change. */
    if (known_edition != tried_edition) continue;
    is_awaited |= outcome == DIAL_LEAVING || (has_broker && heard.is_returning);
    int64_t waited_ns = os_now_ns() - start_ns;
    bool news_is_due =
        has_broker && outcome == DIAL_CLOSED && !heard.is_down && waited_ns < NEWS_NS;
    if (!news_is_due && !(is_awaited && waited_ns < patience_ns)) {
      if (!is_awaited || !is_patient) return false;
      return problem_set(why, "%s; it did not come back within CLPOOL_PARK_TIMEOUT", why->text);
    }
    devices[slot].undialed_until_ns = 0;
    call *current = lock_release();
    os_sleep_ns(RETRY_NS);
    lock_acquire(current);
  }
}
