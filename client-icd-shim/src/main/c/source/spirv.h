/* What the calls on a SPIR-V module must know before a device sees it: whether it is whole, and its
 * specialization constants. */
#ifndef CLPOOL_SOURCE_SPIRV_H
#define CLPOOL_SOURCE_SPIRV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint32_t *words;
  size_t count;
} spirv_module;

/* Puts the words in this host's byte order. Returns why they are no whole module, or NULL. */
const char *spirv_prepare(spirv_module self);

/* The rest take a module that was prepared. The bytes of a constant's value, or zero for none. */
size_t spirv_constant_size(spirv_module self, uint32_t constant);

/* Makes the value the constant's default, so that the module alone says what to build. */
void spirv_specialize(spirv_module self, uint32_t constant, const void *value, size_t size);

#endif
