/* Plays the agent. The first byte chooses raw bytes, a framed greeting reply, or a framed admission
 * reply after a sound greeting, so that every decoder is reached. */
#include <sys/socket.h>
#include <unistd.h>

#include "backend/remote/net/admission.h"
#include "fuzz.h"

static void send_bytes(int fd, const uint8_t *bytes, size_t size) {
  REQUIRE(write(fd, bytes, size) == (ssize_t)size);
}

static void send_frame(int fd, const uint8_t *message, size_t size) {
  uint8_t header[FRAME_HEADER_SIZE];
  frame_header_encode(&(frame_header){.message_size = (uint32_t)size}, header);
  send_bytes(fd, header, sizeof header);
  send_bytes(fd, message, size);
}

static void send_sound_greeting(int fd) {
  uint8_t packed[64];
  Clpool__GreetingReply reply = CLPOOL__GREETING_REPLY__INIT;
  reply.version = PROTOCOL_VERSION;
  reply.challenge = (ProtobufCBinaryData){16, (uint8_t[16]){0}};
  reply.accepts_key = true;
  reply.node = "n";
  send_frame(fd, packed, clpool__greeting_reply__pack(&reply, packed));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  int ends[2];
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  if (data[0] & 1) send_sound_greeting(ends[1]);
  (data[0] & 2 ? send_frame : send_bytes)(ends[1], data + 1, size - 1);
  shutdown(ends[1], SHUT_WR);

  Clpool__LeasedNode node = CLPOOL__LEASED_NODE__INIT;
  node.name = "n";
  node.key = (ProtobufCBinaryData){3, (uint8_t *)"key"};
  const admission_request request = {.node = &node,
                                     .resume_session_id = data[0] & 4 ? (uint8_t[16]){0} : NULL,
                                     .trusted = data[0] & 8,
                                     .greeting_deadline_ns = INT64_MAX,
                                     .deadline_ns = INT64_MAX};
  stream *link = stream_adopt(ends[0]);
  dialed result = {0};
  bool identified = false;
  problem why;
  if (admission_run(link, &request, &result, &identified, &why) == DIAL_CONNECTED) {
    /* Nothing here knows the key, so only a link that is trusted can pass. */
    REQUIRE(request.trusted && identified);
  }
  stream_close(link);
  close(ends[1]);
  return 0;
}
