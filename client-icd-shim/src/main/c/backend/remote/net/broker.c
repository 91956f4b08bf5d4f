#include "backend/remote/net/broker.h"

#include <stdlib.h>

#include "backend/remote/net/connect.h"
#include "util/os.h"

/* Some loaders ask every platform for devices as they start, so this delays unrelated programs. */
static const int64_t SILENCE_NS = 1800 * NS_PER_MS;
/* A broker that has greeted us is alive, and on a loaded host may take seconds over a step. */
static const int64_t BUSY_NS = 10 * NS_PER_S;

typedef struct login_race login_race;

/* One broker's login. Its thread owns it until the link is secure or has failed, which is
 * `finished`, and the asking thread after that. */
typedef struct {
  login_race *race;
  address broker;
  bool finished;
  bool taken;
  broker_outcome outcome;
  stream *link;
  problem why;
} login;

/* Shared with threads that may outlast the asking one. The last to let go frees it. */
struct login_race {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  size_t holders;
  bool abandoned;
  token credential;
  bool tls_always;
  size_t count;
  login logins[];
};

static int64_t busy_deadline(void) { return os_now_ns() + BUSY_NS; }

static broker_outcome refused(const Clpool__Refusal *refusal, problem *why) {
  problem_set(why, "%s", refusal->message);
  if (refusal->reason == CLPOOL__REFUSAL__REASON__REASON_UNAVAILABLE) return BROKER_UNAVAILABLE;
  return refusal->reason == CLPOOL__REFUSAL__REASON__REASON_NOT_FOUND ? BROKER_JOB_UNKNOWN
                                                                      : BROKER_REFUSED;
}

/* The answer must be a lease if one is wanted, and else a login's. */
static broker_outcome take_answer(stream *link, int64_t deadline_ns, Clpool__Lease **lease,
                                  problem *why) {
  Clpool__FromBroker *answer = (Clpool__FromBroker *)stream_receive_message(
      link, &clpool__from_broker__descriptor, NULL, deadline_ns);
  if (!answer) {
    problem_set(why, "%s", stream_problem(link));
    return BROKER_UNAVAILABLE;
  }
  broker_outcome outcome = BROKER_ANSWERED;
  if (answer->kind_case == CLPOOL__FROM_BROKER__KIND_REFUSAL) {
    outcome = refused(answer->refusal, why);
  } else if (lease && answer->kind_case == CLPOOL__FROM_BROKER__KIND_LEASE) {
    *lease = answer->lease;
    answer->lease = NULL;
  } else if (lease || answer->kind_case != CLPOOL__FROM_BROKER__KIND_LOGGED_IN) {
    problem_set(why, "its answer does not fit the request");
    outcome = BROKER_REFUSED;
  }
  clpool__from_broker__free_unpacked(answer, NULL);
  return outcome;
}

/* Greets the broker, and starts TLS unless the link is local and neither end asks for it. */
static broker_outcome secure(login *self, int64_t deadline_ns) {
  Clpool__Greeting greeting = CLPOOL__GREETING__INIT;
  greeting.version = PROTOCOL_VERSION;
  greeting.service = CLPOOL__SERVICE__SERVICE_BROKER;
  greeting.wants_tls =
      !stream_is_local(self->link) || (self->race->tls_always && !self->broker.is_unix);
  /* Loading OpenSSL is no silence of the broker's. */
  int64_t left_ns = deadline_ns - os_now_ns();
  if (greeting.wants_tls) greeting.tls_hello = stream_tls_hello(self->link);
  deadline_ns = os_now_ns() + left_ns;
  Clpool__GreetingReply *reply = connect_greet(self->link, &greeting, deadline_ns, &self->why);
  if (!reply) return BROKER_UNAVAILABLE;
  broker_outcome outcome = reply->refusal ? refused(reply->refusal, &self->why) : BROKER_ANSWERED;
  bool offers_tls = reply->tls;
  clpool__greeting_reply__free_unpacked(reply, NULL);
  if (outcome != BROKER_ANSWERED || !(offers_tls || greeting.wants_tls)) return outcome;
  if (!offers_tls) {
    problem_set(&self->why, "it offers no TLS, so the token was not sent; check the address");
    return BROKER_REFUSED;
  }
  tls_outcome secured = stream_start_tls(self->link, TLS_PIN_AUTHORITY,
                                         self->race->credential.fingerprint, busy_deadline());
  if (secured == TLS_ESTABLISHED) return BROKER_ANSWERED;
  problem_set(&self->why, "%s", stream_problem(self->link));
  return secured == TLS_REJECTED ? BROKER_REFUSED : BROKER_UNAVAILABLE;
}

static broker_outcome reach(login *self) {
  int64_t deadline_ns = os_now_ns() + SILENCE_NS;
  bool closed = false;
  self->link = connect_to(&self->broker, deadline_ns, &closed, &self->why);
  return self->link ? secure(self, deadline_ns) : BROKER_UNAVAILABLE;
}

/* The request goes right behind the login. A broker that refuses that reads no further, and may
 * have hung up, so it is the answers that tell how it went. */
