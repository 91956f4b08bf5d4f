#include "install.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "settings/layer.h"
#include "settings/text.h"
#include "util/os.h"

#define TOKEN_FILE "guest.token"
#define SETTINGS_FILE "clpool.conf"
#define DRAFT ".new"

typedef struct {
  char text[PATH_MAX + sizeof "/" SETTINGS_FILE DRAFT];
} path;

/* Where a link leads, so that replacing the file keeps the link. */
static path path_of(const installation *self, const char *name) {
  path given;
  path real;
  (void)snprintf(given.text, sizeof given.text, "%s/%s", self->directory, name);
  return realpath(given.text, real.text) ? real : given;
}

static path draft_of(const installation *self, const char *name) {
  path result = path_of(self, name);
  size_t length = strlen(result.text);
  (void)snprintf(result.text + length, sizeof result.text - length, DRAFT);
  return result;
}

static bool cannot_write(const char *file, problem *why) {
  return problem_set(why, "cannot write %s: %s", file, strerror(errno));
}

bool install_choose(installation *self, bool for_user, problem *why) {
  *self = (installation){.directory = "/etc/clpool", .is_private = for_user};
  if (!for_user) return true;
  const char *home = getenv("HOME");
  if (!home || home[0] != '/') return problem_set(why, "set HOME, or run this as root");
  (void)snprintf(self->directory, sizeof self->directory, "%s/.config/clpool", home);
  return true;
}

bool install_find_token(const installation *self, token *found) {
  problem ignored;
  return token_read_file(path_of(self, TOKEN_FILE).text, found, &ignored);
}

static bool make_directories(installation *self, problem *why) {
  for (char *end = self->directory; *end;) {
    end = strchrnul(end + 1, '/');
    char next = *end;
    *end = '\0';
    bool is_new = access(self->directory, F_OK) != 0;
    if (is_new && mkdir(self->directory, self->is_private ? 0700 : 0755) != 0) {
      cannot_write(self->directory, why);
      *strrchr(self->directory, '/') = '\0';
      return false;
    }
    self->made += is_new;
    *end = next;
  }
  return true;
}

/* It gets the owner and the mode of the file that it is to replace, which may have been narrowed.
 */
static bool write_draft(const installation *self, const char *name, const char *text,
                        problem *why) {
  path file = draft_of(self, name);
  struct stat old;
  bool replaces = stat(path_of(self, name).text, &old) == 0;
  unlink(file.text);
  int fd = open(file.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                self->is_private || replaces ? 0600 : 0644);
  if (fd < 0) return cannot_write(file.text, why);
  if (replaces && fchown(fd, old.st_uid, old.st_gid) == 0) (void)fchmod(fd, old.st_mode & 0777);
  errno = os_write_quietly(fd, text, strlen(text));
  bool written = (errno == 0 && fsync(fd) == 0) || cannot_write(file.text, why);
  close(fd);
  return written;
}

/* Copies the old settings, less those that say how to reach a pool. Tells whether they hold
 * CLPOOL_DEVICES. */
static bool keep_settings(const char *old, bool replaces_nodes, FILE *out) {
  bool has_devices = false;
  while (*old) {
    int size = (int)strcspn(old, "\r\n");
    char *line = strndup(old, (size_t)size);
    settings_layer set = {0};
    problem ignored;
    if (line) layer_read_text(&set, "", line, &ignored);
    const setting_value *values = set.values;
    has_devices |= values[SETTING_DEVICES].text != NULL;
    if (!values[SETTING_BROKER].text && !values[SETTING_TOKEN].text &&
        !values[SETTING_TOKEN_FILE].text && !(replaces_nodes && values[SETTING_NODE].text)) {
      (void)fprintf(out, "%.*s\n", size, old);
    }
    layer_clear(&set);
    free(line);
    old += size;
    old += (old[0] != '\0') + (old[0] == '\r' && old[1] == '\n');
  }
  return has_devices;
}

static bool draft_settings(const installation *self, const char *brokers, const char *nodes,
                           problem *why) {
  int error = 0;
  char *old = text_read_file(path_of(self, SETTINGS_FILE).text, &error, why);
  if (!old && error != ENOENT) return false;
  char *text = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&text, &size);
  if (out) {
    /* The nodes of an earlier join may be of another pool. */
    bool replaces_nodes = nodes || access(path_of(self, TOKEN_FILE).text, F_OK) == 0;
    bool has_devices = old && keep_settings(old, replaces_nodes, out);
    (void)fprintf(out, "CLPOOL_BROKER=%s\nCLPOOL_TOKEN_FILE=" TOKEN_FILE "\n", brokers);
    /* Many programs refuse to choose among several devices. */
    if (!has_devices) (void)fputs("CLPOOL_DEVICES=1\n", out);
    if (nodes) (void)fprintf(out, "CLPOOL_NODE=%s\n", nodes);
  }
  bool written = out && fclose(out) == 0 ? write_draft(self, SETTINGS_FILE, text, why)
                                         : problem_out_of_memory(why);
  free(text);
  free(old);
  return written;
}

bool install_draft(installation *self, const char *brokers, const char *secret, const char *nodes,
                   problem *why) {
  umask(0);
  char *line = NULL;
  if (asprintf(&line, "%s\n", secret) < 0) return problem_out_of_memory(why);
  bool written = make_directories(self, why) && write_draft(self, TOKEN_FILE, line, why) &&
                 draft_settings(self, brokers, nodes, why);
  free(line);
  return written;
}

static bool commit(const installation *self, const char *name, problem *why) {
  path file = path_of(self, name);
  return rename(draft_of(self, name).text, file.text) == 0 || cannot_write(file.text, why);
}

bool install_commit(const installation *self, problem *why) {
  return commit(self, TOKEN_FILE, why) && commit(self, SETTINGS_FILE, why);
}

void install_discard(installation *self) {
  unlink(draft_of(self, TOKEN_FILE).text);
  unlink(draft_of(self, SETTINGS_FILE).text);
  for (; self->made > 0 && rmdir(self->directory) == 0; self->made--) {
    *strrchr(self->directory, '/') = '\0';
  }
}
