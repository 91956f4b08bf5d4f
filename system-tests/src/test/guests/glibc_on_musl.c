/* All that Debian's OpenCL loader needs of glibc and musl lacks, so that a musl guest can be tested
 * with a real loader. */
#include <stdarg.h>
#include <stdio.h>

int checked_sprintf(char *out, int flag, size_t size, const char *format,
                    ...) __asm__("__sprintf_chk");

int checked_sprintf(char *out, int flag, size_t size, const char *format, ...) {
  (void)flag;
  va_list arguments;
  va_start(arguments, format);
  int written = vsnprintf(out, size > 1 << 20 ? 1 << 20 : size, format, arguments);
  va_end(arguments);
  return written;
}
