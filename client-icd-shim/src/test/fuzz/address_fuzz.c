#include <string.h>

#include "fuzz.h"
#include "settings/address.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  problem why;
  address_list list;
  char *text = strndup((const char *)data, size);
  REQUIRE(address_parse_list(text, BROKER_PORT, &list, &why) == (list.count > 0));
  for (size_t i = 0; i < list.count; i++) {
    address again;
    REQUIRE(address_parse(list.items[i].text, AGENT_PORT, &again, &why));
    REQUIRE(strcmp(again.text, list.items[i].text) == 0);
  }
  free(list.items);
  free(text);
  return 0;
}
