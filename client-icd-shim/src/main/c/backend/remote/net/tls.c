/* OpenSSL never touches the socket. It reads and writes two buffers here, so that no SIGPIPE is
 * raised and one system call carries many records. */
#include "backend/remote/net/tls.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/os.h"

/* From OpenSSL's headers; the same in 1.1.1 and 3. */
enum {
  BIO_TYPE_SOURCE_SINK = 0x0400,
  BIO_FLAGS_RETRY_READ = 0x01 | 0x08,
  BIO_CTRL_FLUSH = 11,
  SSL_CTRL_SET_MIN_PROTO_VERSION = 123,
  TLS1_3_VERSION = 0x0304,
  X509_V_FLAG_NO_CHECK_TIME = 0x200000,
};

enum {
  /* A broker takes 4 KiB before a login. */
  MOST_HELLO_BYTES = 4000,
  RECORD_SIZE = 16 << 10,
  /* Enough to spread a system call's cost, and little enough to stay in the cache. */
  BATCH_RECORDS = 8,
  /* A record grows by 22 bytes; the rest is room for a key update or an alert. */
  BUFFER_SIZE = BATCH_RECORDS * RECORD_SIZE + 2048,
};

typedef struct {
  size_t start;
  size_t end;
  uint8_t bytes[BUFFER_SIZE];
} byte_queue;

struct tls {
  void *ssl;
  descriptor *socket;
  /* Why the link is dead; empty while it lives. */
  problem failure;
  bool socket_failed;

  /* Whether OpenSSL's last call stopped for want of input, and whether it may read the socket. */
  bool starved;
  bool may_receive;
  bool has_plaintext;
  byte_queue in;

  /* The records in `out`. Their plaintext counts as sent only once the socket has all of a record,
   * so the caller keeps polling, and never hears an answer to bytes that it thinks unsent. */
  struct {
    size_t plain_size;
    size_t end;
  } records[BATCH_RECORDS];
  int record_count;
  int records_sent;
  byte_queue out;
  uint8_t gathered[RECORD_SIZE];
};

/* A position in a caller's parts. */
typedef struct {
  const struct iovec *part;
  const struct iovec *end;
  size_t offset;
} cursor;

static void *client_context;
static void *buffer_method;

/* Also passes over empty parts. */
static void advance(cursor *at, size_t size) {
  at->offset += size;
  while (at->part < at->end && at->offset >= at->part->iov_len) at->offset -= at->part++->iov_len;
}

static cursor cursor_at_start(const struct iovec *parts, int count) {
  cursor at = {parts, parts + count, 0};
  advance(&at, 0);
  return at;
}

static uint8_t *bytes_at(const cursor *at) { return (uint8_t *)at->part->iov_base + at->offset; }

static size_t size_at(const cursor *at, size_t limit) {
  size_t size = at->part->iov_len - at->offset;
  return size < limit ? size : limit;
}

static bool failed(const tls *self) { return self->failure.text[0] != '\0'; }

static void fail_socket(tls *self, const char *reason) {
  self->socket_failed = true;
  problem_set(&self->failure, "%s", reason);
}

/* Leaves nothing in the thread's error queue, which belongs to the program. */
static void fail_protocol(tls *self) {
  const char *reason = openssl.ERR_reason_error_string(openssl.ERR_peek_last_error());
  if (!failed(self))
    problem_set(&self->failure, "TLS: %s", reason ? reason : "the link was closed");
  openssl.ERR_clear_error();
}

static void fill(tls *self) {
  ssize_t got = TEMP_FAILURE_RETRY(
      recv(descriptor_number(self->socket), self->in.bytes, BUFFER_SIZE, MSG_DONTWAIT));
  self->in.start = 0;
  self->in.end = got > 0 ? (size_t)got : 0;
  if (got == 0) fail_socket(self, "the connection was closed");
  if (got < 0 && !descriptor_is_only_delayed(self->socket)) fail_socket(self, strerror(errno));
}

/* True if nothing is left to send. */
static bool flush(tls *self) {
  byte_queue *out = &self->out;
  if (out->start == out->end) return true;
  ssize_t sent = TEMP_FAILURE_RETRY(send(descriptor_number(self->socket), out->bytes + out->start,
                                         out->end - out->start, MSG_NOSIGNAL | MSG_DONTWAIT));
  if (sent > 0) out->start += (size_t)sent;
  if (sent < 0 && !descriptor_is_only_delayed(self->socket)) fail_socket(self, strerror(errno));
  return out->start == out->end;
}

