#include "backend/remote/net/openssl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/os.h"

/* OPENSSL_INIT_NO_ATEXIT: the library outlives the program's exit handlers, which may call us. */
static const uint64_t INIT_NO_ATEXIT = 0x00080000;

openssl_functions openssl;

static bool loaded;
static pid_t loading_process;
static atomic_bool shut_down;
static atomic_int users;
static void (*_Atomic last_words)(void);

void openssl_before_shutdown(void (*call)(void)) { last_words = call; }

/* A program that started OpenSSL before us has it cleaned up at exit, under our threads. Their
 * calls get time to finish, and later ones fail instead of crashing. */
static void on_library_cleanup(void) {
  void (*call)(void) = last_words;
  if (call) call();
  atomic_store(&shut_down, true);
  if (getpid() != loading_process) return;
  int64_t deadline_ns = os_now_ns() + NS_PER_S;
  while (atomic_load(&users) > 0 && os_now_ns() < deadline_ns) os_sleep_ns(NS_PER_MS);
}

static bool resolve_all(void *library) {
#define OPENSSL_SYMBOL(result, name, parameters) {#name, offsetof(openssl_functions, name)},
  static const struct {
    const char *name;
    size_t offset;
  } SYMBOLS[] = {OPENSSL_FUNCTIONS(OPENSSL_SYMBOL)};
  for (size_t i = 0; i < sizeof SYMBOLS / sizeof *SYMBOLS; i++) {
    void *function = dlsym(library, SYMBOLS[i].name);
    if (!function) return false;
    memcpy((char *)&openssl + SYMBOLS[i].offset, (const void *)&function, sizeof function);
  }
  return true;
}

static void load(void) {
  static const char *const NAMES[] = {"libssl.so.3", "libssl.so.1.1", "libssl.so.4"};
  void *library = NULL;
  for (size_t i = 0; !loaded && i < sizeof NAMES / sizeof *NAMES; i++) {
    library = dlopen(NAMES[i], RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    loaded = library && resolve_all(library) && openssl.OPENSSL_init_ssl(INIT_NO_ATEXIT, NULL);
  }
  loading_process = getpid();
  /* Version 4 has no such handlers. */
  int (*at_cleanup)(void (*)(void)) = loaded ? dlsym(library, "OPENSSL_atexit") : NULL;
  if (at_cleanup) at_cleanup(on_library_cleanup);
}

bool openssl_enter(problem *why) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (!loaded) {
    return problem_set(why,
                       "this link needs OpenSSL, and none of libssl.so.3, libssl.so.1.1 and "
                       "libssl.so.4 loads; install it (Debian: libssl3)");
  }
  atomic_fetch_add(&users, 1);
  if (!atomic_load(&shut_down)) return true;
  openssl_leave();
  return problem_set(why, "the program has shut OpenSSL down");
}

void openssl_leave(void) { atomic_fetch_sub(&users, 1); }

bool openssl_mac(byte_span key, const byte_span *parts, size_t count,
                 uint8_t mac[OPENSSL_DIGEST_SIZE], problem *why) {
  size_t size = 0;
  for (size_t i = 0; i < count; i++) size += parts[i].size;
  uint8_t *joined = malloc(size + 1);
  if (!joined) return problem_out_of_memory(why);
  uint8_t *end = joined;
  for (size_t i = 0; i < count; i++) {
    if (parts[i].size > 0) end = mempcpy(end, parts[i].bytes, parts[i].size);
  }
  bool made = openssl_enter(why);
  if (made) {
    made = openssl.HMAC(openssl.EVP_sha256(), key.bytes, (int)key.size, joined, size, mac, NULL) ||
           problem_set(why, "OpenSSL offers no HMAC-SHA256; check its configuration");
    openssl_leave();
  }
  free(joined);
  return made;
}

bool openssl_macs_equal(const uint8_t mac[OPENSSL_DIGEST_SIZE], byte_span other) {
  problem ignored;
  if (other.size != OPENSSL_DIGEST_SIZE || !openssl_enter(&ignored)) return false;
  bool equal = openssl.CRYPTO_memcmp(mac, other.bytes, other.size) == 0;
  openssl_leave();
  return equal;
}
