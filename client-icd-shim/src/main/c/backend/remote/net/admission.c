#include "backend/remote/net/admission.h"

#include <stdlib.h>
#include <string.h>

#include "backend/remote/net/connect.h"
#include "backend/remote/net/openssl.h"
#include "clpool/session.pb-c.h"
#include "util/os.h"

enum { NONCE_SIZE = 16 };

/* One handshake. It owns the bytes and the messages. */
typedef struct {
  stream *link;
  const admission_request *request;
  problem *why;
  bool identified;
  bool sent_key;
  bool sent_tls_hello;
  uint8_t *greeting;
  size_t greeting_size;
  Clpool__GreetingReply *greeted;
  Clpool__AdmissionReply *answer;
  Clpool__Admission *admission;
} handshake;

static byte_span span_of(ProtobufCBinaryData data) { return (byte_span){data.data, data.len}; }

static byte_span label(const char *text) { return (byte_span){text, strlen(text)}; }

static dial_outcome stop(handshake *self, dial_outcome outcome, const char *reason) {
  problem_set(self->why, "%s", reason);
  return outcome;
}

static dial_outcome stop_refused(handshake *self, const Clpool__Refusal *refusal) {
  switch (refusal->reason) {
    case CLPOOL__REFUSAL__REASON__REASON_UNAVAILABLE:
      return stop(self, DIAL_SILENT, refusal->message);
    case CLPOOL__REFUSAL__REASON__REASON_LEAVING:
      return stop(self, DIAL_LEAVING, refusal->message);
    default:
      return stop(self, DIAL_REFUSED, refusal->message);
  }
}

static bool wants_tls(const handshake *self) {
  return self->request->needs_tls || !stream_is_local(self->link);
}

static dial_outcome greet(handshake *self) {
  const admission_request *request = self->request;
  uint8_t nonce[NONCE_SIZE];
  if (!os_random(nonce, sizeof nonce)) return stop(self, DIAL_REFUSED, "getrandom failed");
  Clpool__Preamble preamble = CLPOOL__PREAMBLE__INIT;
  preamble.ticket = request->node->ticket;
  preamble.nonce = (ProtobufCBinaryData){sizeof nonce, nonce};
  if (request->resume_session_id) {
    preamble.kind = CLPOOL__PREAMBLE__KIND__KIND_RESUME;
    preamble.session_id =
        (ProtobufCBinaryData){SESSION_ID_SIZE, (uint8_t *)request->resume_session_id};
  } else {
    preamble.kind = CLPOOL__PREAMBLE__KIND__KIND_NEW;
    preamble.program = (char *)connect_program_name();
  }
  Clpool__Greeting greeting = CLPOOL__GREETING__INIT;
  greeting.version = PROTOCOL_VERSION;
  greeting.service = CLPOOL__SERVICE__SERVICE_AGENT;
  greeting.wants_tls = wants_tls(self);
  greeting.preamble = &preamble;
  if (greeting.wants_tls) greeting.tls_hello = stream_tls_hello(self->link);
  self->sent_tls_hello = greeting.tls_hello.len > 0;
  uint8_t mac[DIGEST_SIZE];
  const byte_span parts[] = {label("early"), {nonce, sizeof nonce}, span_of(greeting.tls_hello)};
  if (self->sent_tls_hello && !request->resume_session_id &&
      openssl_mac(span_of(request->node->key), parts, 3, mac, self->why)) {
    preamble.early_proof = (ProtobufCBinaryData){sizeof mac, mac};
  }
  self->greeting = malloc(clpool__greeting__get_packed_size(&greeting));
  if (!self->greeting) return stop(self, DIAL_SILENT, "out of memory");
  self->greeting_size = clpool__greeting__pack(&greeting, self->greeting);

  self->greeted = connect_greet(self->link, &greeting, request->greeting_deadline_ns, self->why);
  if (!self->greeted) return DIAL_SILENT;
  const char *name = self->greeted->node;
  self->identified = *name && strcmp(name, request->node->name) == 0;
  if (*name && !self->identified) {
    problem_set(self->why, "node %s answers there instead; check the agents' --advertise", name);
    return DIAL_REFUSED;
  }
  if (self->greeted->refusal) return stop_refused(self, self->greeted->refusal);
  if (self->greeted->challenge.len != NONCE_SIZE) {
    return stop(self, DIAL_REFUSED, "what answers there is not an agent");
  }
  return DIAL_CONNECTED;
}

/* MAC(K, role | challenge | G | tail). */
static bool sign(handshake *self, const char *role, byte_span tail, uint8_t mac[DIGEST_SIZE]) {
  const byte_span parts[] = {
      label(role), span_of(self->greeted->challenge), {self->greeting, self->greeting_size}, tail};
  return openssl_mac(span_of(self->request->node->key), parts, 4, mac, self->why);
}

