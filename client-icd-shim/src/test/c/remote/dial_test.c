#include "backend/remote/net/dial.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/expect.h"
#include "support/mock_server.h"

#define BYTES(text) ((ProtobufCBinaryData){sizeof(text) - 1, (uint8_t *)(text)})
#define KEY "the key of this ticket"
#define CHALLENGE "a challenge of16"
#define SESSION "a session id, 16"
/* Reads like another host's name, and is 127.0.0.1 to the resolver. */
#define ELSEWHERE "0x7f000001"

typedef struct {
  mock_server server;
  /* How it behaves. */
  char *name;
  bool lacks_key;
  Clpool__Refusal__Reason refusal;
  /* What it saw. */
  bool got_key;
  bool got_mac;
  Clpool__Preamble__Kind kind;
} mock_agent;

static void sign(const char *role, const Clpool__Greeting *greeting, byte_span tail, uint8_t *mac) {
  uint8_t packed[8192];
  const byte_span parts[] = {{role, strlen(role)},
                             {CHALLENGE, 16},
                             {packed, clpool__greeting__pack(greeting, packed)},
                             tail};
  problem why;
  EXPECT(openssl_mac((byte_span){KEY, strlen(KEY)}, parts, 4, mac, &why));
}

static void admit(mock_agent *self, stream *link, const Clpool__Greeting *greeting,
                  const Clpool__Proof *proof) {
  uint8_t packed[64];
  uint8_t mac[DIGEST_SIZE] = {0};
  Clpool__Admission admission = CLPOOL__ADMISSION__INIT;
  admission.session_id = BYTES(SESSION);
  Clpool__AdmissionReply answer = CLPOOL__ADMISSION_REPLY__INIT;
  answer.admission = (ProtobufCBinaryData){clpool__admission__pack(&admission, packed), packed};
  self->got_key = proof->key.len > 0;
  self->got_mac = proof->mac.len > 0;
  if (self->got_mac) {
    sign("client", greeting, (byte_span){0}, mac);
    EXPECT(memcmp(mac, proof->mac.data, sizeof mac) == 0);
    if (!self->lacks_key) sign("agent", greeting, (byte_span){packed, answer.admission.len}, mac);
    answer.mac = (ProtobufCBinaryData){sizeof mac, mac};
  }
  Clpool__Refusal refusal = CLPOOL__REFUSAL__INIT;
  refusal.reason = self->refusal;
  refusal.message = "not now";
  if (self->refusal) answer.refusal = &refusal;
  mock_send(link, &answer);
}

static void serve(mock_server *server) {
  mock_agent *self = (mock_agent *)server;
  stream *link = mock_accept(server);
  Clpool__Greeting *greeting = mock_receive(link, &clpool__greeting__descriptor);
  self->kind = greeting->preamble->kind;
  Clpool__GreetingReply reply = CLPOOL__GREETING_REPLY__INIT;
  reply.version = PROTOCOL_VERSION;
  reply.challenge = BYTES(CHALLENGE);
  reply.accepts_key = true;
  reply.node = self->name;
  mock_send(link, &reply);
  Clpool__Proof *proof = mock_receive(link, &clpool__proof__descriptor);
  if (proof) admit(self, link, greeting, proof);
  mock_free(proof);
  mock_free(greeting);
  stream_close(link);
}

static mock_agent by_socket = {.name = "gpu1"};
static mock_agent by_tcp = {.name = "gpu1"};
static dialed result;

/* The node is at own/agent.sock and on TCP. Only the agent given answers, if there is one. */
static dial_outcome dial(mock_agent *answering, const char *resumed) {
  if (!by_tcp.server.listener) mock_listen(&by_tcp.server, NULL);
  Clpool__LeasedNode node = CLPOOL__LEASED_NODE__INIT;
  node.name = "gpu1";
  node.address = by_tcp.server.address;
  node.socket_path = "own/agent.sock";
  node.key = BYTES(KEY);
  setenv("CLPOOL_BROKER", "127.0.0.1", 0);
  if (answering) mock_start(&answering->server, serve);
  dial_outcome outcome = dial_node(&node, (const uint8_t *)resumed, patiently(), &result);
  if (answering) mock_join(&answering->server);
  EXPECT((outcome == DIAL_CONNECTED) == (result.stream != NULL));
  stream_close(result.stream);
  return outcome;
}

static void listen_in(const char *directory, const char *path) {
  EXPECT(mkdir(directory, 0700) == 0);
  mock_listen(&by_socket.server, path);
}

static void prefers_the_socket_and_needs_no_openssl_there(void) {
  listen_in("own", "own/agent.sock");
  EXPECT(dial(&by_socket, NULL) == DIAL_CONNECTED);
  EXPECT(by_socket.got_key && !mock_was_called(&by_tcp.server));
  EXPECT(memcmp(result.session_id, SESSION, SESSION_ID_SIZE) == 0 && result.secret_size == 0);
  EXPECT(!dlopen("libssl.so.3", RTLD_NOW | RTLD_NOLOAD));
}

