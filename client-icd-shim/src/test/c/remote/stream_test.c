#include "backend/remote/net/stream.h"
#include "backend/remote/net/openssl.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/remote/net/connect.h"
#include "clpool/handshake.pb-c.h"
#include "support/expect.h"
#include "support/mock_server.h"
#include "util/os.h"

enum { MAX_PARTS = 12 };

static char *echo_script;
static stream *echo_link;
static pid_t echo_process;
static ssize_t (*send_parts)(stream *, const struct iovec *, int) = stream_send;

/* Connects over loopback TCP, with a send buffer so small that most sends are short. */
static void start_echo(char *const command[]) {
  mock_server server;
  address target;
  problem why;
  bool closed = false;
  mock_listen(&server, NULL);
  EXPECT(address_parse(server.address, 1, &target, &why));
  echo_link = connect_to(&target, patiently(), &closed, &why);
  EXPECT(echo_link && stream_is_local(echo_link) && !stream_is_unix(echo_link));
  EXPECT(setsockopt(stream_fd(echo_link), SOL_SOCKET, SO_SNDBUF, &(int){48000}, sizeof(int)) == 0);
  int accepted = accept(server.listener, NULL, NULL);
  echo_process = fork();
  if (echo_process == 0) {
    dup2(accepted, 0);
    dup2(accepted, 1);
    execvp(command[0], command);
    _exit(127);
  }
  close(accepted);
  close(server.listener);
}

static void stop_echo(void) {
  kill(echo_process, SIGKILL);
  waitpid(echo_process, NULL, 0);
}

/* Makes NAME.pem, NAME.key and NAME.sha256, signed by an issuer or else by itself. */
static void make_certificate(const char *name, const char *issuer) {
  char command[600];
  snprintf(
      command, sizeof command,
      "n=%s i=%s; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
      "-subj /CN=${i:+broker-of-}pool -keyout $n.key -out $n.pem ${i:+-CA $i.pem -CAkey $i.key} "
      "2>log && openssl x509 -in $n.pem -outform DER | openssl dgst -sha256 -binary >$n.sha256",
      name, issuer);
  EXPECT(system(command) == 0);
}

static tls_outcome start_tls(const char *chain, char *key, char *version, tls_pin pin,
                             const char *pinned) {
  char command[100];
  size_t size = 0;
  snprintf(command, sizeof command, "cat %s >chain.pem", chain);
  EXPECT(system(command) == 0);
  start_echo((char *[]){"python3", echo_script, "chain.pem", key, version, NULL});
  char *fingerprint = os_read_file(pinned, 64, &size);
  tls_outcome outcome = stream_start_tls(echo_link, pin, (uint8_t *)fingerprint, patiently());
  free(fingerprint);
  return outcome;
}

static void start_tls_echo(void) {
  make_certificate("worker", "");
  EXPECT(start_tls("worker.pem", "worker.key", "TLSv1_3", TLS_PIN_SERVER, "worker.sha256") ==
         TLS_ESTABLISHED);
}

/* Cuts bytes into parts of very different sizes, some empty. */
static int split(uint8_t *bytes, size_t size, struct iovec parts[MAX_PARTS]) {
  int count = 1 + rand() % MAX_PARTS;
  for (int i = 0; i < count; i++) {
    size_t part = (size_t)rand() % ((size_t)1 << rand() % 17);
    if (part > size || i == count - 1) part = size;
    parts[i] = (struct iovec){bytes, part};
    bytes += part;
    size -= part;
  }
  return count;
}

static size_t random_end(size_t from, size_t total) {
  size_t end = from + 1 + (size_t)rand() % ((size_t)1 << rand() % 20);
  return end < total ? end : total;
}

/* Sleeps whenever the contract allows it, so a byte that is held back unannounced hangs the test.
 */
static void expect_echo(size_t total) {
  uint8_t *out = malloc(total);
  uint8_t *in = malloc(total);
  for (size_t i = 0; i < total; i++) out[i] = (uint8_t)(i * 2654435761U >> 13);
  struct iovec parts[MAX_PARTS];
  for (size_t sent = 0, offered = 0, received = 0; received < total;) {
    if (sent == offered || rand() % 4 == 0) offered = random_end(offered, total);
    ssize_t moved = send_parts(echo_link, parts, split(out + sent, offered - sent, parts));
    EXPECT(moved >= 0);
    sent += (size_t)moved;
    if (!stream_has_buffered(echo_link)) {
      EXPECT(os_wait_for(stream_fd(echo_link), sent < offered ? POLLIN | POLLOUT : POLLIN,
                         patiently()));
    }
    size_t room = random_end(received, total) - received;
    moved = stream_receive(echo_link, parts, split(in + received, room, parts));
    EXPECT(moved > 0 || (moved == 0 && !stream_has_buffered(echo_link)));
    received += (size_t)moved;
    EXPECT(received <= sent && sent <= offered);
  }
  EXPECT(memcmp(in, out, total) == 0);
  free(in);
  free(out);
}