static dial_outcome prove(handshake *self) {
  const admission_request *request = self->request;
  uint8_t mac[DIGEST_SIZE];
  Clpool__Proof proof = CLPOOL__PROOF__INIT;
  self->sent_key =
      request->trusted && self->identified && self->greeted->accepts_key && !wants_tls(self);
  if (self->sent_key) {
    proof.key = request->node->key;
  } else {
    if (!sign(self, "client", label(""), mac)) return DIAL_REFUSED;
    proof.mac = (ProtobufCBinaryData){sizeof mac, mac};
  }
  if (self->greeted->took_early_proof ||
      stream_send_message(self->link, &proof.base, 0, request->deadline_ns)) {
    self->answer = (Clpool__AdmissionReply *)stream_receive_message(
        self->link, &clpool__admission_reply__descriptor, NULL, request->deadline_ns);
  }
  if (!self->answer) return stop(self, DIAL_SILENT, stream_problem(self->link));
  return self->answer->refusal ? stop_refused(self, self->answer->refusal) : DIAL_CONNECTED;
}

static dial_outcome check_admission(handshake *self) {
  ProtobufCBinaryData bytes = self->answer->admission;
  if (!self->sent_key) {
    uint8_t mac[DIGEST_SIZE];
    if (!sign(self, "agent", span_of(bytes), mac)) return DIAL_REFUSED;
    self->identified = openssl_macs_equal(mac, span_of(self->answer->mac));
    if (!self->identified) {
      return stop(self, DIAL_REFUSED, "what answers there cannot prove that it is this node");
    }
  }
  const Clpool__Admission *admission = self->admission =
      clpool__admission__unpack(NULL, bytes.len, bytes.data);
  const uint8_t *resumed = self->request->resume_session_id;
  if (!admission || admission->session_id.len != SESSION_ID_SIZE ||
      (admission->tls && admission->worker_fingerprint.len != DIGEST_SIZE) ||
      (resumed && memcmp(resumed, admission->session_id.data, SESSION_ID_SIZE) != 0)) {
    return stop(self, DIAL_REFUSED, "the agent's admission is malformed");
  }
  if (self->request->needs_tls && !admission->tls) {
    return stop(self, DIAL_REFUSED,
                "CLPOOL_TLS=always, but the pool's administrator has turned encryption of the data "
                "links off");
  }
  return DIAL_CONNECTED;
}

static bool take_outlook(handshake *self, dialed *result) {
  Clpool__ToShim *told = (Clpool__ToShim *)stream_receive_message(
      self->link, &clpool__to_shim__descriptor, NULL, self->request->deadline_ns);
  if (!told) return false;
  result->is_expected =
      told->kind_case == CLPOOL__TO_SHIM__KIND_WELCOME && told->welcome->n_missing == 0;
  if (result->is_expected) result->grace_ms = told->welcome->grace_ms;
  clpool__to_shim__free_unpacked(told, NULL);
  return true;
}

static dial_outcome reach_worker(handshake *self, dialed *result) {
  const Clpool__Admission *admission = self->admission;
  result->was_admitted = true;
  result->is_expected = false;
  memcpy(result->session_id, admission->session_id.data, SESSION_ID_SIZE);
  if (admission->worker_fingerprint.len == DIGEST_SIZE) {
    memcpy(result->worker_fingerprint, admission->worker_fingerprint.data, DIGEST_SIZE);
  }
  result->secret_size = admission->tls ? DIGEST_SIZE : 0;
  if (!admission->tls) return DIAL_CONNECTED;
  const byte_span parts[] = {label("session"), span_of(admission->session_id)};
  if (!openssl_mac(span_of(self->request->node->key), parts, 2, result->secret, self->why)) {
    return DIAL_REFUSED;
  }
  if (self->sent_tls_hello && !take_outlook(self, result)) {
    return stop(self, DIAL_SILENT, stream_problem(self->link));
  }
  tls_outcome outcome = stream_start_tls(self->link, TLS_PIN_SERVER, result->worker_fingerprint,
                                         self->request->deadline_ns);
  if (outcome == TLS_ESTABLISHED) return DIAL_CONNECTED;
  return stop(self, outcome == TLS_REJECTED ? DIAL_REFUSED : DIAL_SILENT,
              stream_problem(self->link));
}

dial_outcome admission_run(stream *link, const admission_request *request, dialed *result,
                           bool *identified, problem *why) {
  handshake self = {.link = link, .request = request, .why = why};
  dial_outcome outcome = greet(&self);
  if (outcome == DIAL_CONNECTED) outcome = prove(&self);
  if (outcome == DIAL_CONNECTED) outcome = check_admission(&self);
  if (outcome == DIAL_CONNECTED) outcome = reach_worker(&self, result);
  *identified = self.identified;
  free(self.greeting);
  clpool__greeting_reply__free_unpacked(self.greeted, NULL);
  clpool__admission_reply__free_unpacked(self.answer, NULL);
  clpool__admission__free_unpacked(self.admission, NULL);
  return outcome;
}
