/* Any source and options give a bundle that names no file, or a clean refusal.
 * The input is "options \1 source \1 a.h \1 d/b.h", where the last two are embedded headers. */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "source/bundle.h"
#include "source/outline.h"

enum { PART_COUNT = 4 };

static _Thread_local bool bundling;

/* Takes the place of the one in libc, so that no input reaches the machine's files. */
int stat(const char *restrict path, struct stat *restrict status) {
  if (!bundling) return fstatat(AT_FDCWD, path, status, 0);
  errno = ENOENT;
  return -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  pp_span parts[PART_COUNT];
  const char *at = (const char *)data;
  const char *end = at + size;
  for (size_t i = 0; i < PART_COUNT; i++) {
    const char *stop = at < end ? memchr(at, '\1', (size_t)(end - at)) : NULL;
    parts[i] = pp_between(at, stop ? stop : end);
    at = stop ? stop + 1 : end;
  }
  char *options = strndup(parts[0].at, parts[0].size);
  const embedded_header headers[] = {{"a.h", parts[2].at, parts[2].size},
                                     {"d/b.h", parts[3].at, parts[3].size}};
  bundle made;
  bundling = true;
  bundle_status status = bundle_source(parts[1].at, parts[1].size, options, headers, 2, &made);
  bundling = false;
  if (status == BUNDLE_OK) {
    if (made.source[made.source_size] != '\0') abort();
    if (pp_names_files((pp_span){made.source, made.source_size})) abort();
  }
  bundle_free(&made);
  free(options);
  return 0;
}
