#include "png.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"

static uint8_t *put_big_endian(uint8_t *at, uint32_t value) {
  for (int shift = 24; shift >= 0; shift -= 8) *at++ = (uint8_t)(value >> shift);
  return at;
}

static uint32_t add_to_crc(uint32_t crc, const uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    crc ^= bytes[i];
    for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return crc;
}

static void write_chunk(FILE *file, const char *type, const uint8_t *data, size_t size) {
  uint8_t word[4];
  put_big_endian(word, (uint32_t)size);
  fwrite(word, 1, 4, file);
  fwrite(type, 1, 4, file);
  fwrite(data, 1, size, file);
  put_big_endian(word, ~add_to_crc(add_to_crc(~0u, (const uint8_t *)type, 4), data, size));
  fwrite(word, 1, 4, file);
}

/* Makes a zlib stream with one stored block for each row, and returns its size. */
static size_t store_rows(uint8_t *stream, const uint8_t *rgb, size_t row_bytes, size_t height) {
  uint8_t *at = stream;
  *at++ = 0x78;
  *at++ = 0x01;
  uint32_t low = 1, high = 0; /* Adler-32 */
  size_t length = 1 + row_bytes;
  for (size_t y = 0; y < height; y++) {
    uint8_t block[] = {y == height - 1, length, length >> 8, ~length, ~length >> 8};
    memcpy(at, block, sizeof block);
    at += sizeof block;
    at[0] = 0; /* no filter */
    memcpy(at + 1, rgb + y * row_bytes, row_bytes);
    for (size_t i = 0; i < length; i++) {
      low = (low + *at++) % 65521;
      high = (high + low) % 65521;
    }
  }
  return (size_t)(put_big_endian(at, high << 16 | low) - stream);
}

void write_png(const char *path, const uint8_t *rgb, size_t width, size_t height) {
  FILE *file = fopen(path, "wb");
  if (!file) fail("cannot write %s: %s", path, strerror(errno));
  fputs("\x89PNG\r\n\x1a\n", file);
  uint8_t header[13] = {[8] = 8 /* bits */, [9] = 2 /* RGB */};
  put_big_endian(put_big_endian(header, (uint32_t)width), (uint32_t)height);
  write_chunk(file, "IHDR", header, sizeof header);
  uint8_t *stream = allocate(height + 1, 3 * width + 6);
  write_chunk(file, "IDAT", stream, store_rows(stream, rgb, 3 * width, height));
  write_chunk(file, "IEND", stream, 0);
  free(stream);
  if (ferror(file) || fclose(file)) fail("cannot write %s: %s", path, strerror(errno));
}
