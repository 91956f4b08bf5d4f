#include <string.h>

#include "backend/remote/net/share.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2) return 0;
  problem why;
  Clpool__Lease *lease = clpool__lease__unpack(NULL, size - 2, data + 2);
  if (lease && share_check_lease(lease, &why)) {
    size_t ranks = 1 + (size_t)data[0];
    share_sort_devices(lease);
    share_keep(lease, (mpi_rank){data[1] % ranks, ranks});
    for (size_t i = 0; i < lease->n_devices; i++) {
      const Clpool__LeasedDevice *device = lease->devices[i];
      REQUIRE(strlen(lease->nodes[device->node]->name) < size);
      REQUIRE(lease->descriptions[device->description]->n_properties < size);
    }
  }
  clpool__lease__free_unpacked(lease, NULL);
  return 0;
}
