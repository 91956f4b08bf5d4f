#include "source/spirv.h"

#include <string.h>

enum { MAGIC = 0x07230203, HEADER_WORDS = 5, DECORATION_SPEC_ID = 1 };

enum {
  OP_MEMORY_MODEL = 14,
  OP_TYPE_INT = 21,
  OP_TYPE_FLOAT = 22,
  OP_SPEC_CONSTANT_TRUE = 48,
  OP_SPEC_CONSTANT_FALSE = 49,
  OP_SPEC_CONSTANT = 50,
  OP_FUNCTION = 54,
  OP_FUNCTION_END = 56,
  OP_DECORATE = 71,
  OP_GROUP_DECORATE = 74,
};

static uint32_t opcode_of(const uint32_t *instruction) { return *instruction & 0xFFFF; }
static uint32_t length_of(const uint32_t *instruction) { return *instruction >> 16; }

static bool is_a(const uint32_t *instruction, uint32_t opcode, uint32_t least_length) {
  return opcode_of(instruction) == opcode && length_of(instruction) >= least_length;
}

const char *spirv_prepare(spirv_module self) {
  if (self.count < HEADER_WORDS) return "it is shorter than a header";
  if (self.words[0] == __builtin_bswap32(MAGIC)) {
    for (size_t i = 0; i < self.count; i++) self.words[i] = __builtin_bswap32(self.words[i]);
  }
  if (self.words[0] != MAGIC) return "it does not start with SPIR-V's magic number";
  bool has_memory_model = false;
  bool is_in_function = false;
  for (size_t at = HEADER_WORDS; at < self.count; at += length_of(&self.words[at])) {
    const uint32_t *each = &self.words[at];
    if (length_of(each) == 0) return "an instruction has no length";
    if (length_of(each) > self.count - at) return "it ends inside an instruction";
    has_memory_model |= opcode_of(each) == OP_MEMORY_MODEL;
    if (opcode_of(each) == OP_FUNCTION) is_in_function = true;
    if (opcode_of(each) == OP_FUNCTION_END) is_in_function = false;
  }
  if (is_in_function) return "it ends inside a function";
  return has_memory_model ? NULL : "it names no memory model";
}

/* Decorations, types and constants all come before the first function. */
#define EACH_DECLARATION(each, of)                                         \
  for (uint32_t * (each) = (of).words + HEADER_WORDS;                      \
       (each) < (of).words + (of).count && opcode_of(each) != OP_FUNCTION; \
       (each) += length_of(each))

/* Called with an OpSpecConstant, or its true or false form. */
typedef void constant_visitor(spirv_module self, uint32_t *declaration, void *state);

static void visit_id(spirv_module self, uint32_t id, constant_visitor *visit, void *state) {
  EACH_DECLARATION(each, self) {
    bool is_constant = is_a(each, OP_SPEC_CONSTANT_TRUE, 3) ||
                       is_a(each, OP_SPEC_CONSTANT_FALSE, 3) || is_a(each, OP_SPEC_CONSTANT, 4);
    if (is_constant && each[2] == id) visit(self, each, state);
  }
}

/* Several declarations may have one number, each from a decoration or from a group of them. */
static void visit_constant(spirv_module self, uint32_t constant, constant_visitor *visit,
                           void *state) {
  EACH_DECLARATION(mark, self) {
    if (!is_a(mark, OP_DECORATE, 4) || mark[2] != DECORATION_SPEC_ID || mark[3] != constant) {
      continue;
    }
    visit_id(self, mark[1], visit, state);
    EACH_DECLARATION(group, self) {
      if (!is_a(group, OP_GROUP_DECORATE, 2) || group[1] != mark[1]) continue;
      for (uint32_t i = 2; i < length_of(group); i++) visit_id(self, group[i], visit, state);
    }
  }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): a visitor's type. */
static void measure(spirv_module self, uint32_t *declaration, void *size) {
  if (opcode_of(declaration) != OP_SPEC_CONSTANT) *(size_t *)size = 1;
  EACH_DECLARATION(type, self) {
    if ((is_a(type, OP_TYPE_INT, 3) || is_a(type, OP_TYPE_FLOAT, 3)) && type[1] == declaration[1]) {
      *(size_t *)size = ((size_t)type[2] + 7) / 8;
    }
  }
}

size_t spirv_constant_size(spirv_module self, uint32_t constant) {
  size_t size = 0;
  visit_constant(self, constant, measure, &size);
  return size;
}

typedef struct {
  const uint8_t *bytes;
  size_t size;
} given_value;

static void assign(spirv_module self, uint32_t *declaration, void *given) {
  (void)self;
  const given_value *value = given;
  if (opcode_of(declaration) != OP_SPEC_CONSTANT) {
    uint32_t opcode = value->bytes[0] ? OP_SPEC_CONSTANT_TRUE : OP_SPEC_CONSTANT_FALSE;
    *declaration = length_of(declaration) << 16 | opcode;
    return;
  }
  /* OpenCL's integer types have no sign, so a narrow value is padded with zeros. */
  size_t room = (length_of(declaration) - 3) * sizeof *declaration;
  memset(declaration + 3, 0, room);
  memcpy(declaration + 3, value->bytes, value->size < room ? value->size : room);
}

void spirv_specialize(spirv_module self, uint32_t constant, const void *value, size_t size) {
  visit_constant(self, constant, assign, &(given_value){value, size});
}
