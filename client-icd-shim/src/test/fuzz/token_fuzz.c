#include <string.h>

#include "fuzz.h"
#include "settings/text.h"
#include "settings/token.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  problem why = {""};
  token first;
  token again;
  char *text = text_decode((const char *)data, size, &why);
  if (text && token_parse_file("file", text, &first, &why)) {
    REQUIRE(token_parse(first.text, &again, &why) && memcmp(&first, &again, sizeof first) == 0);
  }
  REQUIRE(!text_resembles_token(why.text));
  free(text);
  return 0;
}