static void ignore_signal(int number) { (void)number; }

static void expect_echo_under_signals_then_a_quiet_end(void) {
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  signal(SIGPIPE, SIG_DFL);
  srand(1);
  expect_echo(24 << 20);
  setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
  stop_echo();
  char byte = 0;
  const struct iovec part = {&byte, 1};
  while (stream_send(echo_link, &part, 1) >= 0)
    os_wait_for(stream_fd(echo_link), POLLIN, patiently());
  EXPECT(stream_send(echo_link, &part, 1) == -1 && stream_receive(echo_link, &part, 1) == -1);
  stream_close(echo_link);
}

static void carries_any_parts_in_clear(void) {
  start_echo((char *[]){"cat", NULL});
  expect_echo_under_signals_then_a_quiet_end();
  EXPECT(!dlopen("libssl.so.3", RTLD_NOW | RTLD_NOLOAD));
}

static void carries_any_parts_under_tls(void) {
  start_tls_echo();
  expect_echo_under_signals_then_a_quiet_end();
}

static void echo_at_exit(void) {
  expect_echo(100000);
  stop_echo();
}

static void works_from_an_exit_handler(void) {
  atexit(echo_at_exit);
  start_tls_echo();
}

static bool has_said_last_words;

static void say_last_words(void) {
  expect_echo(100);
  has_said_last_words = true;
}

static void fail_at_exit(void) {
  EXPECT(has_said_last_words);
  EXPECT(stream_send(echo_link, &(struct iovec){"x", 1}, 1) == -1);
  EXPECT_CONTAINS(stream_problem(echo_link), "shut OpenSSL down");
  stop_echo();
}

static void fails_cleanly_after_the_program_has_shut_openssl_down(void) {
  atexit(fail_at_exit);
  openssl_before_shutdown(say_last_words);
  int (*start)(uint64_t, void *) = NULL;
  *(void **)&start = dlsym(dlopen("libssl.so.3", RTLD_NOW), "OPENSSL_init_ssl");
  EXPECT(start(0, NULL) == 1);
  start_tls_echo();
}

static void expect_tls(tls_outcome expected, const char *chain, char *key, char *version,
                       tls_pin pin, const char *pinned) {
  EXPECT(start_tls(chain, key, version, pin, pinned) == expected);
  stream_close(echo_link);
  stop_echo();
}

static void trusts_only_what_is_pinned(void) {
  make_certificate("ours", "");
  make_certificate("theirs", "");
  make_certificate("good", "ours");
  make_certificate("bad", "theirs");
  const char *pin = "ours.sha256";
  expect_tls(TLS_ESTABLISHED, "good.pem ours.pem", "good.key", "TLSv1_3", TLS_PIN_AUTHORITY, pin);
  expect_tls(TLS_REJECTED, "good.pem ours.pem", "good.key", "TLSv1_2", TLS_PIN_AUTHORITY, pin);
  expect_tls(TLS_REJECTED, "bad.pem theirs.pem", "bad.key", "TLSv1_3", TLS_PIN_AUTHORITY, pin);
  /* The authority's certificate is public: showing it proves nothing. */
  expect_tls(TLS_REJECTED, "bad.pem theirs.pem ours.pem", "bad.key", "TLSv1_3", TLS_PIN_AUTHORITY,
             pin);
  expect_tls(TLS_REJECTED, "good.pem ours.pem", "good.key", "TLSv1_3", TLS_PIN_SERVER, pin);
}

static void send_descriptor(int socket, int fd) {
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
  struct msghdr message = {.msg_iov = &(struct iovec){"x", 1},
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof control};
  struct cmsghdr *part = CMSG_FIRSTHDR(&message);
  *part = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
  memcpy(CMSG_DATA(part), &fd, sizeof fd);
  EXPECT(sendmsg(socket, &message, 0) == 1);
}