static int buffer_read(void *bio, char *bytes, int size) {
  tls *self = openssl.BIO_get_data(bio);
  if (self->in.start == self->in.end && self->may_receive) fill(self);
  size_t taken = self->in.end - self->in.start;
  self->starved = taken == 0;
  if (self->starved) {
    openssl.BIO_set_flags(bio, BIO_FLAGS_RETRY_READ);
    return -1;
  }
  openssl.BIO_clear_flags(bio, BIO_FLAGS_RETRY_READ);
  if (taken > (size_t)size) taken = (size_t)size;
  memcpy(bytes, self->in.bytes + self->in.start, taken);
  self->in.start += taken;
  return (int)taken;
}

static int buffer_write(void *bio, const char *bytes, int size) {
  tls *self = openssl.BIO_get_data(bio);
  openssl.BIO_clear_flags(bio, BIO_FLAGS_RETRY_READ);
  if ((size_t)size > BUFFER_SIZE - self->out.end) return -1;
  memcpy(self->out.bytes + self->out.end, bytes, (size_t)size);
  self->out.end += (size_t)size;
  return size;
}

static long buffer_control(void *bio, int command, long number, void *pointer) {
  (void)bio;
  (void)number;
  (void)pointer;
  return command == BIO_CTRL_FLUSH;
}

static void make_client_context(void) {
  buffer_method =
      openssl.BIO_meth_new(openssl.BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "clpool");
  void *context = openssl.SSL_CTX_new(openssl.TLS_client_method());
  if (!buffer_method || !context) return;
  openssl.BIO_meth_set_read(buffer_method, buffer_read);
  openssl.BIO_meth_set_write(buffer_method, buffer_write);
  openssl.BIO_meth_set_ctrl(buffer_method, buffer_control);
  /* The fastest first. If a system's policy forbids the list, its own stays. */
  openssl.SSL_CTX_set_ciphersuites(
      context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
  if (openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, NULL)) {
    client_context = context;
  }
}

static bool attach(tls *self) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_client_context);
  self->ssl = client_context ? openssl.SSL_new(client_context) : NULL;
  void *bio = self->ssl ? openssl.BIO_new(buffer_method) : NULL;
  if (!bio) return false;
  openssl.BIO_set_data(bio, self);
  openssl.BIO_set_init(bio, 1);
  openssl.SSL_set_bio(self->ssl, bio, bio);
  return true;
}

static bool has_fingerprint(const void *certificate, const uint8_t *fingerprint) {
  uint8_t digest[OPENSSL_DIGEST_SIZE];
  return openssl.X509_digest(certificate, openssl.EVP_sha256(), digest, NULL) &&
         memcmp(digest, fingerprint, sizeof digest) == 0;
}

/* Dates are not checked: trust comes from the pin, and a guest's clock is often wrong. */
static bool descends_from(void *chain, void *authority) {
  void *store = openssl.X509_STORE_new();
  void *check = openssl.X509_STORE_CTX_new();
  bool valid =
      store && check && openssl.X509_STORE_add_cert(store, authority) &&
      openssl.X509_STORE_set_flags(store, X509_V_FLAG_NO_CHECK_TIME) &&
      openssl.X509_STORE_CTX_init(check, store, openssl.OPENSSL_sk_value(chain, 0), chain) &&
      openssl.X509_verify_cert(check) == 1;
  openssl.X509_STORE_CTX_free(check);
  openssl.X509_STORE_free(store);
  openssl.ERR_clear_error();
  return valid;
}

/* The handshake has shown that the server holds the key of the chain's first certificate. */
static bool is_pinned(const tls *self, tls_pin pin, const uint8_t *fingerprint) {
  void *chain = openssl.SSL_get_peer_cert_chain(self->ssl);
  int count = chain ? openssl.OPENSSL_sk_num(chain) : 0;
  for (int i = 0; i < count; i++) {
    void *certificate = openssl.OPENSSL_sk_value(chain, i);
    if (has_fingerprint(certificate, fingerprint)) {
      return pin == TLS_PIN_SERVER ? i == 0 : descends_from(chain, certificate);
    }
  }
  return false;
}

/* Goes as far as the input allows. True once the server has proved itself. */
static bool step_handshake(tls *self, tls_pin pin, const uint8_t *fingerprint) {
  if (!openssl_enter(&self->failure)) return false;
  self->starved = false;
  bool done = (self->ssl || attach(self)) && openssl.SSL_connect(self->ssl) == 1;
  if (!done && !self->starved) fail_protocol(self);
  if (done && !is_pinned(self, pin, fingerprint)) {
    done = problem_set(&self->failure, "%s",
                       pin == TLS_PIN_SERVER
                           ? "the worker's certificate is not the one that its agent named"
                           : "its certificate is not from the authority that the token names; "
                             "check that the token and the address belong to the same pool");
  }
  openssl_leave();
  return done;
}

