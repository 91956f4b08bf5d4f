#include "backend/remote/net/lease.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/expect.h"
#include "support/mock_server.h"
#include "util/os.h"

static mock_server broker;
static Clpool__ToBroker *last_request;
static stream *last_link;

static Clpool__LeasedNode node = CLPOOL__LEASED_NODE__INIT;
static Clpool__DeviceDescription description = CLPOOL__DEVICE_DESCRIPTION__INIT;
static Clpool__LeasedDevice devices[4];
static Clpool__LeasedDevice *device_list[4];
static Clpool__Lease lease = CLPOOL__LEASE__INIT;

/* The job "j1", with devices 3, 2, 1 and 0 of one node. */
static void make_lease(void) {
  static Clpool__LeasedNode *nodes[] = {&node};
  static Clpool__DeviceDescription *descriptions[] = {&description};
  for (uint32_t i = 0; i < 4; i++) {
    clpool__leased_device__init(device_list[i] = &devices[i]);
    devices[i].index = 3 - i;
  }
  lease.job = "j1";
  lease.claim = (ProtobufCBinaryData){5, (uint8_t *)"claim"};
  lease.n_devices = 4;
  lease.devices = device_list;
  lease.n_nodes = lease.n_descriptions = 1;
  lease.nodes = nodes;
  lease.descriptions = descriptions;
}

static stream *greet(mock_server *self) {
  stream *link = mock_accept(self);
  mock_free(mock_receive(link, &clpool__greeting__descriptor));
  Clpool__GreetingReply reply = CLPOOL__GREETING_REPLY__INIT;
  reply.version = PROTOCOL_VERSION;
  mock_send(link, &reply);
  return link;
}

static void take_request(mock_server *self) {
  stream_close(last_link);
  mock_free(last_request);
  last_link = greet(self);
  Clpool__ToBroker *login = mock_receive(last_link, &clpool__to_broker__descriptor);
  EXPECT(strcmp(login->login->token, SAMPLE_TOKEN) == 0);
  mock_free(login);
  Clpool__LoggedIn logged_in = CLPOOL__LOGGED_IN__INIT;
  Clpool__FromBroker answer = CLPOOL__FROM_BROKER__INIT;
  answer.kind_case = CLPOOL__FROM_BROKER__KIND_LOGGED_IN;
  answer.logged_in = &logged_in;
  mock_send(last_link, &answer);
  last_request = mock_receive(last_link, &clpool__to_broker__descriptor);
}

static void send_lease(void) {
  Clpool__FromBroker answer = CLPOOL__FROM_BROKER__INIT;
  answer.kind_case = CLPOOL__FROM_BROKER__KIND_LEASE;
  answer.lease = &lease;
  mock_send(last_link, &answer);
}

static void grant(mock_server *self) {
  take_request(self);
  send_lease();
}

static void refuse(mock_server *self, Clpool__Refusal__Reason reason) {
  take_request(self);
  Clpool__Refusal refusal = CLPOOL__REFUSAL__INIT;
  refusal.reason = reason;
  refusal.message = "the broker's reason";
  Clpool__FromBroker answer = CLPOOL__FROM_BROKER__INIT;
  answer.kind_case = CLPOOL__FROM_BROKER__KIND_REFUSAL;
  answer.refusal = &refusal;
  mock_send(last_link, &answer);
}

static void use_broker(void (*script)(mock_server *self)) {
  mock_listen(&broker, NULL);
  setenv("CLPOOL_BROKER", broker.address, 1);
  setenv("CLPOOL_TOKEN", SAMPLE_TOKEN, 1);
  if (script) mock_start(&broker, script);
}

static void save_lease(void) {
  uint8_t bytes[256];
  write_file("lease", bytes, clpool__lease__pack(&lease, bytes));
  setenv("CLPOOL_LEASE_FILE", "lease", 1);
  setenv("CLPOOL_JOB", "j1", 1);
}

static void expect_one_line(const char *part) {
  capture_stderr();
  EXPECT(!lease_acquire());
  const char *text = captured_stderr();
  EXPECT_CONTAINS(text, part);
  EXPECT(strchr(text, '\n')[1] == '\0' && !strstr(text, SAMPLE_TOKEN));
}

static void sends_the_settings_and_reclaims_the_job_from_a_new_broker(void) {
  use_broker(grant);
  setenv("CLPOOL_DEVICES", "4", 1);
  setenv("CLPOOL_EXCLUSIVE", "yes", 1);
  setenv("CLPOOL_MIN_MEMORY", "6G", 1);
  setenv("CLPOOL_LABEL", "rack=a", 1);
  const Clpool__Lease *got = lease_acquire();
  mock_join(&broker);
  EXPECT(got && got->n_devices == 4 && got->devices[0]->index == 3);
  const Clpool__DeviceRequest *asked = last_request->open_job->request;
  EXPECT(asked->count == 4 && asked->exclusive && asked->min_memory_bytes == UINT64_C(6) << 30);
  EXPECT(strcmp(asked->label, "rack=a") == 0 && strlen(last_request->open_job->boot_id) == 36);

  refuse(&broker, CLPOOL__REFUSAL__REASON__REASON_UNAVAILABLE);
  grant(&broker);
  EXPECT(last_request->kind_case == CLPOOL__TO_BROKER__KIND_RECLAIM_JOB);
  EXPECT(memcmp(last_request->reclaim_job->claim.data, "claim", 5) == 0);
}

