#include "core/device.h"

#include <stdlib.h>
#include <string.h>

#include "core/scheduler.h"
#include "core/trace.h"
#include "fuse/group.h"
#include "net/hold.h"
#include "net/lease.h"
#include "session/connection.h"
#include "session/lock.h"
#include "session/progress.h"
#include "settings/settings.h"
#include "util/log.h"
#include "util/os.h"
#include "util/sizes.h"

enum { REDIAL_PAUSE_FACTOR = 5 };

static const int64_t LONGEST_LOAD_PAUSE_NS = 2 * NS_PER_S;

/* Held while a broker is asked for the lease, and taken before the lock. */
static pthread_mutex_t leasing = PTHREAD_MUTEX_INITIALIZER;

static void keep(void *self) { (void)self; }

const object_kind device_kind = {"device", CL_INVALID_DEVICE, keep};

struct _cl_platform_id the_platform = {.base = {.dispatch = &api_dispatch}};

const ProtobufCBinaryData *property_find(Clpool__Property *const *properties, size_t count,
                                         cl_uint name) {
  for (size_t i = 0; i < count; i++) {
    if (properties[i]->name == name) return &properties[i]->value;
  }
  return NULL;
}

const ProtobufCBinaryData *device_property(cl_device_id device, cl_device_info name) {
  const ProtobufCBinaryData *own =
      property_find(device->leased->overrides, device->leased->n_overrides, name);
  if (own) return own;
  return property_find(device->description->properties, device->description->n_properties, name);
}

uint64_t property_number(const ProtobufCBinaryData *value) {
  uint64_t number = 0;
  if (value && value->len > 0) memcpy(&number, value->data, size_min(value->len, sizeof number));
  return number;
}

uint64_t device_number(cl_device_id device, cl_device_info name) {
  return property_number(device_property(device, name));
}

bool device_has_type(cl_device_id device, cl_device_type wanted) {
  if ((cl_uint)wanted == CL_DEVICE_TYPE_ALL) return true;
  if ((wanted & CL_DEVICE_TYPE_DEFAULT) && device == the_platform.devices[0]) return true;
  return (device_number(device, CL_DEVICE_TYPE) & wanted & ~(cl_device_type)CL_DEVICE_TYPE_DEFAULT);
}

size_t device_most_allocation(cl_device_id device, cl_mem_flags flags) {
  bool is_lifted = (flags & UNRESTRICTED_SIZE) && device->description->takes_unrestricted_size;
  return is_lifted ? device_number(device, CL_DEVICE_GLOBAL_MEM_SIZE) : device->most_allocation;
}

ProtobufCBinaryData device_image_formats(cl_device_id device, cl_mem_flags access,
                                         cl_mem_object_type type) {
  for (size_t i = 0; i < device->description->n_image_formats; i++) {
    const Clpool__ImageFormats *listed = device->description->image_formats[i];
    if (listed->access == access && listed->image_type == type) return listed->formats;
  }
  return (ProtobufCBinaryData){0};
}

bool device_supports_format(cl_device_id device, cl_mem_flags access, cl_mem_object_type type,
                            cl_image_format format) {
  ProtobufCBinaryData formats = device_image_formats(device, access, type);
  for (size_t at = 0; at + sizeof format <= formats.len; at += sizeof format) {
    if (memcmp(formats.data + at, &format, sizeof format) == 0) return true;
  }
  return false;
}

bool device_fits_image(cl_device_id device, cl_mem_object_type type, const size_t extent[3]) {
  cl_device_info limits[3] = {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT,
                              CL_DEVICE_IMAGE_MAX_ARRAY_SIZE};
  if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER) limits[0] = CL_DEVICE_IMAGE_MAX_BUFFER_SIZE;
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) limits[1] = CL_DEVICE_IMAGE_MAX_ARRAY_SIZE;
  if (type == CL_MEM_OBJECT_IMAGE3D) {
    limits[0] = CL_DEVICE_IMAGE3D_MAX_WIDTH;
    limits[1] = CL_DEVICE_IMAGE3D_MAX_HEIGHT;
    limits[2] = CL_DEVICE_IMAGE3D_MAX_DEPTH;
  }
  for (size_t i = 0; i < 3; i++) {
    if (extent[i] > size_max(1, device_number(device, limits[i]))) return false;
  }
  return true;
}

/* From "OpenCL MAJOR.MINOR ...", which every version of the specification requires. */
static cl_version version_of(cl_device_id device) {
  const ProtobufCBinaryData *text = device_property(device, CL_DEVICE_VERSION);
  if (!text || text->len < sizeof "OpenCL 1.2") return CL_MAKE_VERSION(1, 2, 0);
  return CL_MAKE_VERSION((cl_uint)(text->data[7] - '0'), (cl_uint)(text->data[9] - '0'), 0);
}

