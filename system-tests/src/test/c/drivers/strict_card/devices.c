// What the cards say of themselves, their memory, and the contexts that take some of it.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "card.h"

#define NVIDIA 0x10DE
#define NO_VENDOR 0xCA8D

static const cl_name_version EXTENSIONS[] = {
    {CL_MAKE_VERSION(1, 0, 0), "cl_khr_device_uuid"},
    {CL_MAKE_VERSION(1, 0, 0), "cl_khr_pci_bus_info"},
    {CL_MAKE_VERSION(1, 0, 0), "cl_amd_device_attribute_query"},
};

struct card *card_of(cl_device_id device) {
  for (unsigned i = 0; i < card_count; i++) {
    if (cards[i].device == device) return &cards[i];
  }
  return NULL;
}

struct card *card_of_queue(cl_command_queue queue) {
  cl_device_id device = NULL;
  pocl.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
  return card_of(device);
}

// Guards each card's use of memory.
static pthread_mutex_t memory_lock = PTHREAD_MUTEX_INITIALIZER;

bool take_memory(struct card *card, size_t bytes) {
  pthread_mutex_lock(&memory_lock);
  bool fits = bytes <= settings.memory_bytes - card->used_bytes &&
              hold_shared_memory(card, card->used_bytes + bytes);
  if (fits) card->used_bytes += bytes;
  hold_shared_memory(card, card->used_bytes);
  pthread_mutex_unlock(&memory_lock);
  return fits;
}

void return_memory(struct card *card, size_t bytes) {
  pthread_mutex_lock(&memory_lock);
  card->used_bytes -= bytes;
  hold_shared_memory(card, card->used_bytes);
  pthread_mutex_unlock(&memory_lock);
}

static cl_int extensions(cl_device_id device, cl_device_info name, size_t room, void *out,
                         size_t *size_out) {
  size_t size = 0;
  cl_int status = pocl.clGetDeviceInfo(device, name, 0, NULL, &size);
  if (status != CL_SUCCESS) return status;
  char *all = allocate(size + sizeof EXTENSIONS);
  pocl.clGetDeviceInfo(device, name, size, all, NULL);
  if (name == CL_DEVICE_EXTENSIONS) {
    char *end = strchr(all, '\0');
    for (size_t i = 0; i < COUNT(EXTENSIONS); i++)
      end = stpcpy(stpcpy(end, " "), EXTENSIONS[i].name);
    size = (size_t)(end + 1 - all);
  } else {
    memcpy(all + size, EXTENSIONS, sizeof EXTENSIONS);
    size += sizeof EXTENSIONS;
  }
  status = answer(all, size, room, out, size_out);
  free(all);
  return status;
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void *out,
                          size_t *size_out) {
  const struct card *card = card_of(device);
  if (!card) return pocl.clGetDeviceInfo(device, name, room, out, size_out);
  size_t free_kib = (settings.memory_bytes - card->used_bytes) / KIB;
  switch (name) {
    case CL_DEVICE_TYPE:
      return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_NAME:
    case CL_DEVICE_BOARD_NAME_AMD:
      return ANSWER(char[], "Strict card");
    case CL_DEVICE_VENDOR_ID:
      return ANSWER(cl_uint, settings.spins ? NVIDIA : NO_VENDOR);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
      return ANSWER(cl_bool, CL_FALSE);
    case CL_DEVICE_SVM_CAPABILITIES:
      return ANSWER(cl_device_svm_capabilities, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
      return ANSWER(cl_ulong, settings.memory_bytes);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
      return ANSWER(cl_ulong, settings.memory_bytes / 4);
    case CL_DEVICE_GLOBAL_FREE_MEMORY_AMD:
      if (out && room < 2 * sizeof free_kib) return ANSWER(size_t, free_kib);
      return ANSWER(size_t[], free_kib, free_kib);
    case CL_DEVICE_WAVEFRONT_WIDTH_AMD:
      return ANSWER(cl_uint, WAVEFRONT);
    case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return ANSWER(size_t, WAVEFRONT);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return ANSWER(size_t, DEVICE_GROUP_LIMIT);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
      return ANSWER(size_t[], KERNEL_GROUP_LIMIT, KERNEL_GROUP_LIMIT, KERNEL_GROUP_LIMIT);
    case CL_DEVICE_UUID_KHR:
      return ANSWER(cl_uchar[CL_UUID_SIZE_KHR], 0xCA, 0x8D, [15] = (cl_uchar)card->number);
    case CL_DRIVER_UUID_KHR:
      return ANSWER(cl_uchar[CL_UUID_SIZE_KHR], 0xCA, 0x8D, 0xD1);
    case CL_DEVICE_LUID_VALID_KHR:
      return ANSWER(cl_bool, CL_FALSE);
    case CL_DEVICE_LUID_KHR:
      return ANSWER(cl_uchar[CL_LUID_SIZE_KHR], 0);
    case CL_DEVICE_NODE_MASK_KHR:
      return ANSWER(cl_uint, 0);
    // A domain that no host has, so that it is never taken for a real card.
    case CL_DEVICE_PCI_BUS_INFO_KHR:
      return ANSWER(cl_uint[], 0xCA8D, card->number + 1, 0, 0);
    case CL_DEVICE_EXTENSIONS:
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
      return extensions(device, name, room, out, size_out);
    default:
      return pocl.clGetDeviceInfo(device, name, room, out, size_out);
  }
}

// PoCL knows the cards as processors, and has no GPU.
static cl_device_type swapped(cl_device_type type) {
  cl_device_type both = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU;
  return (type & both) == both || !(type & both) ? type : type ^ both;
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                         cl_device_id *devices, cl_uint *count) {
  return pocl.clGetDeviceIDs(platform, swapped(type), room, devices, count);
}

static void CL_CALLBACK context_gone(cl_context context, void *opened) {
  (void)context;
  struct card *card = opened;
  return_memory(card, settings.context_bytes);
  report(card, "context closed");
}

static cl_context open_on_cards(cl_context context, cl_int *status) {
  if (!context) return NULL;
  cl_device_id devices[MAX_CARDS];
  size_t size = 0;
  pocl.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, &size);
  for (size_t i = 0; i < size / sizeof(cl_device_id); i++) {
    struct card *card = card_of(devices[i]);
    if (!card) continue;
    if (card->busy || !take_memory(card, settings.context_bytes)) {
      report(card, "context refused");
      pocl.clReleaseContext(context);
      return refuse(card->busy ? CL_DEVICE_NOT_AVAILABLE : CL_OUT_OF_RESOURCES, status);
    }
    report(card, "context opened");
    pocl.clSetContextDestructorCallback(context, context_gone, card);
  }
  return context;
}

typedef void(CL_CALLBACK *notify_fn)(const char *, const void *, size_t, void *);

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices, notify_fn notify, void *data,
                                 cl_int *status) {
  return open_on_cards(pocl.clCreateContext(properties, count, devices, notify, data, status),
                       status);
}

static cl_context create_context_from_type(const cl_context_properties *properties,
                                           cl_device_type type, notify_fn notify, void *data,
                                           cl_int *status) {
  return open_on_cards(
      pocl.clCreateContextFromType(properties, swapped(type), notify, data, status), status);
}

void patch_devices(cl_icd_dispatch *table) {
  table->clGetDeviceInfo = device_info;
  table->clGetDeviceIDs = device_ids;
  table->clCreateContext = create_context;
  table->clCreateContextFromType = create_context_from_type;
}
