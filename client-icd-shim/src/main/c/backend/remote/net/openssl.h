/* The system's OpenSSL, 3, 1.1.1 or 4, loaded when a link first needs it. Its types are opaque
 * here, so that one build runs with each and needs the headers of none. */
#ifndef CLPOOL_NET_OPENSSL_H
#define CLPOOL_NET_OPENSSL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/problem.h"

#define OPENSSL_FUNCTIONS(X)                                                           \
  X(int, OPENSSL_init_ssl, (uint64_t, const void *))                                   \
  X(int, OPENSSL_sk_num, (const void *))                                               \
  X(void *, OPENSSL_sk_value, (const void *, int))                                     \
  X(unsigned long, ERR_peek_last_error, (void))                                        \
  X(const char *, ERR_reason_error_string, (unsigned long))                            \
  X(void, ERR_clear_error, (void))                                                     \
  X(const void *, EVP_sha256, (void))                                                  \
  X(uint8_t *, HMAC,                                                                   \
    (const void *, const void *, int, const uint8_t *, size_t, uint8_t *, unsigned *)) \
  X(int, CRYPTO_memcmp, (const void *, const void *, size_t))                          \
  X(int, BIO_get_new_index, (void))                                                    \
  X(void *, BIO_meth_new, (int, const char *))                                         \
  X(int, BIO_meth_set_write, (void *, int (*)(void *, const char *, int)))             \
  X(int, BIO_meth_set_read, (void *, int (*)(void *, char *, int)))                    \
  X(int, BIO_meth_set_ctrl, (void *, long (*)(void *, int, long, void *)))             \
  X(void *, BIO_new, (const void *))                                                   \
  X(void, BIO_set_data, (void *, void *))                                              \
  X(void *, BIO_get_data, (void *))                                                    \
  X(void, BIO_set_init, (void *, int))                                                 \
  X(void, BIO_set_flags, (void *, int))                                                \
  X(void, BIO_clear_flags, (void *, int))                                              \
  X(const void *, TLS_client_method, (void))                                           \
  X(void *, SSL_CTX_new, (const void *))                                               \
  X(long, SSL_CTX_ctrl, (void *, int, long, void *))                                   \
  X(int, SSL_CTX_set_ciphersuites, (void *, const char *))                             \
  X(void *, SSL_new, (void *))                                                         \
  X(void, SSL_free, (void *))                                                          \
  X(void, SSL_set_bio, (void *, void *, void *))                                       \
  X(int, SSL_connect, (void *))                                                        \
  X(int, SSL_read, (void *, void *, int))                                              \
  X(int, SSL_write, (void *, const void *, int))                                       \
  X(int, SSL_pending, (const void *))                                                  \
  X(void *, SSL_get_peer_cert_chain, (const void *))                                   \
  X(int, X509_digest, (const void *, const void *, uint8_t *, unsigned *))             \
  X(void *, X509_STORE_new, (void))                                                    \
  X(void, X509_STORE_free, (void *))                                                   \
  X(int, X509_STORE_add_cert, (void *, void *))                                        \
  X(int, X509_STORE_set_flags, (void *, unsigned long))                                \
  X(void *, X509_STORE_CTX_new, (void))                                                \
  X(void, X509_STORE_CTX_free, (void *))                                               \
  X(int, X509_STORE_CTX_init, (void *, void *, void *, void *))                        \
  X(int, X509_verify_cert, (void *))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration. */
#define OPENSSL_FIELD(result, name, parameters) result(*name) parameters;
typedef struct {
  OPENSSL_FUNCTIONS(OPENSSL_FIELD)
} openssl_functions;
#undef OPENSSL_FIELD

/* Usable between a successful openssl_enter and its openssl_leave. */
extern openssl_functions openssl;

/* Loads the library on the first call. It fails if there is none, or if a program that uses OpenSSL
 * itself has shut it down. Any thread may call. */
bool openssl_enter(problem *why);
void openssl_leave(void);

/* If the program shuts the library down, `call` runs first, while links still work. */
void openssl_before_shutdown(void (*call)(void));

enum { OPENSSL_DIGEST_SIZE = 32 };

typedef struct {
  const void *bytes;
  size_t size;
} byte_span;

/* HMAC-SHA256 of the parts, one after the other. */
bool openssl_mac(byte_span key, const byte_span *parts, size_t count,
                 uint8_t mac[OPENSSL_DIGEST_SIZE], problem *why);

/* Compares in constant time. */
bool openssl_macs_equal(const uint8_t mac[OPENSSL_DIGEST_SIZE], byte_span other);

#endif