static cl_device_id new_device(const Clpool__Lease *lease, size_t index, node *nodes) {
  cl_device_id device = object_new(&device_kind, sizeof *device);
  if (!device) return NULL;
  device->face = device;
  device->leased = lease->devices[index];
  device->node = &nodes[device->leased->node];
  device->description = lease->descriptions[device->leased->description];
  device->version = version_of(device);
  device->max_group_size = device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  device->local_memory_size = device_number(device, CL_DEVICE_LOCAL_MEM_SIZE);
  device->has_32_bit_addresses = device_number(device, CL_DEVICE_ADDRESS_BITS) == 32;
  device->most_allocation = device_number(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device->base_alignment = size_max(1, device_number(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
  if (device->description->takes_any_offset) device->base_alignment = 1;
  const ProtobufCBinaryData *sizes = device_property(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  if (sizes && sizes->len > 0) {
    memcpy(device->max_item_sizes, sizes->data,
           size_min(sizes->len, sizeof device->max_item_sizes));
  }
  return object_publish(device) == CL_SUCCESS ? device : NULL;
}

static bool add_devices(const Clpool__Lease *lease) {
  static node *nodes;
  nodes = calloc(lease->n_nodes + 1, sizeof *nodes);
  the_platform.devices = calloc(lease->n_devices + 1, sizeof(cl_device_id));
  if (!nodes || !the_platform.devices) return false;
  for (size_t i = 0; i < lease->n_nodes; i++) nodes[i].leased = lease->nodes[i];
  for (size_t i = 0; i < lease->n_devices; i++) {
    the_platform.devices[i] = new_device(lease, i, nodes);
    if (!the_platform.devices[i]) return false;
  }
  the_platform.lease = lease;
  the_platform.device_count = (cl_uint)lease->n_devices;
  if (settings_get()->fuse) fuse_group_devices();
  return true;
}

/* The child of a process that has only listed devices is an heir: it can open its own sessions. */
static void before_fork(void) {
  lock_acquire(NULL);
  hold_before_fork(!progress_has_started());
  descriptor_before_fork();
}

static void after_fork_in_parent(void) {
  descriptor_after_fork_in_parent();
  hold_after_fork_in_parent();
  lock_release();
}

static void after_fork_in_child(void) {
  pthread_mutex_init(&leasing, NULL);
  descriptor_after_fork_in_child(hold_after_fork_in_child(!progress_has_started()));
  if (progress_has_started()) {
    progress_forget_after_fork();
    object_forget_all();
    the_platform.device_count = 0;
  }
  lock_release();
}

static void watch_forks(void) {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static bool load(void) {
  const Clpool__Lease *lease = lease_acquire();
  if (!lease) return false;
  lock_acquire(NULL);
  trace_start();
  if (!add_devices(lease)) log_line(LOG_ERROR, "no devices: this process is out of memory");
  lock_release();
  return true;
}

void platform_load_devices(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static atomic_bool is_loaded;
  static int64_t paused_until_ns;
  if (is_loaded) return;
  pthread_once(&once, watch_forks);
  pthread_mutex_lock(&leasing);
  int64_t start_ns = os_now_ns();
  if (!is_loaded && start_ns >= paused_until_ns) {
    is_loaded = load();
    /* Loaders and programs ask several times in a row, and should wait for a slow failure once. */
    int64_t took_ns = os_now_ns() - start_ns;
    paused_until_ns =
        os_now_ns() + (took_ns < LONGEST_LOAD_PAUSE_NS ? took_ns : LONGEST_LOAD_PAUSE_NS);
  }
  pthread_mutex_unlock(&leasing);
}

/* Lets go of the lock. */
static bool holds_job(void) {
  if (!hold_is_inherited()) return true;
  call *current = lock_release();
  pthread_mutex_lock(&leasing);
  bool holds = lease_take_over();
  pthread_mutex_unlock(&leasing);
  lock_acquire(current);
  return holds;
}

/* Nothing is torn down: other libraries' destructors may still make calls. */
__attribute__((destructor)) static void at_exit(void) {
  /* A signal handler may have called exit in the middle of one of our calls. */
  if (!lock_acquire_soon()) return;
  if (progress_has_started()) progress_announce_exit();
  hold_announce_exit();
  trace_finish();
  lock_release();
}

static bool is_not_dialing(void *self) { return !((node *)self)->is_dialing; }

static session *node_session(node *self) {
  progress_wait(is_not_dialing, self);
  if (self->session && self->session->state != SESSION_LOST) return self->session;
  if (os_now_ns() < self->undialed_until_ns) return NULL;
  self->is_dialing = true;
  int64_t start_ns = os_now_ns();
  lock_call()->round_trips++;
  self->session = holds_job() ? connection_open(self->leased, &scheduler_listener) : NULL;
  self->is_dialing = false;
  /* A quick refusal may as well be asked for again. */
  if (!self->session)
    self->undialed_until_ns = os_now_ns() + REDIAL_PAUSE_FACTOR * (os_now_ns() - start_ns);
  progress_notify();
  return self->session;
}

session *device_session(cl_device_id self) {
  session *opened = node_session(self->node);
  const Clpool__Welcome *welcome = opened ? opened->welcome->welcome : NULL;
  for (size_t i = 0; welcome && i < welcome->n_missing; i++) {
    if (welcome->missing[i]->device != self->leased->index) continue;
    if (self->missed_by != opened) {
      log_line(LOG_ERROR, "node %s: %s", self->node->leased->name, welcome->missing[i]->reason);
    }
    self->missed_by = opened;
    return NULL;
  }
  return opened;
}