static void passes_over_brokers_that_are_silent_or_down(void) {
  mock_server silent;
  char list[400];
  use_broker(grant);
  mock_listen(&silent, NULL);
  snprintf(list, sizeof list, "%s,unix:missing,%s", silent.address, broker.address);
  setenv("CLPOOL_BROKER", list, 1);
  EXPECT(lease_acquire());
  mock_join(&broker);
}

static void gives_up_on_a_silent_broker(void) {
  use_broker(NULL);
  expect_one_line("no answer in time");
}

static void grant_late(mock_server *self) {
  take_request(self);
  EXPECT(last_request->open_job->request->wait_ms == 60000);
  os_sleep_ns(2 * NS_PER_S);
  send_lease();
}

static void waits_for_a_broker_that_holds_its_answer(void) {
  use_broker(grant_late);
  setenv("CLPOOL_WAIT", "1m", 1);
  EXPECT(lease_acquire());
  mock_join(&broker);
}

static void expect_no_login(mock_server *self) {
  stream *link = greet(self);
  EXPECT(!mock_receive(link, &clpool__to_broker__descriptor));
  stream_close(link);
}

static void keeps_the_token_from_a_broker_that_declines_tls(void) {
  use_broker(expect_no_login);
  setenv("CLPOOL_TLS", "always", 1);
  expect_one_line("the token was not sent");
  mock_join(&broker);
}

static void needs_a_token(void) {
  use_broker(NULL);
  setenv("CLPOOL_TOKEN_FILE", "missing", 1);
  unsetenv("CLPOOL_TOKEN");
  expect_one_line("cannot read the token file missing");
  EXPECT(!mock_was_called(&broker));
}

static void rejects_an_index_that_points_nowhere(void) {
  devices[2].description = 1;
  use_broker(grant);
  expect_one_line("malformed");
  mock_join(&broker);
}

static void falls_back_on_the_saved_lease(void) {
  setenv("CLPOOL_BROKER", "unix:missing", 1);
  setenv("CLPOOL_TOKEN", SAMPLE_TOKEN, 1);
  save_lease();
  const Clpool__Lease *got = lease_acquire();
  EXPECT(got && got->n_devices == 4);
}

static void ignores_another_jobs_saved_lease(void) {
  setenv("CLPOOL_BROKER", "unix:missing", 1);
  setenv("CLPOOL_TOKEN", SAMPLE_TOKEN, 1);
  save_lease();
  setenv("CLPOOL_JOB", "j2", 1);
  expect_one_line("not this job's lease");
}

static void forbid(mock_server *self) { refuse(self, CLPOOL__REFUSAL__REASON__REASON_FORBIDDEN); }

static void a_refusal_outranks_the_saved_lease(void) {
  use_broker(forbid);
  save_lease();
  expect_one_line("the broker's reason");
  mock_join(&broker);
  EXPECT(strcmp(last_request->join_job->job, "j1") == 0);
}

static void forget_then_grant(mock_server *self) {
  refuse(self, CLPOOL__REFUSAL__REASON__REASON_NOT_FOUND);
  grant(self);
}

static void reminds_a_restarted_broker_of_the_job(void) {
  use_broker(forget_then_grant);
  save_lease();
  EXPECT(lease_acquire());
  mock_join(&broker);
  EXPECT(last_request->kind_case == CLPOOL__TO_BROKER__KIND_RECLAIM_JOB);
}

static void ranks_without_a_common_job_agree_on_the_order(void) {
  use_broker(grant);
  setenv("CLPOOL_PER_RANK", "1", 1);
  setenv("PMI_RANK", "1", 1);
  setenv("PMI_SIZE", "2", 1);
  const Clpool__Lease *got = lease_acquire();
  mock_join(&broker);
  EXPECT(got->n_devices == 2 && got->devices[0]->index == 2 && got->devices[1]->index == 3);
}

int main(void) {
  make_lease();
  RUN_ISOLATED(sends_the_settings_and_reclaims_the_job_from_a_new_broker);
  RUN_ISOLATED(passes_over_brokers_that_are_silent_or_down);
  RUN_ISOLATED(gives_up_on_a_silent_broker);
  RUN_ISOLATED(waits_for_a_broker_that_holds_its_answer);
  RUN_ISOLATED(keeps_the_token_from_a_broker_that_declines_tls);
  RUN_ISOLATED(needs_a_token);
  RUN_ISOLATED(rejects_an_index_that_points_nowhere);
  RUN_ISOLATED(falls_back_on_the_saved_lease);
  RUN_ISOLATED(ignores_another_jobs_saved_lease);
  RUN_ISOLATED(a_refusal_outranks_the_saved_lease);
  RUN_ISOLATED(reminds_a_restarted_broker_of_the_job);
  RUN_ISOLATED(ranks_without_a_common_job_agree_on_the_order);
}
