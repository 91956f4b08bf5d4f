#include "fuzz.h"
#include "settings/layer.h"
#include "settings/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  problem why = {""};
  settings_layer layer = {0};
  char *text = text_decode((const char *)data, size, &why);
  REQUIRE((text && layer_read_text(&layer, "/etc/clpool.conf", text, &why)) || why.text[0]);
  for (setting_id id = 0; id < SETTING_COUNT; id++) REQUIRE(layer.values[id].number >= 0);
  layer_clear(&layer);
  free(text);
  return 0;
}
