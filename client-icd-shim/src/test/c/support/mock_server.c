#include "support/mock_server.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "support/expect.h"
#include "util/os.h"

int64_t patiently(void) { return os_now_ns() + 60 * NS_PER_S; }

void mock_listen(mock_server *self, const char *path) {
  self->listener = socket(path ? AF_UNIX : AF_INET, SOCK_STREAM, 0);
  if (path) {
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    snprintf(local.sun_path, sizeof local.sun_path, "%s", path);
    EXPECT(bind(self->listener, (struct sockaddr *)&local, sizeof local) == 0);
    snprintf(self->address, sizeof self->address, "unix:%s", path);
  } else {
    struct sockaddr_in local = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof local;
    EXPECT(bind(self->listener, (struct sockaddr *)&local, size) == 0);
    EXPECT(getsockname(self->listener, (struct sockaddr *)&local, &size) == 0);
    snprintf(self->address, sizeof self->address, "127.0.0.1:%u", ntohs(local.sin_port));
  }
  EXPECT(listen(self->listener, 8) == 0);
}

static void *run_script(void *argument) {
  mock_server *self = argument;
  self->script(self);
  return NULL;
}

void mock_start(mock_server *self, void (*script)(mock_server *self)) {
  self->script = script;
  EXPECT(pthread_create(&self->thread, NULL, run_script, self) == 0);
}

void mock_join(mock_server *self) { EXPECT(pthread_join(self->thread, NULL) == 0); }

bool mock_was_called(const mock_server *self) { return os_wait_for(self->listener, POLLIN, 0); }

stream *mock_accept(mock_server *self) {
  int fd = accept(self->listener, NULL, NULL);
  EXPECT(fd >= 0);
  return stream_adopt(fd);
}

void mock_send(stream *link, const void *message) {
  EXPECT(stream_send_message(link, message, 0, patiently()));
}

void *mock_receive(stream *link, const ProtobufCMessageDescriptor *type) {
  return stream_receive_message(link, type, NULL, patiently());
}

void mock_free(void *message) { protobuf_c_message_free_unpacked(message, NULL); }
