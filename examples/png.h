#ifndef EXAMPLES_PNG_H
#define EXAMPLES_PNG_H

#include <stddef.h>
#include <stdint.h>

/* Writes rows of red, green and blue bytes as an uncompressed PNG. A row is under 64 KiB. */
void write_png(const char *path, const uint8_t *rgb, size_t width, size_t height);

#endif
