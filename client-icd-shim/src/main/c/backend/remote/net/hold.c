#include "backend/remote/net/hold.h"

#include <poll.h>
#include <sys/mman.h>

#include "util/log.h"
#include "util/os.h"

static const int64_t FIRST_RETRY_NS = 100 * NS_PER_MS;
static const int64_t LAST_RETRY_NS = 2 * NS_PER_S;
/* A poll goes on with whatever file the program puts at the socket's number. */
static const int64_t LONGEST_POLL_NS = 5 * NS_PER_S;

static struct {
  /* Guards the link and its use. It is never held while waiting. */
  pthread_mutex_t mutex;
  stream *link;
  bool has_told_of_fork;
  /* A mapping of an inherited TCP socket, which keeps it open if a daemon closes all its files. */
  void *anchor;
  atomic_bool is_inherited;
  /* These change only while there is no keeper thread. */
  bool is_heir;
  const token *credential;
  const Clpool__Lease *lease;
} held = {.mutex = PTHREAD_MUTEX_INITIALIZER, .anchor = MAP_FAILED};

static void replace_link(stream *link) {
  pthread_mutex_lock(&held.mutex);
  stream_close(held.link);
  if (held.anchor != MAP_FAILED) munmap(held.anchor, 1);
  held.anchor = MAP_FAILED;
  held.link = link;
  held.has_told_of_fork = false;
  held.is_inherited = false;
  pthread_mutex_unlock(&held.mutex);
}

broker_outcome hold_reclaim(const token *credential, const Clpool__Lease *lease,
                            broker_grant *grant, problem *why) {
  Clpool__ReclaimJob job = CLPOOL__RECLAIM_JOB__INIT;
  job.claim = lease->claim;
  job.by_heir = held.is_heir;
  Clpool__ToBroker request = TO_BROKER(RECLAIM_JOB, reclaim_job, &job);
  return broker_ask(settings_get(), credential, &request, 0, grant, why);
}

/* With nothing left unread, the process's death ends the link in order, and not with a reset. */
static void await_end_of_link(void) {
  char ignored[256];
  const struct iovec part = {ignored, sizeof ignored};
  for (ssize_t got = 0; got >= 0;) {
    pthread_mutex_lock(&held.mutex);
    got = stream_receive(held.link, &part, 1);
    pthread_mutex_unlock(&held.mutex);
    if (got == 0) os_wait_for(stream_fd(held.link), POLLIN, os_now_ns() + LONGEST_POLL_NS);
  }
  log_line(LOG_INFO, "lost the broker (%s); the job goes on", stream_problem(held.link));
  replace_link(NULL);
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
    broker_outcome outcome = hold_reclaim(held.credential, held.lease, &grant, &why);
    if (outcome == BROKER_ANSWERED) {
      clpool__lease__free_unpacked(grant.lease, NULL);
      replace_link(grant.link);
      log_line(LOG_INFO, "a broker holds job %s again", held.lease->job);
    } else if (outcome != BROKER_UNAVAILABLE) {
      log_line(LOG_INFO, "job %s is no longer held: %s", held.lease->job, why.text);
      return NULL;
    }
  }
}

void hold_start(const token *credential, const Clpool__Lease *lease, stream *link) {
  held.credential = credential;
  held.lease = lease;
  replace_link(link);
  if (!os_start_thread("clpool-lease", keep_job, NULL)) {
    log_line(LOG_INFO, "cannot start a thread, so a restarted broker will not hear of this job");
  }
}

void hold_announce_departure(stream *link) {
  Clpool__Departing departing = CLPOOL__DEPARTING__INIT;
  Clpool__ToBroker message = TO_BROKER(DEPARTING, departing, &departing);
  stream_send_message(link, &message.base, 0, 0);
}

void hold_announce_exit(void) {
  if (pthread_mutex_trylock(&held.mutex) != 0) return;
  if (held.link && !held.is_inherited) hold_announce_departure(held.link);
  pthread_mutex_unlock(&held.mutex);
}

void hold_before_fork(bool child_is_heir) {
  pthread_mutex_lock(&held.mutex);
  /* Asking for the number brings the socket back, if the program has closed it. */
  if (!child_is_heir || !held.link || held.is_inherited || stream_fd(held.link) < 0 ||
      held.has_told_of_fork) {
    return;
  }
  Clpool__Forked forked = CLPOOL__FORKED__INIT;
  Clpool__ToBroker message = TO_BROKER(FORKED, forked, &forked);
  held.has_told_of_fork = stream_send_message(held.link, &message.base, 0, 0);
}

void hold_after_fork_in_parent(void) { pthread_mutex_unlock(&held.mutex); }

const descriptor *hold_after_fork_in_child(bool is_heir) {
  descriptor *kept = is_heir && held.link ? stream_socket(held.link) : NULL;
  if (kept && !held.is_inherited) {
    held.anchor = mmap(NULL, 1, PROT_READ, MAP_SHARED, kept->number, 0);
  }
  held.is_heir = held.lease != NULL;
  held.is_inherited = held.is_heir;
  pthread_mutex_unlock(&held.mutex);
  return kept;
}

bool hold_is_inherited(void) { return held.is_inherited; }
