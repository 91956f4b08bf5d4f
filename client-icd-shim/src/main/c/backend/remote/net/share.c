#include "backend/remote/net/share.h"

#include <stdlib.h>
#include <string.h>

#include "settings/values.h"
#include "util/opencl.h"

/* The innermost launcher first: mpirun within a Slurm job leaves Slurm's variables behind. */
static const struct {
  const char *index;
  const char *count;
} LAUNCHERS[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
};

bool share_check_lease(const Clpool__Lease *lease, problem *why) {
  for (size_t i = 0; i < lease->n_devices; i++) {
    const Clpool__LeasedDevice *device = lease->devices[i];
    if (device->node >= lease->n_nodes || device->description >= lease->n_descriptions) {
      return problem_set(why, "the lease of job %s is malformed", lease->job);
    }
  }
  return true;
}

/* A batch script has SLURM_PROCID=0 and the job's SLURM_NTASKS, but it is no task of a step. */
static bool is_batch_script(const char *count_name) {
  return strcmp(count_name, "SLURM_NTASKS") == 0 && secure_getenv("SLURM_JOB_ID") &&
         !secure_getenv("SLURM_STEP_ID");
}

bool share_find_rank(mpi_rank *rank, problem *why) {
  *rank = (mpi_rank){0, 1};
  for (size_t i = 0; i < sizeof LAUNCHERS / sizeof *LAUNCHERS; i++) {
    const char *index_text = secure_getenv(LAUNCHERS[i].index);
    const char *count_text = secure_getenv(LAUNCHERS[i].count);
    if (!index_text || !count_text || is_batch_script(LAUNCHERS[i].count)) continue;
    int64_t index = value_of_digits(index_text);
    int64_t count = value_of_digits(count_text);
    if (index < 0 || index >= count) {
      return problem_set(why, "CLPOOL_PER_RANK: %s=%s and %s=%s name no rank", LAUNCHERS[i].index,
                         index_text, LAUNCHERS[i].count, count_text);
    }
    *rank = (mpi_rank){(size_t)index, (size_t)count};
    break;
  }
  return true;
}

static int compare_devices(const void *left, const void *right, void *context) {
  const Clpool__Lease *lease = context;
  const Clpool__LeasedDevice *one = *(Clpool__LeasedDevice *const *)left;
  const Clpool__LeasedDevice *other = *(Clpool__LeasedDevice *const *)right;
  int by_node = strcmp(lease->nodes[one->node]->name, lease->nodes[other->node]->name);
  return by_node ? by_node : (one->index > other->index) - (one->index < other->index);
}

void share_sort_devices(Clpool__Lease *lease) {
  if (lease->n_devices < 2) return;
  qsort_r((void *)lease->devices, lease->n_devices, sizeof(Clpool__LeasedDevice *), compare_devices,
          lease);
}

void share_keep(Clpool__Lease *lease, mpi_rank rank) {
  size_t total = lease->n_devices;
  if (total == 0) return;
  size_t first = rank.index % total;
  size_t end = first + 1;
  if (rank.count <= total) {
    first = rank.index * total / rank.count;
    end = (rank.index + 1) * total / rank.count;
  }
  for (size_t i = 0; i < total; i++) {
    if (i >= first && i < end) {
      lease->devices[i - first] = lease->devices[i];
    } else {
      protobuf_c_message_free_unpacked(&lease->devices[i]->base, NULL);
    }
  }
  lease->n_devices = end - first;
}

Clpool__LeasedNode *share_find_node(const Clpool__Lease *lease, const char *name) {
  for (size_t i = 0; i < lease->n_nodes; i++) {
    if (strcmp(lease->nodes[i]->name, name) == 0) return lease->nodes[i];
  }
  return NULL;
}

static ProtobufCBinaryData answer_of(const Clpool__Lease *lease, const Clpool__LeasedDevice *device,
                                     cl_device_info name) {
  const Clpool__DeviceDescription *description = lease->descriptions[device->description];
  for (size_t i = 0; i < description->n_properties; i++) {
    if (description->properties[i]->name == name) return description->properties[i]->value;
  }
  return (ProtobufCBinaryData){0};
}

const Clpool__LeasedDevice *share_find_slot(const Clpool__Lease *lease, uint32_t slot) {
  for (size_t i = 0; i < lease->n_devices; i++) {
    if (lease->devices[i]->slot == slot) return lease->devices[i];
  }
  return NULL;
}

static const Clpool__LeasedDevice *find_same(const Clpool__Lease *lease,
                                             const Clpool__LeasedDevice *device,
                                             const Clpool__Lease *newer) {
  static const cl_device_info TELLING[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION};
  const Clpool__LeasedNode *node = share_find_node(newer, lease->nodes[device->node]->name);
  for (size_t i = 0; i < newer->n_devices; i++) {
    const Clpool__LeasedDevice *other = newer->devices[i];
    if (newer->nodes[other->node] != node || other->index != device->index) continue;
    for (size_t j = 0; j < sizeof TELLING / sizeof *TELLING; j++) {
      ProtobufCBinaryData was = answer_of(lease, device, TELLING[j]);
      ProtobufCBinaryData is = answer_of(newer, other, TELLING[j]);
      if (was.len != is.len || (is.len > 0 && memcmp(was.data, is.data, is.len) != 0)) return NULL;
    }
    return other;
  }
  return NULL;
}

bool share_succeed(Clpool__Lease *lease, const Clpool__Lease *newer, problem *why) {
  for (size_t i = 0; i < lease->n_devices; i++) {
    Clpool__LeasedDevice *device = lease->devices[i];
    const Clpool__LeasedDevice *same = find_same(lease, device, newer);
    if (!same) {
      return problem_set(why,
                         "device %s/%u, or its driver, has been replaced; start the program again",
                         lease->nodes[device->node]->name, device->index);
    }
    device->slot = same->slot;
  }
  char *job = strdup(newer->job);
  uint8_t *claim = malloc(newer->claim.len + 1);
  if (!job || !claim) {
    free(job);
    free(claim);
    return problem_out_of_memory(why);
  }
  if (lease->job != protobuf_c_empty_string) free(lease->job);
  free(lease->claim.data);
  lease->job = job;
  lease->claim = (ProtobufCBinaryData){newer->claim.len, claim};
  if (newer->claim.len > 0) memcpy(claim, newer->claim.data, newer->claim.len);
  return true;
}
