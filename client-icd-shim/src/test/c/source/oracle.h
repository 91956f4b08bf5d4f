/* Checks bundles against clang: a source with its files, and its bundle with none, must
 * preprocess to the same tokens whatever the device defines. A failed check ends the test. */
#ifndef CLPOOL_TEST_SOURCE_ORACLE_H
#define CLPOOL_TEST_SOURCE_ORACLE_H

#include <stdbool.h>

#include "source/bundle.h"

#define EXPECT(condition) oracle_expect((condition), #condition, __FILE__, __LINE__)
void oracle_expect(bool holds, const char *what, const char *file, int line);

/* Makes a new, empty working directory. It is removed at the end unless a check failed. */
void oracle_begin(const char *name);
void oracle_end(void);

void oracle_write(const char *path, const char *text);

/* Bundles, and requires success. */
bundle oracle_bundle(const char *source, const char *options);

/* Compares under one device's -D options. Both must succeed. clang's options go through a shell. */
void oracle_compare(const char *source, const char *clang_options, const bundle *made,
                    const char *device);

/* Bundles, and compares on several devices. Gives the bundle's size. */
size_t oracle_agree(const char *source, const char *options);

/* Requires that the bundle fail to preprocess, with the message. */
void oracle_refuses(const bundle *made, const char *device, const char *message);

#endif
