/* Opening and resuming; pump.c moves the bytes. */
#include "backend/remote/connection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/remote/await.h"
#include "backend/remote/deliver.h"
#include "backend/remote/net/lease.h"
#include "backend/remote/poller.h"
#include "util/lock.h"
#include "util/log.h"
#include "util/os.h"
#include "util/sizes.h"

/* A node with no spare worker may have to start several at once. */
#define OPEN_TIMEOUT_NS (120 * NS_PER_S)
#define RESUME_TRY_NS (5 * NS_PER_S)
#define RESUME_PAUSE_NS (100 * NS_PER_MS)
/* A port that stays closed this long has lost its agent, or a proxy. The broker knows which. */
#define CLOSED_PORT_PATIENCE_NS (5 * NS_PER_S)
#define PING_AFTER_NS (1 * NS_PER_S)
#define SILENT_AFTER_NS (6 * NS_PER_S)
#define LONGEST_GRACE_MS (UINT64_C(7) * 24 * 3600 * 1000)

enum { WORKER_TRIES = 3 };

typedef struct {
  dialed dialed;
  Clpool__ToShim *welcome;
  uint64_t acknowledgement;
} greeted;

/* The Welcome of a new session that is expected comes later, among the other frames. */
static dial_outcome say_hello(greeted *result, const session *resumed, int64_t deadline_ns) {
  uint64_t received_sequence = resumed ? resumed->received_sequence : 0;
  result->welcome = NULL;
  stream *link = result->dialed.stream;
  Clpool__Hello hello = CLPOOL__HELLO__INIT;
  hello.version = PROTOCOL_VERSION;
  hello.capabilities = stream_is_unix(link) ? CLPOOL__CAPABILITY__CAPABILITY_SHARED_MEMORY : 0;
  hello.spin_ns = (uint64_t)await_spin_ns();
  if (stream_is_unix(link) && hello.spin_ns > 0) {
    hello.capabilities |= CLPOOL__CAPABILITY__CAPABILITY_MAILBOX;
  }
  hello.secret = (ProtobufCBinaryData){result->dialed.secret_size, result->dialed.secret};
  frame_header header;
  Clpool__ToShim *answer = NULL;
  if (stream_send_message(link, &TO_WORKER(HELLO, hello, &hello)->base, received_sequence,
                          deadline_ns)) {
    if (!resumed && result->dialed.is_expected) return DIAL_CONNECTED;
    stream_count_from_here(link);
    answer = (Clpool__ToShim *)stream_receive_message(link, &clpool__to_shim__descriptor, &header,
                                                      deadline_ns);
  }
  if (answer && answer->kind_case == CLPOOL__TO_SHIM__KIND_WELCOME) {
    if (hello.capabilities & answer->welcome->capabilities &
        CLPOOL__CAPABILITY__CAPABILITY_MAILBOX) {
      stream_attach_mailbox(link);
    }
    result->welcome = answer;
    result->acknowledgement = header.acknowledgement;
    return DIAL_CONNECTED;
  }
  bool refused = answer && answer->kind_case == CLPOOL__TO_SHIM__KIND_FATAL;
  (void)snprintf(
      result->dialed.problem, sizeof result->dialed.problem, "%s",
      refused ? answer->fatal->message : "its worker did not answer; see the agent's log");
  if (answer) clpool__to_shim__free_unpacked(answer, NULL);
  stream_close(link);
  return refused ? DIAL_REFUSED : DIAL_SILENT;
}

/* Without the lock. */
static dial_outcome greet(const Clpool__LeasedNode *node, const session *resumed,
                          int64_t deadline_ns, greeted *result) {
  dial_outcome outcome =
      dial_node(node, resumed ? resumed->id : NULL, deadline_ns, &result->dialed);
  if (outcome != DIAL_CONNECTED) return outcome;
  return say_hello(result, resumed, deadline_ns);
}

/* Without the lock. An agent may give out a spare that is dying, or one that dies as it starts. It
 * had nothing of ours yet, so another serves as well. */
static dial_outcome greet_new(const Clpool__LeasedNode *node, greeted *result) {
  int64_t deadline_ns = os_now_ns() + OPEN_TIMEOUT_NS;
  for (int tries = 1;; tries++) {
    dial_outcome outcome = greet(node, NULL, deadline_ns, result);
    bool lost_worker = outcome == DIAL_SILENT && result->dialed.was_admitted;
    if (!lost_worker || tries == WORKER_TRIES || os_now_ns() >= deadline_ns) return outcome;
    log_line(LOG_INFO, "node %s: %s; asking for another worker", node->name,
             result->dialed.problem);
  }
}

/* Loses the session if it fails. */
static bool adopt(session *self, stream *link) {
  self->stream = link;
  self->heard = true;
  self->watched_for_room = false;
  if (poller_watch(EPOLL_CTL_ADD, stream_socket(link), EPOLLIN, self)) return true;
  deliver_loss(self, "this process is out of descriptors");
  return false;
}

