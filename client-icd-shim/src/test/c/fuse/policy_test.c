#include "fuse/policy.h"

#include <stdlib.h>

#include "support/expect.h"
#include "util/os.h"

static const launch_size SIZE = {
    .items = 1000, .writable_bytes = 4000, .members = 2, .has_loops = true};

static history *timed_at(int64_t duration_ns) {
  static history *known;
  known = calloc(1, sizeof *known + 3 * sizeof *known->speeds);
  EXPECT(policy_objection(known, SIZE) && policy_wants_measure(known, SIZE, NS_PER_S));
  policy_learn_whole(known, SIZE.items, duration_ns);
  return known;
}

static void weighs_time_against_traffic(void) {
  history *known = timed_at(50 * NS_PER_MS);
  EXPECT(!policy_objection(known, SIZE));
  launch_size large = SIZE;
  large.writable_bytes = 64 << 20;
  EXPECT_CONTAINS(policy_objection(known, large), "cost more");
}

static void tries_a_kernel_without_loops_only_after_six_seconds(void) {
  history *known = timed_at(50 * NS_PER_MS);
  launch_size straight = SIZE;
  straight.has_loops = false;
  for (int i = 0; i < 120; i++) {
    EXPECT_CONTAINS(policy_objection(known, straight), "no loop");
    (void)policy_wants_measure(known, straight, NS_PER_S);
  }
  EXPECT(!policy_objection(known, straight));
}

static void gives_up_on_splits_that_prove_slow(void) {
  history *known = timed_at(50 * NS_PER_MS);
  const part_measure halves[] = {{0, 500, 25 * NS_PER_MS}, {1, 500, 25 * NS_PER_MS}};
  for (int i = 0; i < REMEMBERED_SPLITS; i++) {
    EXPECT(!policy_objection(known, SIZE));
    policy_learn_split(known, halves, 2, 60 * NS_PER_MS);
  }
  EXPECT_CONTAINS(policy_objection(known, SIZE), "cost more");
}

static void learns_each_members_speed(void) {
  history *known = timed_at(50 * NS_PER_MS);
  const part_measure thirds[] = {{0, 300, 1000}, {1, 300, 2000}, {2, 300, 4000}};
  for (int i = 0; i < 12; i++) policy_learn_split(known, thirds, 3, 5000);
  for (size_t seat = 0; seat < 2; seat++) {
    double ratio = policy_speed(known, seat) / policy_speed(known, seat + 1);
    EXPECT(ratio > 1.8 && ratio < 2.2);
  }
}

static void keeps_shares_through_noise(void) {
  history *known = timed_at(50 * NS_PER_MS);
  for (int i = 0; i < 12; i++) {
    const part_measure halves[] = {{0, 500, i % 2 ? 1060 : 960}, {1, 500, 1000}};
    policy_learn_split(known, halves, 2, 5000);
    EXPECT(policy_speed(known, 0) == policy_speed(known, 1));
  }
}

static void times_a_tiny_kernel_again_after_a_while(void) {
  history *known = timed_at(NS_PER_US);
  EXPECT(policy_skips(known, SIZE.items, NS_PER_S + NS_PER_MS));
  EXPECT(!policy_skips(known, SIZE.items, 2 * NS_PER_S));
  EXPECT(policy_wants_measure(known, SIZE, 2 * NS_PER_S));
  EXPECT(policy_skips(known, SIZE.items, 2 * NS_PER_S + NS_PER_MS));
}

int main(void) {
  RUN_ISOLATED(weighs_time_against_traffic);
  RUN_ISOLATED(tries_a_kernel_without_loops_only_after_six_seconds);
  RUN_ISOLATED(gives_up_on_splits_that_prove_slow);
  RUN_ISOLATED(learns_each_members_speed);
  RUN_ISOLATED(keeps_shares_through_noise);
  RUN_ISOLATED(times_a_tiny_kernel_again_after_a_while);
}
