#include "backend/remote/net/dial.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/remote/net/admission.h"
#include "backend/remote/net/connect.h"
#include "settings/settings.h"
#include "util/log.h"
#include "util/os.h"

static const int64_t CONNECT_NS = 3 * NS_PER_S;
/* A host that took the connection is there, and may only be busy. */
static const int64_t GREETING_NS = 10 * NS_PER_S;

typedef struct {
  const settings *settings;
  admission_request request;
  dialed *result;
  /* Of the last attempt that connected, else of the last. */
  dial_outcome outcome;
  problem why;
  bool connected_once;
} dialer;

static int64_t within(const dialer *self, int64_t duration_ns) {
  int64_t end_ns = os_now_ns() + duration_ns;
  return end_ns < self->request.deadline_ns ? end_ns : self->request.deadline_ns;
}

/* Anyone may listen at a path such as /tmp/clpool/agent.sock on a host other than the node's. */
static bool served_by_root_or_us(stream *link) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  return getsockopt(stream_fd(link), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == 0 || peer.uid == geteuid());
}

/* Loopback is the node's own only if it is the broker's too, where the token went in clear. */
static bool brokers_are_local(const address_list *brokers) {
  for (size_t i = 0; i < brokers->count; i++) {
    if (!address_is_local(&brokers->items[i])) return false;
  }
  return brokers->count > 0;
}

/* True if it settles the matter: the node itself has answered. */
static bool attempt(dialer *self, const address *target, bool trusted) {
  problem why;
  bool closed = false;
  bool identified = false;
  stream *link = connect_to(target, within(self, CONNECT_NS), &closed, &why);
  dial_outcome outcome = closed ? DIAL_CLOSED : DIAL_SILENT;
  if (link) {
    self->request.trusted = trusted || (target->is_unix && served_by_root_or_us(link));
    self->request.needs_tls = self->settings->tls_always && !target->is_unix;
    self->request.greeting_deadline_ns = within(self, GREETING_NS);
    outcome = admission_run(link, &self->request, self->result, &identified, &why);
  }
  const char *name = self->request.node->name;
  if (outcome == DIAL_CONNECTED) {
    log_line(LOG_DEBUG, "reached node %s at %s%s", name, target->text,
             self->result->secret_size ? " with TLS" : "");
    self->result->stream = link;
    self->outcome = outcome;
    return true;
  }
  log_line(LOG_DEBUG, "node %s at %s: %s", name, target->text, why.text);
  if (link || !self->connected_once || !target->is_unix) {
    const char *advice = "; check that its agent runs, and that its --advertise is reachable here";
    self->outcome = outcome;
    problem_set(&self->why, "%s: %s%s", target->text, why.text,
                link || target->is_unix ? "" : advice);
  }
  self->connected_once = self->connected_once || link;
  stream_close(link);
  return identified;
}

static bool attempt_sockets(dialer *self) {
  const char *path = self->request.node->socket_path;
  if (!*path) return problem_set(&self->why, "its agent serves no Unix socket");
  const char *slash = strrchr(path, '/');
  const char *file_name = slash ? slash + 1 : path;
  bool tried_own_path = false;
  address target;
  for (size_t i = 0; i < self->settings->brokers.count; i++) {
    const address *broker = &self->settings->brokers.items[i];
    if (!broker->is_unix) continue;
    slash = strrchr(broker->name, '/');
    char beside[2 * MAX_HOST];
    (void)snprintf(beside, sizeof beside, "%.*s%s", slash ? (int)(slash + 1 - broker->name) : 0,
                   broker->name, file_name);
    tried_own_path = tried_own_path || strcmp(beside, path) == 0;
    /* Whoever can listen in the broker's directory could have had the token too. */
    if (address_of_socket(beside, &target, &self->why) && attempt(self, &target, true)) return true;
  }
  return !tried_own_path && address_of_socket(path, &target, &self->why) &&
         attempt(self, &target, false);
}

static void attempt_tcp(dialer *self) {
  const address_list *brokers = &self->settings->brokers;
  address target;
  if (!address_parse(self->request.node->address, AGENT_PORT, &target, &self->why)) {
    self->outcome = DIAL_REFUSED;
    return;
  }
  bool settled = attempt(self, &target, !target.is_unix && brokers_are_local(brokers));
  if (target.is_unix || !address_is_local(&target)) return;
  /* An agent that the broker knows by loopback is on the broker's host, which may not be ours. */
  for (size_t i = 0; !settled && i < brokers->count; i++) {
    if (address_is_local(&brokers->items[i])) continue;
    address beside = address_with_port(&brokers->items[i], target.port);
    settled = attempt(self, &beside, false);
  }
}

dial_outcome dial_node(const Clpool__LeasedNode *node, const uint8_t *resume_session_id,
                       int64_t deadline_ns, dialed *result) {
  *result = (dialed){0};
  dialer self = {
      .settings = settings_get(),
      .request = {.node = node, .resume_session_id = resume_session_id, .deadline_ns = deadline_ns},
      .result = result,
      .outcome = DIAL_REFUSED};
  transport_choice transport = self.settings->transport;
  /* Only a session that began on TCP outlives its connection, and it stays on TCP. */
  if (resume_session_id && transport == TRANSPORT_AUTO) transport = TRANSPORT_TCP;

  bool settled = transport != TRANSPORT_TCP && attempt_sockets(&self);
  if (!settled && transport == TRANSPORT_SHM) {
    self.outcome = DIAL_REFUSED;
    problem_set(&self.why,
                "CLPOOL_TRANSPORT=shm needs its Unix socket (%s); share the agent's --socket-dir "
                "with this guest, or set CLPOOL_TRANSPORT=auto",
                self.why.text);
  } else if (!settled) {
    attempt_tcp(&self);
  }
  if (self.outcome != DIAL_CONNECTED) {
    memcpy(result->problem, self.why.text, strnlen(self.why.text, sizeof result->problem - 1));
  }
  return self.outcome;
}
