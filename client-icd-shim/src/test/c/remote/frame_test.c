/* Checks the golden frames that GoldenFramesTest.java checks too. */
#include "backend/remote/net/frame.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clpool/control.pb-c.h"
#include "support/expect.h"
#include "support/mock_server.h"
#include "util/os.h"

typedef struct {
  uint8_t bytes[256];
  size_t size;
} golden;

static golden read_golden(const char *name) {
  golden result = {0};
  char start[32];
  size_t size = 0;
  snprintf(start, sizeof start, "\n%s ", name);
  char *text = os_read_file("../proto/src/test/resources/golden-frames.txt", 1 << 16, &size);
  EXPECT(text && strstr(text, start));
  for (const char *at = strstr(text, start) + strlen(start); *at != '\n'; at += 2) {
    EXPECT(sscanf(at, "%2hhx", &result.bytes[result.size++]) == 1);
  }
  free(text);
  return result;
}

static void header_is_golden(void) {
  const frame_header header = {0x01020304, 0x050607, 0x1112131415161718, 0xf1f2f3f4f5f6f7f8};
  golden expected = read_golden("header");
  uint8_t bytes[FRAME_HEADER_SIZE];
  frame_header decoded;
  frame_header_encode(&header, bytes);
  EXPECT(memcmp(bytes, expected.bytes, sizeof bytes) == 0);
  EXPECT(frame_header_decode(expected.bytes, &decoded));
  EXPECT(memcmp(&decoded, &header, sizeof header) == 0);
}

static bool is_accepted(uint32_t message_size, uint32_t payload_size) {
  frame_header header = {.message_size = message_size, .payload_size = payload_size};
  uint8_t bytes[FRAME_HEADER_SIZE];
  frame_header_encode(&header, bytes);
  return frame_header_decode(bytes, &header);
}

static void sizes_are_limited(void) {
  EXPECT(is_accepted(FRAME_MAX_MESSAGE, FRAME_MAX_PAYLOAD));
  EXPECT(!is_accepted(FRAME_MAX_MESSAGE + 1, 0));
  EXPECT(!is_accepted(0, FRAME_MAX_PAYLOAD + 1));
}

static void expect_golden_frame(const char *name, const ProtobufCMessage *message) {
  golden expected = read_golden(name);
  golden actual;
  int ends[2];
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  stream *link = stream_adopt(ends[0]);
  mock_send(link, message);
  EXPECT(read(ends[1], actual.bytes, sizeof actual.bytes) == (ssize_t)expected.size);
  EXPECT(memcmp(actual.bytes, expected.bytes, expected.size) == 0);

  EXPECT(write(ends[1], expected.bytes, expected.size) == (ssize_t)expected.size);
  ProtobufCMessage *received = mock_receive(link, message->descriptor);
  actual.size = protobuf_c_message_pack(received, actual.bytes);
  EXPECT(actual.size == expected.size - FRAME_HEADER_SIZE);
  EXPECT(memcmp(actual.bytes, expected.bytes + FRAME_HEADER_SIZE, actual.size) == 0);
  mock_free(received);
  stream_close(link);
  close(ends[1]);
}

static void messages_are_golden(void) {
  Clpool__Preamble preamble = CLPOOL__PREAMBLE__INIT;
  preamble.kind = CLPOOL__PREAMBLE__KIND__KIND_NEW;
  preamble.ticket = (ProtobufCBinaryData){6, (uint8_t *)"ticket"};
  preamble.nonce = (ProtobufCBinaryData){16, (uint8_t *)"0123456789abcdef"};
  preamble.program = "render";
  Clpool__Greeting greeting = CLPOOL__GREETING__INIT;
  greeting.version = 1;
  greeting.service = CLPOOL__SERVICE__SERVICE_AGENT;
  greeting.wants_tls = true;
  greeting.preamble = &preamble;
  expect_golden_frame("greeting", &greeting.base);

  Clpool__Login login = CLPOOL__LOGIN__INIT;
  login.token = "token";
  Clpool__ToBroker request = CLPOOL__TO_BROKER__INIT;
  request.kind_case = CLPOOL__TO_BROKER__KIND_LOGIN;
  request.login = &login;
  expect_golden_frame("login", &request.base);
}

static void proof_is_golden(void) {
  golden frame = read_golden("greeting");
  golden expected = read_golden("proof");
  const byte_span parts[] = {{"client", 6},
                             {"challenge", 9},
                             {frame.bytes + FRAME_HEADER_SIZE, frame.size - FRAME_HEADER_SIZE}};
  uint8_t mac[OPENSSL_DIGEST_SIZE];
  problem why;
  EXPECT(openssl_mac((byte_span){"key", 3}, parts, 3, mac, &why));
  EXPECT(openssl_macs_equal(mac, (byte_span){expected.bytes, expected.size}));
  EXPECT(!openssl_macs_equal(mac, (byte_span){expected.bytes, expected.size - 1}));
}

int main(void) {
  header_is_golden();
  sizes_are_limited();
  messages_are_golden();
  proof_is_golden();
}