static void keeps_descriptors_in_order_and_out_of_the_programs_way(void) {
  mock_server server;
  address target;
  problem why;
  bool closed = false;
  mock_listen(&server, "socket");
  EXPECT(address_of_socket("socket", &target, &why));
  int before = count_open_descriptors();
  close(0);
  stream *link = connect_to(&target, patiently(), &closed, &why);
  EXPECT(stream_is_unix(link) && stream_fd(link) > 2 &&
         fcntl(stream_fd(link), F_GETFD) == FD_CLOEXEC);
  int other_end = os_lift_descriptor(accept(server.listener, NULL, NULL));
  for (int flags = O_RDONLY; flags <= O_RDWR; flags++) {
    int sent = open("/dev/null", flags);
    send_descriptor(other_end, sent);
    close(sent);
    EXPECT(stream_receive(link, &(struct iovec){(char[1]){0}, 1}, 1) == 1);
  }
  for (int flags = O_RDONLY; flags <= O_WRONLY; flags++) {
    int fd = stream_take_descriptor(link);
    EXPECT(fd > 2 && fcntl(fd, F_GETFD) == FD_CLOEXEC && (fcntl(fd, F_GETFL) & O_ACCMODE) == flags);
    close(fd);
  }
  stream_close(link);
  close(other_end);
  EXPECT(count_open_descriptors() == before - 1);
}

static void lends_any_parts(void) {
  start_echo((char *[]){"cat", NULL});
  send_parts = stream_lend;
  int before = count_open_descriptors();
  expect_echo(32 << 20);
  EXPECT(count_open_descriptors() == before);
  /* With no pipe to be had but on a standard stream, it copies. */
  close(STDIN_FILENO);
  expect_echo(4 << 20);
  stop_echo();
}

static void lending_to_a_closed_link_raises_no_signal(void) {
  static uint8_t bytes[1 << 20];
  start_echo((char *[]){"cat", NULL});
  EXPECT(shutdown(stream_fd(echo_link), SHUT_WR) == 0);
  EXPECT(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
  EXPECT(stream_lend(echo_link, &(struct iovec){bytes, sizeof bytes}, 1) == -1);
  EXPECT_CONTAINS(stream_problem(echo_link), "Broken pipe");
  stop_echo();
}

static void poll_waits_for_expected_bytes_and_no_others(void) {
  static uint8_t bytes[100000];
  start_echo((char *[]){"cat", NULL});
  int fd = stream_fd(echo_link);
  stream_expect(echo_link, sizeof bytes);
  EXPECT(stream_is_gathering(echo_link));
  EXPECT(stream_send(echo_link, &(struct iovec){bytes, 1}, 1) == 1);
  EXPECT(!os_wait_for(fd, POLLIN, os_now_ns() + 200 * NS_PER_MS));
  stream_expect(echo_link, 0);
  EXPECT(!stream_is_gathering(echo_link));
  EXPECT(os_wait_for(fd, POLLIN, patiently()));

  stream_expect(echo_link, sizeof bytes);
  for (size_t sent = 1; sent < sizeof bytes;) {
    EXPECT(os_wait_for(fd, POLLOUT, patiently()));
    ssize_t moved = stream_send(echo_link, &(struct iovec){bytes, sizeof bytes - sent}, 1);
    EXPECT(moved >= 0);
    sent += (size_t)moved;
  }
  EXPECT(os_wait_for(fd, POLLIN, patiently()));
  stop_echo();
}

static void names_a_foreign_protocol(void) {
  int ends[2];
  const char answer[] = "HTTP/1.1 400 Bad Request\r\n\r\n";
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  stream *link = stream_adopt(ends[0]);
  EXPECT(!stream_receive_message(link, &clpool__greeting_reply__descriptor, NULL, os_now_ns()));
  EXPECT_CONTAINS(stream_problem(link), "no answer");
  EXPECT(write(ends[1], answer, sizeof answer) == sizeof answer);
  EXPECT(!mock_receive(link, &clpool__greeting_reply__descriptor));
  EXPECT_CONTAINS(stream_problem(link), "does not speak clpool's protocol");
  stream_close(link);
}

int main(void) {
  echo_script = realpath("src/test/resources/tls_echo.py", NULL);
  RUN_ISOLATED(carries_any_parts_in_clear);
  RUN_ISOLATED(carries_any_parts_under_tls);
  RUN_ISOLATED(lends_any_parts);
  RUN_ISOLATED(lending_to_a_closed_link_raises_no_signal);
  RUN_ISOLATED(poll_waits_for_expected_bytes_and_no_others);
  RUN_ISOLATED(works_from_an_exit_handler);
  RUN_ISOLATED(fails_cleanly_after_the_program_has_shut_openssl_down);
  RUN_ISOLATED(trusts_only_what_is_pinned);
  RUN_ISOLATED(keeps_descriptors_in_order_and_out_of_the_programs_way);
  RUN_ISOLATED(names_a_foreign_protocol);
}
