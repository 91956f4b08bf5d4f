/* For the native half of a Java class. Define NATIVE_CLASS first, as in org_clpool_Name. */
#ifndef CLPOOL_WIRE_NATIVES_H
#define CLPOOL_WIRE_NATIVES_H

#include <jni.h>
#include <stdlib.h>
#include <string.h>

#define NATIVE_NAME(owner, name) Java_##owner##_##name
#define NATIVE_HEAD(type, owner, name, ...)        \
  JNIEXPORT type JNICALL NATIVE_NAME(owner, name)( \
      __attribute__((unused)) JNIEnv * env, __attribute__((unused)) jclass self, ##__VA_ARGS__)

/* Starts a static method, whose body has `env`: its result, its name, and any parameters. */
#define NATIVE(type, ...)                       \
  NATIVE_HEAD(type, NATIVE_CLASS, __VA_ARGS__); \
  NATIVE_HEAD(type, NATIVE_CLASS, __VA_ARGS__)

/* Turns NUL-terminated words into a NULL-terminated list, in one block. NULL on failure. */
static inline char **split_words(JNIEnv *env, jbyteArray words) {
  size_t size = (size_t)(*env)->GetArrayLength(env, words);
  char **list = calloc(size + 1, sizeof *list + 1);
  if (list == NULL) return NULL;
  char *text = (char *)(list + size + 1);
  (*env)->GetByteArrayRegion(env, words, 0, (jsize)size, (jbyte *)text);
  for (size_t at = 0, count = 0; at < size; at += strlen(text + at) + 1) list[count++] = text + at;
  return list;
}

#endif
