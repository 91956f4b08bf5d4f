/* A connected, non-blocking byte stream: TCP, TLS or a Unix socket. One thread at a time. */
#ifndef CLPOOL_NET_STREAM_H
#define CLPOOL_NET_STREAM_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "backend/remote/net/frame.h"
#include "backend/remote/net/tls.h"
#include "wire/mailbox.h"

typedef struct stream stream;

/* Takes over a connected socket, and closes it on failure. A TCP link breaks after about 10 s in
 * which the other host has acknowledged nothing, whether or not data is waiting. */
stream *stream_adopt(int fd);

/* For Greeting.tls_hello; empty if there is none to be had. stream_start_tls goes on from there. */
ProtobufCBinaryData stream_tls_hello(stream *self);

/* Everything after a successful call is encrypted. */
tls_outcome stream_start_tls(stream *self, tls_pin pin, const uint8_t *fingerprint,
                             int64_t deadline_ns);

/* Why the last call failed. */
const char *stream_problem(const stream *self);

/* Whether it is a Unix socket or the other end's address is loopback. */
bool stream_is_local(const stream *self);

/* Both return the bytes moved, 0 if the call would block, or -1 if the stream ended or broke.
 * After a send that moved less than all, the next must offer at least the same unsent bytes, though
 * from any address. A receive that returns 0 leaves nothing buffered: poll will tell of more. */
ssize_t stream_send(stream *self, const struct iovec *parts, int count);
ssize_t stream_receive(stream *self, const struct iovec *parts, int count);

/* Like stream_send, of bytes that stay as they are until the other end has read them. */
ssize_t stream_lend(stream *self, const struct iovec *parts, int count);

/* Lets poll wait for many bytes at once, until the next call. This many are sure to come. */
void stream_expect(stream *self, size_t coming);

/* Whether poll now waits for many bytes. */
bool stream_is_gathering(const stream *self);

/* Whether a receive may give bytes that poll does not know of. */
bool stream_has_buffered(const stream *self);

descriptor *stream_socket(stream *self);

/* The socket's number, for the next system call only. */
int stream_fd(stream *self);

/* Zero on a Unix socket. */
uint16_t stream_local_port(stream *self);

bool stream_is_unix(const stream *self);

/* The oldest descriptor that came with received bytes, now the caller's, or -1. */
int stream_take_descriptor(stream *self);

/* Maps that descriptor, for the caller to unmap. NULL if there is none, or it is unsafe. */
void *stream_map_descriptor(stream *self, uint64_t size);

/* The mailbox counts the socket's bytes from here on. */
void stream_count_from_here(stream *self);

/* Maps the oldest descriptor as the mailbox. If that fails, all goes through the socket. */
void stream_attach_mailbox(stream *self);

/* Opens the incoming slot, or gives NULL if there is no mailbox. One thread may then poll the slot,
 * even if the stream is closed meanwhile. It closes the slot, and then ends the poll. */
mail_slot *stream_open_slot(stream *self);
void stream_end_poll(stream *self);

/* One whole frame with no payload, blocking until a deadline on os_now_ns. Nothing past the frame
 * is read. A NULL header is all zeros when sent, and is not wanted when received. */
bool stream_send_message(stream *self, const ProtobufCMessage *message, uint64_t acknowledgement,
                         int64_t deadline_ns);
ProtobufCMessage *stream_receive_message(stream *self, const ProtobufCMessageDescriptor *type,
                                         frame_header *header, int64_t deadline_ns);

/* Closes this process's descriptors and frees the stream. It sends nothing, not even under TLS. */
void stream_close(stream *self);

#endif
