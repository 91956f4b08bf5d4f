/* The fixed header of every frame; see handshake.proto. */
#ifndef CLPOOL_NET_FRAME_H
#define CLPOOL_NET_FRAME_H

#include <stdbool.h>
#include <stdint.h>

enum {
  PROTOCOL_VERSION = 2,
  FRAME_HEADER_SIZE = 24,
  FRAME_MAX_MESSAGE = 128 << 20,
  FRAME_MAX_PAYLOAD = 1 << 20,
};

typedef struct {
  uint32_t message_size;
  uint32_t payload_size;
  uint64_t sequence;
  uint64_t acknowledgement;
} frame_header;

void frame_header_encode(const frame_header *header, uint8_t bytes[FRAME_HEADER_SIZE]);

/* False if a size is past its limit. */
bool frame_header_decode(const uint8_t bytes[FRAME_HEADER_SIZE], frame_header *header);

#endif
