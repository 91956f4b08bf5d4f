#include "util/log.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "support/expect.h"

static void writes_one_harmless_line_at_its_level(void) {
  capture_stderr();
  log_line(LOG_INFO, "hidden");
  log_line(LOG_ERROR, "a\nb\033[2J\xc2\x9b caf\xc3\xa9");
  log_set_level(LOG_OFF);
  log_line(LOG_ERROR, "hidden");
  EXPECT(strcmp(captured_stderr(), "clpool: a b?[2J?? caf\xc3\xa9\n") == 0);
}

static void cuts_a_long_line_short(void) {
  capture_stderr();
  log_line(LOG_ERROR, "%5000d", 1);
  const char *text = captured_stderr();
  EXPECT(strlen(text) == 2048 && text[2047] == '\n');
}

static void survives_a_closed_pipe_and_keeps_errno(void) {
  int ends[2];
  signal(SIGPIPE, SIG_DFL);
  EXPECT(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
  errno = EDOM;
  log_line(LOG_ERROR, "nobody reads this");
  EXPECT(errno == EDOM);
}

int main(void) {
  RUN_ISOLATED(writes_one_harmless_line_at_its_level);
  RUN_ISOLATED(cuts_a_long_line_short);
  RUN_ISOLATED(survives_a_closed_pipe_and_keeps_errno);
}