static void finds_the_socket_beside_the_brokers(void) {
  listen_in("mounted", "mounted/agent.sock");
  setenv("CLPOOL_BROKER", "unix:mounted/broker.sock", 1);
  EXPECT(dial(&by_socket, NULL) == DIAL_CONNECTED && by_socket.got_key);
}

static void gives_another_nodes_socket_nothing(void) {
  listen_in("own", "own/agent.sock");
  by_socket.name = "gpu2";
  mock_start(&by_socket.server, serve);
  EXPECT(dial(&by_tcp, NULL) == DIAL_CONNECTED);
  mock_join(&by_socket.server);
  EXPECT(!by_socket.got_key && !by_socket.got_mac);
}

static void passes_over_a_socket_that_cannot_prove_itself(void) {
  listen_in("own", "own/agent.sock");
  by_socket.name = "";
  by_socket.lacks_key = true;
  mock_start(&by_socket.server, serve);
  EXPECT(dial(&by_tcp, NULL) == DIAL_CONNECTED);
  mock_join(&by_socket.server);
  EXPECT(!by_socket.got_key && by_tcp.got_key);
}

static void keeps_the_key_from_loopback_if_the_broker_is_elsewhere(void) {
  setenv("CLPOOL_BROKER", ELSEWHERE, 1);
  EXPECT(dial(&by_tcp, NULL) == DIAL_CONNECTED && by_tcp.got_mac && !by_tcp.got_key);
}

static void looks_for_a_loopback_agent_on_the_brokers_host(void) {
  setenv("CLPOOL_BROKER", ELSEWHERE, 1);
  mock_listen(&by_tcp.server, NULL);
  by_tcp.server.address[strlen("127.0.0.")] = '2';
  EXPECT(dial(&by_tcp, NULL) == DIAL_CONNECTED && !by_tcp.got_key);
}

static void refuses_an_agent_that_cannot_prove_itself(void) {
  by_tcp.name = "";
  by_tcp.lacks_key = true;
  EXPECT(dial(&by_tcp, NULL) == DIAL_REFUSED);
  EXPECT_CONTAINS(result.problem, "cannot prove");
}

static void takes_tcp_when_told(void) {
  listen_in("own", "own/agent.sock");
  setenv("CLPOOL_TRANSPORT", "tcp", 1);
  EXPECT(dial(&by_tcp, NULL) == DIAL_CONNECTED && !mock_was_called(&by_socket.server));
}

static void says_why_shm_is_impossible(void) {
  setenv("CLPOOL_TRANSPORT", "shm", 1);
  EXPECT(dial(NULL, NULL) == DIAL_REFUSED && !mock_was_called(&by_tcp.server));
  EXPECT_CONTAINS(result.problem,
                  "CLPOOL_TRANSPORT=shm needs its Unix socket (unix:own/agent.sock");
}

static void insists_on_tls_when_told(void) {
  setenv("CLPOOL_TLS", "always", 1);
  EXPECT(dial(&by_tcp, NULL) == DIAL_REFUSED && !by_tcp.got_key);
  EXPECT_CONTAINS(result.problem, "CLPOOL_TLS=always");
}

static void resumes_only_its_own_session(void) {
  EXPECT(dial(&by_tcp, SESSION) == DIAL_CONNECTED);
  EXPECT(by_tcp.kind == CLPOOL__PREAMBLE__KIND__KIND_RESUME);
  EXPECT(dial(&by_tcp, "another session.") == DIAL_REFUSED);
}

static void tells_failures_apart_and_leaks_nothing(void) {
  int before = count_open_descriptors();
  by_tcp.refusal = CLPOOL__REFUSAL__REASON__REASON_BUSY;
  EXPECT(dial(&by_tcp, NULL) == DIAL_REFUSED);
  EXPECT_CONTAINS(result.problem, "not now");
  by_tcp.refusal = CLPOOL__REFUSAL__REASON__REASON_UNAVAILABLE;
  EXPECT(dial(&by_tcp, NULL) == DIAL_SILENT);
  close(by_tcp.server.listener);
  EXPECT(dial(NULL, NULL) == DIAL_CLOSED);
  EXPECT_CONTAINS(result.problem, by_tcp.server.address);
  EXPECT(count_open_descriptors() == before);
}

int main(void) {
  RUN_ISOLATED(prefers_the_socket_and_needs_no_openssl_there);
  RUN_ISOLATED(finds_the_socket_beside_the_brokers);
  RUN_ISOLATED(gives_another_nodes_socket_nothing);
  RUN_ISOLATED(passes_over_a_socket_that_cannot_prove_itself);
  RUN_ISOLATED(keeps_the_key_from_loopback_if_the_broker_is_elsewhere);
  RUN_ISOLATED(looks_for_a_loopback_agent_on_the_brokers_host);
  RUN_ISOLATED(refuses_an_agent_that_cannot_prove_itself);
  RUN_ISOLATED(takes_tcp_when_told);
  RUN_ISOLATED(says_why_shm_is_impossible);
  RUN_ISOLATED(insists_on_tls_when_told);
  RUN_ISOLATED(resumes_only_its_own_session);
  RUN_ISOLATED(tells_failures_apart_and_leaks_nothing);
}
