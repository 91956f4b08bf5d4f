/* The client's end of TLS 1.3 on a non-blocking socket that it does not own. One thread at a time.
 */
#ifndef CLPOOL_NET_TLS_H
#define CLPOOL_NET_TLS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "backend/remote/net/openssl.h"
#include "util/blob.h"
#include "util/descriptor.h"
#include "util/problem.h"

typedef struct tls tls;

/* What a SHA-256 fingerprint names: the server's own certificate, or the root of its chain. */
typedef enum { TLS_PIN_SERVER, TLS_PIN_AUTHORITY } tls_pin;

typedef enum {
  TLS_ESTABLISHED,
  /* The link broke or fell silent. */
  TLS_INTERRUPTED,
  /* The server is not the one pinned, or TLS cannot work here. */
  TLS_REJECTED,
} tls_outcome;

/* Starts a handshake whose first bytes the caller delivers by other means. They last until the next
 * call. NULL if that cannot be done; tls_connect then starts it, or tells what is wrong. */
tls *tls_begin(descriptor *socket, blob *hello);

/* Takes over the handshake in *result, if there is one. */
tls_outcome tls_connect(descriptor *socket, tls_pin pin,
                        const uint8_t fingerprint[OPENSSL_DIGEST_SIZE], int64_t deadline_ns,
                        tls **result, problem *why);

/* As the functions of stream.h. */
ssize_t tls_send(tls *self, const struct iovec *parts, int count, problem *why);
ssize_t tls_receive(tls *self, const struct iovec *parts, int count, problem *why);
bool tls_has_buffered(const tls *self);

/* Sends nothing. Takes NULL too. */
void tls_free(tls *self);

#endif
