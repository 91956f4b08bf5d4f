/* Checks random changes and queries against one flag per byte. */
#include "util/range_set.h"

#include "support/expect.h"
#include "support/seeded.h"

enum { SIZE = 200 };

static range any_range(void) {
  size_t begin = below(SIZE);
  size_t most = below(4) == 0 || SIZE - begin < 8 ? SIZE - begin : 8;
  return (range){begin, begin + below(most + 1)};
}

static range first_run(const bool *model, range within, bool wanted) {
  while (within.begin < within.end && model[within.begin] != wanted) within.begin++;
  size_t end = within.begin;
  while (end < within.end && model[end] == wanted) end++;
  return (range){within.begin, end};
}

static void expect_run(bool found, range got, range wanted) {
  EXPECT(found == (wanted.begin < wanted.end));
  EXPECT(!found || (got.begin == wanted.begin && got.end == wanted.end));
}

int main(void) {
  bool model[SIZE] = {false};
  range_set set = {0};
  for (int step = 0; step < 200000; step++) {
    range changed = any_range();
    bool adds = below(2);
    EXPECT((adds ? range_set_add : range_set_remove)(&set, changed));
    for (size_t i = changed.begin; i < changed.end; i++) model[i] = adds;
    for (size_t i = 0; i < set.count; i++) {
      EXPECT(set.ranges[i].begin < set.ranges[i].end);
      EXPECT(i == 0 || set.ranges[i - 1].end < set.ranges[i].begin);
    }
    range asked = any_range();
    range got = {0};
    bool found = range_set_first_in(&set, asked, &got);
    expect_run(found, got, first_run(model, asked, true));
    found = range_set_first_gap(&set, asked, &got);
    expect_run(found, got, first_run(model, asked, false));
  }
  range_set_clear(&set);
  return 0;
}
