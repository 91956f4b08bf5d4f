#include "backend/remote/net/frame.h"

#include <string.h>

_Static_assert(sizeof(frame_header) == FRAME_HEADER_SIZE &&
                   __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a header lies in memory as on the wire");

void frame_header_encode(const frame_header *header, uint8_t bytes[FRAME_HEADER_SIZE]) {
  memcpy(bytes, header, FRAME_HEADER_SIZE);
}

bool frame_header_decode(const uint8_t bytes[FRAME_HEADER_SIZE], frame_header *header) {
  memcpy(header, bytes, FRAME_HEADER_SIZE);
  return header->message_size <= FRAME_MAX_MESSAGE && header->payload_size <= FRAME_MAX_PAYLOAD;
}