dial_outcome connection_open(Clpool__Lease *lease, const Clpool__LeasedNode *node, problem *why) {
  session *self = session_new(node->name);
  greeted result = {.dialed.problem = "this process is out of memory"};
  call *current = lock_release();
  dial_outcome outcome = self ? greet_new(node, &result) : DIAL_REFUSED;
  lock_acquire(current);
  if (outcome != DIAL_CONNECTED) {
    problem_set(why, "cannot use node %s: %s", node->name, result.dialed.problem);
    clpool__lease__free_unpacked(lease, NULL);
    free(self);
    return outcome;
  }
  self->lease = lease;
  self->node = node;
  self->base.shares_memory = stream_is_unix(result.dialed.stream);
  self->has_tls = result.dialed.secret_size > 0;
  self->grace_ms = result.dialed.grace_ms;
  if (result.welcome) session_take_welcome(self, result.welcome);
  memcpy(self->id, result.dialed.session_id, sizeof self->id);
  memcpy(self->worker_fingerprint, result.dialed.worker_fingerprint, DIGEST_SIZE);
  list_append(&live_sessions, &self->in_all);
  log_line(LOG_INFO, "session on node %s over %s", node->name,
           self->base.shares_memory    ? "shared memory"
           : result.dialed.secret_size ? "TLS"
                                       : "TCP");
  /* Under TLS, frames that came with the Welcome would never make the socket readable. */
  if (adopt(self, result.dialed.stream) && stream_has_buffered(self->stream)) {
    connection_serve(self, true);
  }
  return DIAL_CONNECTED;
}

/* Without the lock: nothing that it reads of a resuming session changes. */
static dial_outcome keep_dialing(const session *self, int64_t broken_since_ns, greeted *result) {
  int64_t grace_ns = (int64_t)size_min(self->grace_ms, LONGEST_GRACE_MS) * NS_PER_MS;
  int64_t give_up_ns = broken_since_ns + grace_ns;
  int64_t last_open_ns = os_now_ns();
  for (;;) {
    int64_t now_ns = os_now_ns();
    /* A process that was stopped for long still gets one real try. */
    int64_t deadline_ns = int_max(int_min(give_up_ns, now_ns + RESUME_TRY_NS), now_ns + NS_PER_S);
    dial_outcome outcome = greet(self->node, self, deadline_ns, result);
    now_ns = os_now_ns();
    if (outcome != DIAL_CLOSED) last_open_ns = now_ns;
    if (outcome == DIAL_CONNECTED || outcome == DIAL_REFUSED || now_ns >= give_up_ns)
      return outcome;
    if (now_ns - last_open_ns >= CLOSED_PORT_PATIENCE_NS) {
      if (lease_has_lost(self->lease, self->base.node)) return outcome;
      last_open_ns = os_now_ns();
    }
    os_sleep_ns(RESUME_PAUSE_NS);
  }
}

static void *resume(void *argument) {
  session *self = argument;
  greeted result;
  dial_outcome outcome = keep_dialing(self, self->quiet_since_ns, &result);
  lock_acquire(NULL);
  if (outcome != DIAL_CONNECTED) {
    deliver_loss(self, result.dialed.problem);
  } else {
    session_take_welcome(self, result.welcome);
    outbox_rewind(&self->outbox, result.acknowledgement, self->received_sequence);
    if (adopt(self, result.dialed.stream)) {
      log_line(LOG_INFO, "resumed the session on node %s", self->base.node);
      deliver_state(self, WORKER_CONNECTED);
      connection_serve(self, true);
    }
  }
  backend_flush();
  lock_release();
  return NULL;
}

void connection_replace(session *self, int64_t broken_since_ns) {
  if (stream_is_unix(self->stream)) {
    /* Nothing lies between the two ends that could break. */
    deliver_loss(self,
                 "its worker ended, as it does when a kernel crashes or memory runs out; see the "
                 "agent's log");
    return;
  }
  log_line(LOG_INFO, "the connection to node %s broke; resuming", self->base.node);
  session_close_stream(self);
  deliver_state(self, WORKER_RESUMING);
  self->quiet_since_ns = broken_since_ns;
  if (!os_start_thread("clpool-resume", resume, self)) {
    deliver_loss(self, "the connection broke, and this process is out of threads");
  }
}

void connection_check_health(session *self, int64_t now_ns) {
  if (self->base.state != WORKER_CONNECTED) return;
  if (self->heard || self->awaited == 0 || self->busy) {
    self->heard = self->pinged = false;
    self->quiet_since_ns = now_ns;
  } else if (!self->pinged && now_ns - self->quiet_since_ns >= PING_AFTER_NS) {
    /* Counting from the Ping keeps a process that was itself stopped from blaming the node. */
    self->pinged = true;
    self->quiet_since_ns = now_ns - PING_AFTER_NS;
    Clpool__Ping ping = CLPOOL__PING__INIT;
    session_post_unsequenced(self, TO_WORKER(PING, ping, &ping));
  } else if (!stream_is_unix(self->stream)) {
    if (now_ns - self->quiet_since_ns >= SILENT_AFTER_NS) {
      connection_replace(self, self->quiet_since_ns);
    }
  } else if ((uint64_t)((now_ns - self->quiet_since_ns) / NS_PER_MS) >=
             self->grace_ms + SILENT_AFTER_NS / NS_PER_MS) {
    deliver_loss(self, "its worker stopped answering");
  }
}
