/* What libFuzzer calls, and a check that it reports. */
#ifndef CLPOOL_TEST_FUZZ_H
#define CLPOOL_TEST_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
