#include "backend/remote/net/frame.h"

#include <endian.h>
#include <string.h>

void frame_header_encode(const frame_header *header, uint8_t bytes[FRAME_HEADER_SIZE]) {
  const uint64_t words[] = {htole64(header->message_size | (uint64_t)header->payload_size << 32),
                            htole64(header->sequence), htole64(header->acknowledgement)};
  memcpy(bytes, words, FRAME_HEADER_SIZE);
}

bool frame_header_decode(const uint8_t bytes[FRAME_HEADER_SIZE], frame_header *header) {
  uint64_t words[FRAME_HEADER_SIZE / sizeof(uint64_t)];
  memcpy(words, bytes, FRAME_HEADER_SIZE);
  *header = (frame_header){.message_size = (uint32_t)le64toh(words[0]),
                           .payload_size = (uint32_t)(le64toh(words[0]) >> 32),
                           .sequence = le64toh(words[1]),
                           .acknowledgement = le64toh(words[2])};
  return header->message_size <= FRAME_MAX_MESSAGE && header->payload_size <= FRAME_MAX_PAYLOAD;
}