static broker_outcome log_in(login *self, const Clpool__ToBroker *request, int64_t deadline_ns) {
  Clpool__Login message = CLPOOL__LOGIN__INIT;
  message.token = self->race->credential.text;
  message.local_port = stream_local_port(self->link);
  Clpool__ToBroker first = TO_BROKER(LOGIN, login, &message);
  if (stream_send_message(self->link, &first.base, 0, deadline_ns)) {
    stream_send_message(self->link, &request->base, 0, deadline_ns);
  }
  return take_answer(self->link, deadline_ns, NULL, &self->why);
}

static void drop_link(login *self) {
  stream_close(self->link);
  self->link = NULL;
}

static void unlock_and_release(login_race *race) {
  bool last = --race->holders == 0;
  pthread_mutex_unlock(&race->mutex);
  if (!last) return;
  pthread_cond_destroy(&race->changed);
  free(race);
}

static void *run_login(void *argument) {
  login *self = argument;
  login_race *race = self->race;
  self->outcome = reach(self);
  pthread_mutex_lock(&race->mutex);
  if (race->abandoned || self->outcome != BROKER_ANSWERED) drop_link(self);
  self->finished = true;
  pthread_cond_signal(&race->changed);
  unlock_and_release(race);
  return NULL;
}

static login_race *start_race(const settings *config, const token *credential) {
  size_t count = config->brokers.count;
  login_race *race = calloc(1, sizeof *race + count * sizeof(login));
  if (!race) return NULL;
  pthread_mutex_init(&race->mutex, NULL);
  os_condition_init(&race->changed);
  /* The asking thread's hold comes first, so that no login's release is the last. */
  race->holders = 1 + count;
  race->credential = *credential;
  race->tls_always = config->tls_always;
  race->count = count;
  for (size_t i = 0; i < count; i++) {
    login *each = &race->logins[i];
    *each = (login){.race = race, .broker = config->brokers.items[i]};
    if (!os_start_thread("clpool-login", run_login, each)) {
      problem_set(&each->why, "cannot start a thread");
      pthread_mutex_lock(&race->mutex);
      each->outcome = BROKER_UNAVAILABLE;
      each->finished = true;
      race->holders--;
      pthread_mutex_unlock(&race->mutex);
    }
  }
  return race;
}

/* Waits for a login to finish, as each does by its own deadlines. One must be left to take. */
static login *take_next(login_race *race) {
  pthread_mutex_lock(&race->mutex);
  for (;; pthread_cond_wait(&race->changed, &race->mutex)) {
    for (login *each = race->logins; each < race->logins + race->count; each++) {
      if (!each->finished || each->taken) continue;
      each->taken = true;
      pthread_mutex_unlock(&race->mutex);
      return each;
    }
  }
}

static void abandon(login_race *race) {
  pthread_mutex_lock(&race->mutex);
  race->abandoned = true;
  for (size_t i = 0; i < race->count; i++) {
    if (race->logins[i].finished) drop_link(&race->logins[i]);
  }
  unlock_and_release(race);
}

/* After every login was taken: a refusal says more than silence does. */
static broker_outcome explain(const login_race *race, problem *why) {
  problem_set(why, "no broker is available:");
  for (const login *each = race->logins; each < race->logins + race->count; each++) {
    if (each->outcome != BROKER_UNAVAILABLE) {
      problem_set(why, "broker %s: %s", each->broker.text, each->why.text);
      return BROKER_REFUSED;
    }
    problem_set(why, "%s %s: %s;", why->text, each->broker.text, each->why.text);
  }
  problem_set(why, "%s check CLPOOL_BROKER, and that `clpool broker` runs there", why->text);
  return BROKER_UNAVAILABLE;
}

broker_outcome broker_ask(const settings *config, const token *credential,
                          const Clpool__ToBroker *request, int64_t patience_ns, broker_grant *grant,
                          problem *why) {
  *grant = (broker_grant){0};
  descriptor_make_room();
  login_race *race = start_race(config, credential);
  if (!race) {
    problem_out_of_memory(why);
    return BROKER_UNAVAILABLE;
  }
  broker_outcome outcome = BROKER_UNAVAILABLE;
  int64_t deadline_ns = 0;
  for (size_t i = 0; i < race->count && outcome == BROKER_UNAVAILABLE; i++) {
    login *next = take_next(race);
    if (next->outcome == BROKER_ANSWERED) next->outcome = log_in(next, request, busy_deadline());
    if (next->outcome != BROKER_ANSWERED) {
      drop_link(next);
      continue;
    }
    /* One deadline for all, so that a list of stalled brokers takes no longer than one. */
    if (!deadline_ns && __builtin_add_overflow(busy_deadline(), patience_ns, &deadline_ns)) {
      deadline_ns = INT64_MAX;
    }
    outcome = next->outcome = take_answer(next->link, deadline_ns, &grant->lease, &next->why);
    if (outcome == BROKER_ANSWERED) {
      grant->link = next->link;
      next->link = NULL;
    } else {
      problem_set(why, "broker %s: %s", next->broker.text, next->why.text);
    }
  }
  if (outcome == BROKER_UNAVAILABLE) outcome = explain(race, why);
  abandon(race);
  return outcome;
}
