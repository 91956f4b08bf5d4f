/* Every setting: its name after "CLPOOL_", its kind, and a choice's words, the default first unless
 * settings.c says otherwise. docs/settings.md describes each. */
#ifndef CLPOOL_SETTINGS_TABLE_H
#define CLPOOL_SETTINGS_TABLE_H

#define SETTINGS_TABLE(X)                 \
  X(BROKER, ADDRESSES, "")                \
  X(TOKEN, TOKEN, "")                     \
  X(TOKEN_FILE, PATH, "")                 \
  X(DEVICES, COUNT, "")                   \
  X(EXCLUSIVE, SWITCH, "")                \
  X(WAIT, DURATION, "")                   \
  X(PARK_TIMEOUT, DURATION, "")           \
  X(DEVICE_TYPE, TEXT, "")                \
  X(DEVICE_VENDOR, TEXT, "")              \
  X(DEVICE_NAME, TEXT, "")                \
  X(NODE, TEXT, "")                       \
  X(LABEL, TEXT, "")                      \
  X(MIN_MEMORY, SIZE, "")                 \
  X(PER_RANK, SWITCH, "")                 \
  X(FUSE, SWITCH, "")                     \
  X(FUSE_SPLIT, CHOICE, "auto|always")    \
  X(PLATFORM_NAME, TEXT, "")              \
  X(TRANSPORT, CHOICE, "auto|tcp|shm")    \
  X(TLS, CHOICE, "auto|always")           \
  X(CACHE_SIZE, SIZE, "")                 \
  X(SPIN, DURATION, "")                   \
  X(LOG, CHOICE, "off|error|info|debug")  \
  X(TRACE, PATH, "")                      \
  X(JOB, TEXT, "")                        \
  X(LEASE_FILE, PATH, "")                 \
  X(SHIM, PATH, "")                       \
  X(SLICING, CHOICE, "auto|always|never") \
  X(SWAPPING, CHOICE, "auto|always")      \
  X(PAYLOAD_PATH, CHOICE, "auto|mapped|ring")

#define SETTING_ID(name, kind, choices) SETTING_##name,
typedef enum { SETTINGS_TABLE(SETTING_ID) SETTING_COUNT } setting_id;
#undef SETTING_ID

#endif