tls *tls_begin(descriptor *socket, blob *hello) {
  tls *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  self->socket = socket;
  /* With no input it stops before there is a certificate to check. */
  step_handshake(self, TLS_PIN_SERVER, (const uint8_t[OPENSSL_DIGEST_SIZE]){0});
  if (failed(self) || self->out.end > MOST_HELLO_BYTES) {
    tls_free(self);
    return NULL;
  }
  *hello = (blob){self->out.end, self->out.bytes};
  self->out.end = 0;
  return self;
}

tls_outcome tls_connect(descriptor *socket, tls_pin pin,
                        const uint8_t fingerprint[OPENSSL_DIGEST_SIZE], int64_t deadline_ns,
                        tls **result, problem *why) {
  tls *self = *result ? *result : calloc(1, sizeof *self);
  *result = NULL;
  if (!self) {
    problem_out_of_memory(why);
    return TLS_INTERRUPTED;
  }
  self->socket = socket;
  self->may_receive = true;
  for (bool done = false; !failed(self);) {
    done = done || step_handshake(self, pin, fingerprint);
    bool flushed = !failed(self) && flush(self);
    if (flushed && done) {
      *result = self;
      return TLS_ESTABLISHED;
    }
    if (!failed(self) &&
        !os_wait_for(descriptor_number(socket), flushed ? POLLIN : POLLOUT, deadline_ns)) {
      fail_socket(self, "no answer to the TLS handshake");
    }
  }
  tls_outcome outcome = self->socket_failed ? TLS_INTERRUPTED : TLS_REJECTED;
  *why = self->failure;
  tls_free(self);
  return outcome;
}

/* The plaintext of the next record: in place where one part fills it or is the last. */
static const uint8_t *take_record(tls *self, cursor *at, size_t *size) {
  const uint8_t *in_place = bytes_at(at);
  *size = size_at(at, RECORD_SIZE);
  advance(at, *size);
  if (*size == RECORD_SIZE || at->part == at->end) return in_place;
  memcpy(self->gathered, in_place, *size);
  while (*size < RECORD_SIZE && at->part < at->end) {
    size_t more = size_at(at, RECORD_SIZE - *size);
    memcpy(self->gathered + *size, bytes_at(at), more);
    *size += more;
    advance(at, more);
  }
  return self->gathered;
}

static void encrypt_batch(tls *self, cursor at) {
  self->record_count = self->records_sent = 0;
  self->out.start = self->out.end = 0;
  if (!openssl_enter(&self->failure)) return;
  while (self->record_count < BATCH_RECORDS && at.part < at.end) {
    size_t size = 0;
    const uint8_t *plain = take_record(self, &at, &size);
    if (openssl.SSL_write(self->ssl, plain, (int)size) != (int)size) {
      fail_protocol(self);
      break;
    }
    self->records[self->record_count].plain_size = size;
    self->records[self->record_count++].end = self->out.end;
  }
  openssl_leave();
}

static ssize_t conclude(const tls *self, size_t moved, problem *why) {
  if (moved > 0 || !failed(self)) return (ssize_t)moved;
  *why = self->failure;
  return -1;
}

ssize_t tls_send(tls *self, const struct iovec *parts, int count, problem *why) {
  cursor at = cursor_at_start(parts, count);
  size_t moved = 0;
  while (!failed(self) && at.part < at.end) {
    if (self->out.start == self->out.end) encrypt_batch(self, at);
    bool flushed = !failed(self) && flush(self);
    for (; self->records_sent < self->record_count; self->records_sent++) {
      if (self->records[self->records_sent].end > self->out.start) break;
      moved += self->records[self->records_sent].plain_size;
      advance(&at, self->records[self->records_sent].plain_size);
    }
    if (!flushed) break;
  }
  return conclude(self, moved, why);
}

ssize_t tls_receive(tls *self, const struct iovec *parts, int count, problem *why) {
  if (failed(self) || !openssl_enter(&self->failure)) return conclude(self, 0, why);
  size_t moved = 0;
  for (cursor at = cursor_at_start(parts, count); at.part < at.end;) {
    /* With something to return, ask the socket again only if it filled the buffer last time. */
    self->may_receive = moved == 0 || self->in.end == BUFFER_SIZE;
    self->starved = false;
    int got = openssl.SSL_read(self->ssl, bytes_at(&at), (int)size_at(&at, RECORD_SIZE));
    if (got <= 0) {
      if (!self->starved) fail_protocol(self);
      break;
    }
    moved += (size_t)got;
    advance(&at, (size_t)got);
  }
  self->has_plaintext = openssl.SSL_pending(self->ssl) > 0;
  openssl_leave();
  return conclude(self, moved, why);
}

bool tls_has_buffered(const tls *self) {
  return self->has_plaintext || self->in.start < self->in.end || failed(self);
}

void tls_free(tls *self) {
  if (self && self->ssl && openssl_enter(&self->failure)) {
    openssl.SSL_free(self->ssl);
    openssl_leave();
  }
  free(self);
}
