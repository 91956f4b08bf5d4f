/* The native half of org.clpool.cli.settings.Parser: the shim's settings code, for the command.
 * A reply is a row of strings, each ended by a NUL. The first is the problem, or empty. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "settings/layer.h"
#include "settings/token.h"
#include "wire/natives.h"

#define NATIVE_CLASS org_clpool_cli_settings_Parser

/* As Parser.java has them. */
typedef enum { LIST_KEYS, READ_SOURCES, CHECK_VALUE, READ_TOKEN } operation_id;

static void put(FILE *reply, const char *text) { (void)fprintf(reply, "%s%c", text, '\0'); }

static void put_values(FILE *reply, const settings_layer *layer) {
  for (setting_id id = 0; id < SETTING_COUNT; id++) {
    const setting_value *value = &layer->values[id];
    if (!value->text) continue;
    put(reply, setting_key(id));
    put(reply, value->text);
    (void)fprintf(reply, "%" PRId64 "%c", value->number, '\0');
    put(reply, value->origin);
  }
}

static void answer(FILE *reply, operation_id operation, setting_id id, const char *argument) {
  problem why = {""};
  problem unreadable = {""};
  settings_layer layer = {0};
  token found = {0};
  switch (operation) {
    case LIST_KEYS:
      put(reply, "");
      for (setting_id each = 0; each < SETTING_COUNT; each++) put(reply, setting_key(each));
      break;
    case READ_SOURCES:
      put(reply, layer_read_sources(&layer, NULL, &unreadable, &why) ? "" : why.text);
      put(reply, unreadable.text);
      break;
    case CHECK_VALUE:
      put(reply, layer_put(&layer, id, argument, "", 0, &why) ? "" : why.text);
      break;
    case READ_TOKEN:
      put(reply, token_read_file(argument, &found, &why) ? "" : why.text);
      put(reply, found.text);
      break;
  }
  put_values(reply, &layer);
  layer_clear(&layer);
}

/* The argument ends in a NUL. Gives NULL if memory runs out. */
NATIVE(jbyteArray, call, jint operation, jint id, jbyteArray argument) {
  jbyte *text = (*env)->GetByteArrayElements(env, argument, NULL);
  if (!text) return NULL;
  char *bytes = NULL;
  size_t size = 0;
  FILE *reply = open_memstream(&bytes, &size);
  if (reply) answer(reply, (operation_id)operation, (setting_id)id, (const char *)text);
  (*env)->ReleaseByteArrayElements(env, argument, text, JNI_ABORT);
  jbyteArray result = reply && fclose(reply) == 0 ? (*env)->NewByteArray(env, (jsize)size) : NULL;
  if (result) (*env)->SetByteArrayRegion(env, result, 0, (jsize)size, (const jbyte *)bytes);
  free(bytes);
  return result;
}
