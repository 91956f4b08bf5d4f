#include "settings/settings.h"

#include <errno.h>
#include <pthread.h>

#include "util/log.h"
#include "util/os.h"

bool settings_load(settings *self, const char *const *files, problem *why) {
  *self = (settings){.spin_ns = -1, .park_timeout_ns = 300 * NS_PER_S, .cache_size = 64 << 20};
  problem unreadable = {""};
  if (!layer_read_sources(&self->all, files, &unreadable, why)) return false;

  const setting_value *values = self->all.values;
  const char *brokers = values[SETTING_BROKER].text;
  if (!brokers && unreadable.text[0]) return problem_set(why, "%s", unreadable.text);
  if (brokers && !address_parse_list(brokers, BROKER_PORT, &self->brokers, why)) return false;
  self->transport = (transport_choice)values[SETTING_TRANSPORT].number;
  self->trace_file = values[SETTING_TRACE].text;
  if (values[SETTING_SPIN].text) self->spin_ns = values[SETTING_SPIN].number;
  if (values[SETTING_PARK_TIMEOUT].text) {
    self->park_timeout_ns = values[SETTING_PARK_TIMEOUT].number;
  }
  if (values[SETTING_CACHE_SIZE].text) self->cache_size = (size_t)values[SETTING_CACHE_SIZE].number;
  self->fuse = values[SETTING_FUSE].number;
  self->fuse_split_always = values[SETTING_FUSE_SPLIT].number;
  self->per_rank = values[SETTING_PER_RANK].number;
  self->tls_always = values[SETTING_TLS].number;
  self->valid = true;
  return true;
}

bool settings_token(const settings *self, token *result, problem *why) {
  const char *text = self->all.values[SETTING_TOKEN].text;
  const char *path = self->all.values[SETTING_TOKEN_FILE].text;
  if (text) return token_parse(text, result, why);
  if (path) return token_read_file(path, result, why);
  return problem_set(why,
                     "no token is set; set CLPOOL_TOKEN_FILE to a copy of the broker's "
                     "client.token, or CLPOOL_TOKEN to its contents");
}

static settings process_settings;

static void load_process_settings(void) {
  int saved_errno = errno;
  problem why;
  bool valid = settings_load(&process_settings, NULL, &why);
  const setting_value *level = &process_settings.all.values[SETTING_LOG];
  if (level->text) log_set_level((log_level)level->number);
  if (!valid) log_line(LOG_ERROR, "%s", why.text);
  errno = saved_errno;
}

const settings *settings_get(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_process_settings);
  return &process_settings;
}
