#include "invitation.h"

#include <stdlib.h>

#include "backend/remote/net/broker.h"
#include "backend/remote/net/connect.h"
#include "clpool/control.pb-c.h"
#include "util/os.h"

static const int64_t SILENCE_NS = 3 * NS_PER_S;
static const int64_t ANSWER_NS = 30 * NS_PER_S;

/* How far a try got. The furthest says most about what is wrong. */
typedef enum { UNREACHED, UNTRUSTED, REFUSED, ADMITTED } progress;

static void *exchange(stream *link, const ProtobufCMessage *request,
                      const ProtobufCMessageDescriptor *reply, problem *why) {
  int64_t deadline_ns = os_now_ns() + ANSWER_NS;
  void *answer = stream_send_message(link, request, 0, deadline_ns)
                     ? stream_receive_message(link, reply, NULL, deadline_ns)
                     : NULL;
  if (!answer) problem_set(why, "the broker did not answer (%s); try again", stream_problem(link));
  return answer;
}

static progress refused(const Clpool__Refusal *refusal, problem *why) {
  problem_set(why, "%s", refusal->message);
  if (refusal->reason == CLPOOL__REFUSAL__REASON__REASON_UNAVAILABLE) return UNREACHED;
  return refusal->reason == CLPOOL__REFUSAL__REASON__REASON_UNAUTHENTICATED ? UNTRUSTED : REFUSED;
}

/* No secret crosses a network before the broker has shown that it is of the invitation's pool. */
static progress secure(stream *link, const token *invitation, problem *why) {
  Clpool__Greeting greeting = CLPOOL__GREETING__INIT;
  greeting.version = PROTOCOL_VERSION;
  greeting.service = CLPOOL__SERVICE__SERVICE_BROKER;
  greeting.wants_tls = !stream_is_local(link);
  Clpool__GreetingReply *reply = connect_greet(link, &greeting, os_now_ns() + SILENCE_NS, why);
  if (!reply) return UNREACHED;
  progress reached = reply->refusal ? refused(reply->refusal, why) : ADMITTED;
  bool needs_tls = reply->tls || greeting.wants_tls;
  clpool__greeting_reply__free_unpacked(reply, NULL);
  if (reached != ADMITTED || !needs_tls) return reached;

  if (!openssl_enter(why)) return REFUSED;
  openssl_leave();
  tls_outcome secured =
      stream_start_tls(link, TLS_PIN_AUTHORITY, invitation->fingerprint, os_now_ns() + ANSWER_NS);
  if (secured == TLS_ESTABLISHED) return ADMITTED;
  if (secured == TLS_INTERRUPTED) {
    problem_set(why, "%s", stream_problem(link));
    return UNREACHED;
  }
  problem_set(why,
              "it did not prove that it is of the pool that made the invitation, which was not "
              "sent. Copy the whole line again");
  return UNTRUSTED;
}

static progress log_in(stream *link, const token *invitation, problem *why) {
  progress reached = secure(link, invitation, why);
  if (reached != ADMITTED) return reached;
  Clpool__Login login = CLPOOL__LOGIN__INIT;
  login.token = (char *)invitation->text;
  login.purpose = CLPOOL__LOGIN__PURPOSE__PURPOSE_JOIN;
  Clpool__ToBroker request = TO_BROKER(LOGIN, login, &login);
  Clpool__FromBroker *answer = exchange(link, &request.base, &clpool__from_broker__descriptor, why);
  if (!answer) return UNREACHED;
  if (answer->kind_case == CLPOOL__FROM_BROKER__KIND_REFUSAL) {
    reached = refused(answer->refusal, why);
  }
  clpool__from_broker__free_unpacked(answer, NULL);
  return reached;
}

typedef struct {
  progress furthest;
  /* Why the furthest try failed, or else why each did. */
  problem report;
} search;

static stream *try_broker(search *self, const address *broker, const token *invitation) {
  problem why;
  bool closed = false;
  stream *link = connect_to(broker, os_now_ns() + SILENCE_NS, &closed, &why);
  progress reached = link ? log_in(link, invitation, &why) : UNREACHED;
  if (reached == ADMITTED) return link;
  stream_close(link);
  if (reached > self->furthest) {
    self->furthest = reached;
    problem_set(&self->report, "broker %s: %s", broker->text, why.text);
  } else if (self->furthest == UNREACHED) {
    const char *before = self->report.text;
    problem_set(&self->report, "%s%s%s (%s)", before, *before ? ", " : "", broker->text, why.text);
  }
  return NULL;
}

stream *invitation_present(const token *invitation, char *const *ways, const char **chosen,
                           problem *why) {
  search tries = {.furthest = UNREACHED};
  for (; *ways && tries.furthest != REFUSED; ways++) {
    address_list brokers = {0};
    if (!address_parse_list(*ways, BROKER_PORT, &brokers, why)) return NULL;
    stream *link = NULL;
    for (size_t i = 0; i < brokers.count && !link; i++) {
      link = try_broker(&tries, &brokers.items[i], invitation);
    }
    free(brokers.items);
    *chosen = *ways;
    if (link) return link;
  }
  *why = tries.report;
  if (tries.furthest == UNREACHED) {
    problem_set(why,
                "no broker serves at %s. Check that it runs and that no firewall is in the way, or "
                "put an address of the broker that this guest can reach at the end of the line",
                why->text);
  }
  return NULL;
}

static Clpool__JoinReply *ask(stream *link, const Clpool__JoinRequest *request,
                              Clpool__JoinReply__KindCase wanted, problem *why) {
  Clpool__JoinReply *reply = exchange(link, &request->base, &clpool__join_reply__descriptor, why);
  if (!reply || reply->kind_case == wanted) return reply;
  problem_set(why, "%s",
              reply->kind_case == CLPOOL__JOIN_REPLY__KIND_REFUSAL
                  ? reply->refusal->message
                  : "the broker's answer does not fit the request");
  clpool__join_reply__free_unpacked(reply, NULL);
  return NULL;
}

Clpool__JoinReply *invitation_accept(stream *link, problem *why) {
  Clpool__JoinRequest__Accept accept = CLPOOL__JOIN_REQUEST__ACCEPT__INIT;
  Clpool__JoinRequest request = CLPOOL__JOIN_REQUEST__INIT;
  request.kind_case = CLPOOL__JOIN_REQUEST__KIND_ACCEPT;
  request.accept = &accept;
  return ask(link, &request, CLPOOL__JOIN_REPLY__KIND_ACCEPTED, why);
}

bool invitation_finish(stream *link, problem *why) {
  Clpool__JoinRequest__Finish finish = CLPOOL__JOIN_REQUEST__FINISH__INIT;
  Clpool__JoinRequest request = CLPOOL__JOIN_REQUEST__INIT;
  request.kind_case = CLPOOL__JOIN_REQUEST__KIND_FINISH;
  request.finish = &finish;
  Clpool__JoinReply *reply = ask(link, &request, CLPOOL__JOIN_REPLY__KIND_FINISHED, why);
  if (!reply) return false;
  clpool__join_reply__free_unpacked(reply, NULL);
  return true;
}
