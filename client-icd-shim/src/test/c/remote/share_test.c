#include "backend/remote/net/share.h"

#include <stdlib.h>

#include "support/expect.h"

enum { MAX = 12 };

static void add_users(size_t devices, mpi_rank rank, size_t users[MAX]) {
  Clpool__Lease lease = CLPOOL__LEASE__INIT;
  Clpool__LeasedDevice *list[MAX];
  for (size_t i = 0; i < devices; i++) {
    clpool__leased_device__init(list[i] = malloc(sizeof *list[i]));
    list[i]->index = (uint32_t)i;
  }
  lease.devices = list;
  lease.n_devices = devices;
  share_keep(&lease, rank);
  EXPECT(lease.n_devices >= 1 && lease.n_devices <= devices / rank.count + 1);
  for (size_t i = 0; i < lease.n_devices; i++) {
    users[list[i]->index]++;
    free(list[i]);
  }
}

static void shares_are_even_and_overlap_only_if_they_must(void) {
  for (size_t devices = 1; devices <= MAX; devices++) {
    for (size_t ranks = 1; ranks <= MAX; ranks++) {
      size_t users[MAX] = {0};
      for (size_t rank = 0; rank < ranks; rank++)
        add_users(devices, (mpi_rank){rank, ranks}, users);
      for (size_t i = 0; i < devices; i++) {
        EXPECT(users[i] >= 1 && users[i] <= (ranks + devices - 1) / devices);
      }
    }
  }
}

static bool is_rank(size_t index, size_t count) {
  mpi_rank rank;
  problem why;
  return share_find_rank(&rank, &why) && rank.index == index && rank.count == count;
}

static void the_innermost_launcher_counts(void) {
  EXPECT(is_rank(0, 1));
  setenv("SLURM_JOB_ID", "7", 1);
  setenv("SLURM_PROCID", "0", 1);
  setenv("SLURM_NTASKS", "8", 1);
  EXPECT(is_rank(0, 1));
  setenv("SLURM_STEP_ID", "0", 1);
  setenv("SLURM_STEP_NUM_TASKS", "4", 1);
  setenv("SLURM_PROCID", "3", 1);
  EXPECT(is_rank(3, 4));
  setenv("OMPI_COMM_WORLD_RANK", "1", 1);
  setenv("OMPI_COMM_WORLD_SIZE", "2", 1);
  EXPECT(is_rank(1, 2));

  mpi_rank rank;
  problem why;
  setenv("OMPI_COMM_WORLD_RANK", "2", 1);
  EXPECT(!share_find_rank(&rank, &why));
  EXPECT_CONTAINS(why.text, "OMPI_COMM_WORLD_RANK=2");
}

int main(void) {
  RUN_ISOLATED(shares_are_even_and_overlap_only_if_they_must);
  RUN_ISOLATED(the_innermost_launcher_counts);
}
