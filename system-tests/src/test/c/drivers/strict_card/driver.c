// The entry point, the settings, and what the other files share.
#include <dlfcn.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "card.h"

cl_icd_dispatch pocl;
struct settings settings;
struct card cards[MAX_CARDS];
unsigned card_count;

static void *(*pocl_address)(const char *);
static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;

_Noreturn void die(const char *why) {
  fprintf(stderr, "strict card: %s\n", why);
  abort();
}

void report(const struct card *card, const char *format, ...) {
  if (!settings.logs || !card) return;
  char text[128];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fprintf(stderr, "strict card %u: %s\n", card->number, text);
}

cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out) {
  if (out && room < size) return CL_INVALID_VALUE;
  if (out) memcpy(out, value, size);
  if (size_out) *size_out = size;
  return CL_SUCCESS;
}

void *refuse(cl_int code, cl_int *status) {
  if (status) *status = code;
  return NULL;
}

void *allocate(size_t size) {
  void *memory = calloc(1, size);
  if (!memory) die("out of host memory");
  return memory;
}

struct noted {
  uintptr_t handle;
  void *note;
};

static int by_handle(const void *left, const void *right) {
  uintptr_t a = ((const struct noted *)left)->handle;
  uintptr_t b = ((const struct noted *)right)->handle;
  return (a > b) - (a < b);
}

void *find_note(void **tree, const void *handle) {
  pthread_mutex_lock(&notes_lock);
  struct noted **found = tfind(&(struct noted){(uintptr_t)handle, NULL}, tree, by_handle);
  void *note = found ? (*found)->note : NULL;
  pthread_mutex_unlock(&notes_lock);
  return note;
}

void *swap_note(void **tree, const void *handle, void *note) {
  struct noted key = {(uintptr_t)handle, note};
  pthread_mutex_lock(&notes_lock);
  struct noted **found = tfind(&key, tree, by_handle);
  struct noted *old = found ? *found : NULL;
  if (old) tdelete(&key, tree, by_handle);
  if (note && !tsearch(memcpy(allocate(sizeof key), &key, sizeof key), tree, by_handle)) {
    die("out of host memory");
  }
  pthread_mutex_unlock(&notes_lock);
  void *replaced = old ? old->note : NULL;
  free(old);
  return replaced;
}

static size_t number(const char *name, size_t otherwise) {
  const char *value = getenv(name);
  return value ? strtoul(value, NULL, 10) : otherwise;
}

// A list such as "0 1! 2", or the file that holds one.
static void read_cards(void) {
  char line[128] = "";
  const char *list = getenv("POCL_STRICT_CARDS");
  if (!list) list = "0";
  if (list[0] == '/') {
    FILE *file = fopen(list, "re");
    if (!file || !fgets(line, sizeof line, file)) die("cannot read the file of POCL_STRICT_CARDS");
    fclose(file);
    list = line;
  }
  for (list += strspn(list, " \n"); *list; list += strspn(list, " \n!")) {
    char *end = NULL;
    unsigned long card = strtoul(list, &end, 10);
    if (end == list || card > 200 || card_count == MAX_CARDS) {
      die("POCL_STRICT_CARDS must be at most 8 numbers up to 200, with spaces between");
    }
    cards[card_count].number = (unsigned)card;
    cards[card_count++].busy = *end == '!';
    list = end;
  }
  if (card_count == 0) die("POCL_STRICT_CARDS names no card");
}

static void start(void) {
  settings = (struct settings){
      .memory_bytes = number("POCL_STRICT_MEMORY_MIB", 2048) * MIB,
      .context_bytes = number("POCL_STRICT_CONTEXT_MIB", 32) * MIB,
      .logs = number("POCL_STRICT_LOG", 0),
      .spins = number("POCL_STRICT_SPIN", 0),
      .links_without_argument_info = number("POCL_STRICT_BARE_LINKS", 0),
      .copies_svm = number("POCL_STRICT_SVM_COPIES", 0),
  };
  read_cards();
  char devices[] = "pthread pthread pthread pthread pthread pthread pthread pthread ";
  devices[card_count * strlen("pthread ") - 1] = '\0';
  setenv("POCL_DEVICES", devices, 1);

  void *library = dlopen("libpocl.so.2", RTLD_NOW);
  if (!library) die("cannot load PoCL; install pocl-opencl-icd");
  pocl_address = dlsym(library, "clGetExtensionFunctionAddress");
  clIcdGetPlatformIDsKHR_fn list_platforms = pocl_address("clIcdGetPlatformIDsKHR");
  cl_platform_id platform = NULL;
  if (list_platforms(1, &platform, NULL) != CL_SUCCESS) die("PoCL has no platform");
  cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
  pocl = *table;

  cl_device_id found[MAX_CARDS];
  cl_uint count = 0;
  pocl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_CARDS, found, &count);
  if (count != card_count) die("PoCL was loaded before, with other devices");
  for (unsigned i = 0; i < card_count; i++) cards[i].device = found[i];

  size_t into_page = (uintptr_t)table % (size_t)getpagesize();
  if (mprotect((char *)table - into_page, into_page + sizeof *table, PROT_READ | PROT_WRITE)) {
    die("cannot write to PoCL's dispatch table");
  }
  patch_devices(table);
  patch_memory(table);
  patch_svm(table);
  patch_transfers(table);
  patch_maps(table);
  patch_kernels(table);
  patch_waits(table);
  const char *engine = getenv("POCL_STRICT_ENGINE");
  if (engine) start_engines(engine);
}

__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *func_name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  return pocl_address(func_name);
}
