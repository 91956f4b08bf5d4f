#include "fuse/traits.h"

#include <ctype.h>
#include <string.h>

#include "fuse/reach.h"
#include "util/sizes.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A driver may compile a part differently from the whole, and then order its sums differently. */
static const char loose_math[] = "the program lets the compiler reorder its arithmetic";

/* For the same reason, a part's sub-groups may have another size. */
static const char sub_groups[] = "the program uses sub-groups";

/* A name that ends in '*' stands for all that start so. */
static const struct {
  const char *name;
  const char *reason;
} hazards[] = {
    {"atomic_*", "the program uses atomics"},
    {"atom_*", "the program uses atomics"},
    {"_Atomic", "the program uses atomics"},
    {"__atomic*", "the program uses atomics"},
    {"__sync_*", "the program uses atomics"},
    {"__c11_*", "the program uses atomics"},
    {"__opencl_atomic*", "the program uses atomics"},
    {"volatile", "the program uses volatile memory"},
    {"__volatile*", "the program uses volatile memory"},
    {"asm", "the program has inline assembly"},
    {"__asm*", "the program has inline assembly"},
    {"printf", "the program prints"},
    {"sub_group_*", sub_groups},
    {"get_sub_group*", sub_groups},
    {"get_max_sub*", sub_groups},
    {"get_num_sub*", sub_groups},
    {"get_enqueued_num_sub*", sub_groups},
    {"__builtin_*", "the program calls the compiler's own functions"},
    {"__nv*", "the program calls the compiler's own functions"},
    {"__ockl*", "the program calls the compiler's own functions"},
    {"__amd*", "the program calls the compiler's own functions"},
    {"__hip*", "the program calls the compiler's own functions"},
    {"__spirv*", "the program calls the compiler's own functions"},
    {"__pocl*", "the program calls the compiler's own functions"},
    {"_cl_*", "the program calls the compiler's own functions"},
    {"_Z*", "the program calls the compiler's own functions"},
    {"intel_*", "the program calls the compiler's own functions"},
    {"arm_get_*", "the program calls the compiler's own functions"},
    {"__clc*", "the program calls the compiler's own functions"},
    {"weakref", "the program calls the compiler's own functions"},
    {"__weakref*", "the program calls the compiler's own functions"},
    {"reassociate", loose_math},
    {"float_control", loose_math},
    {"clpool_*", "the program uses names of the pool's"},
};

static const char *const group_names[] = {"get_local_*", "get_enqueued_*", "get_group_id",
                                          "get_num_*",   "local",          "__local",
                                          "barrier",     "work_group_*",   "async_work_*"};

static const char *const range_names[] = {"get_group_id", "get_num_groups", "get_global_size",
                                          "get_global_offset", "get_global_linear_id"};

/* What a variant's own functions are made of. Options define their macros before those. */
static const char *const variant_names[] = {"get_global_id", "get_local_id", "get_local_size",
                                            "size_t",        "unsigned",     "long"};

static const char *const time_names[] = {"__TIME__", "__DATE__", "__TIMESTAMP__"};

static const char *const unwritten_names[] = {"const",   "constant", "__constant", "local",
                                              "__local", "private",  "__private"};

static const char *const loop_names[] = {"for", "while", "goto"};

static const struct {
  const char *name;
  size_t size;
} scalars[] = {{"char", 1}, {"uchar", 1}, {"short", 2}, {"ushort", 2}, {"half", 2},  {"int", 4},
               {"uint", 4}, {"float", 4}, {"long", 8},  {"ulong", 8},  {"double", 8}};

static bool matches(pp_span found, const char *name) {
  size_t length = strlen(name);
  bool is_prefix = name[length - 1] == '*';
  if (is_prefix ? found.size < --length : found.size != length) return false;
  return memcmp(found.at, name, length) == 0;
}

static bool matches_any(pp_span found, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (matches(found, names[i])) return true;
  }
  return false;
}

static void note_hazard(traits *self, const char *reason) {
  if (!self->hazard) self->hazard = reason;
}

/* The size of the scalar or vector type of this name, or zero. */
static size_t size_of_type(pp_span name) {
  static const struct {
    const char *ending;
    size_t count;
  } widths[] = {{"", 1}, {"2", 2}, {"3", 4}, {"4", 4}, {"8", 8}, {"16", 16}};
  for (size_t i = 0; i < COUNT(scalars); i++) {
    size_t start = strlen(scalars[i].name);
    if (name.size < start || memcmp(name.at, scalars[i].name, start) != 0) continue;
    for (size_t j = 0; j < COUNT(widths); j++) {
      if (name.size == start + strlen(widths[j].ending) &&
          memcmp(name.at + start, widths[j].ending, name.size - start) == 0) {
        return scalars[i].size * widths[j].count;
      }
    }
  }
  return 0;
}

static void take_any_name(traits *self, pp_span found) {
  for (size_t i = 0; i < COUNT(hazards); i++) {
    if (matches(found, hazards[i].name)) note_hazard(self, hazards[i].reason);
  }
}

static void take_name_in_code(traits *self, pp_span found) {
  take_any_name(self, found);
  self->widest_type = size_max(self->widest_type, size_of_type(found));
  self->sees_range |= matches_any(found, range_names, COUNT(range_names));
  self->sees_groups |= matches_any(found, group_names, COUNT(group_names));
  self->sees_build_time |= matches_any(found, time_names, COUNT(time_names));
  self->has_loops |= matches_any(found, loop_names, COUNT(loop_names));
  self->has_structs |= matches(found, "struct");
  self->casts_pointers |= matches(found, "union") || matches(found, "typedef");
}

static void take_macro_name(traits *self, pp_span found, token_role role) {
  if (role != ROLE_CONDITION || matches(found, "clpool_*")) take_any_name(self, found);
  if (matches_any(found, range_names, COUNT(range_names)) ||
      (role == ROLE_OPTION_MACRO && matches_any(found, variant_names, COUNT(variant_names)))) {
    note_hazard(self, "the program redefines a work-item function");
  }
}

/* What the words since the last punctuation say of a pointer that they may declare. */
typedef struct {
  bool is_in_kernel_head;
  bool is_global;
  /* It is const, or points to memory that is no buffer's. */
  bool is_harmless;
  bool is_void;
  /* Zero if no word names a scalar or a vector. */
  size_t scalar_size;
} declaration;

static void declaration_take_word(declaration *self, pp_span found) {
  self->is_in_kernel_head |= matches(found, "kernel") || matches(found, "__kernel");
  self->is_global |= matches(found, "global") || matches(found, "__global");
  self->is_harmless |= matches_any(found, unwritten_names, COUNT(unwritten_names));
  self->is_void |= matches(found, "void");
  while (found.size > 0 && strchr("0123456789", found.at[found.size - 1])) found.size--;
  for (size_t i = 0; i < COUNT(scalars); i++) {
    if (matches(found, scalars[i].name)) {
      self->scalar_size = size_max(self->scalar_size, scalars[i].size);
    }
  }
}

typedef struct {
  traits found;
  declaration declared;
  /* The last token was a `*`, but for qualifiers. */
  bool follows_star;
  bool star_may_be_of_struct;
  bool may_cast_to_struct;
} scan;

static void take_punctuation(scan *self, const pp_token *token) {
  const declaration *declared = &self->declared;
  if (self->follows_star && (token->kind == PP_END || pp_is(token->text, ")"))) {
    self->found.casts_pointers = true;
    self->may_cast_to_struct |= self->star_may_be_of_struct;
  }
  self->follows_star = pp_is(token->text, "*");
  self->star_may_be_of_struct =
      !declared->is_harmless && !declared->is_void && declared->scalar_size == 0;
  if (self->follows_star && declared->is_global && !declared->is_harmless &&
      !declared->is_in_kernel_head) {
    size_t size = declared->scalar_size ? declared->scalar_size : WIDEST_SCALAR;
    self->found.widest_pointee = size_max(self->found.widest_pointee, size);
  }
  bool ends_head = token->kind == PP_END || pp_is(token->text, "{") || pp_is(token->text, "<%") ||
                   pp_is(token->text, ";");
  self->declared = (declaration){.is_in_kernel_head = declared->is_in_kernel_head && !ends_head};
}

/* A string does nothing, unless _Pragma takes it. */
static bool is_loose_pragma(const pp_token *token) {
  static const char *const parts[] = {"clang fp ", "float_control(", "float_control ("};
  for (size_t i = 0; token->kind == PP_STRING && i < COUNT(parts); i++) {
    if (memmem(token->text.at, token->text.size, parts[i], strlen(parts[i]))) return true;
  }
  return false;
}

static void take_token(void *owner, const pp_token *token, token_role role) {
  scan *self = owner;
  if (pp_is(token->text, "##") || pp_is(token->text, "%:%:")) {
    note_hazard(&self->found, "the program pastes tokens, which can make any name");
  }
  if (role != ROLE_CODE) {
    if (token->kind == PP_NAME) take_macro_name(&self->found, token->text, role);
  } else if (token->kind == PP_NAME) {
    take_name_in_code(&self->found, token->text);
    declaration_take_word(&self->declared, token->text);
    self->follows_star &= matches(token->text, "const") || matches(token->text, "restrict") ||
                          matches(token->text, "__restrict*");
  } else {
    if (is_loose_pragma(token)) note_hazard(&self->found, loose_math);
    take_punctuation(self, token);
  }
}

static bool has_option(const char *options, const char *start) {
  for (const char *at = options; (at = strcasestr(at, start)); at++) {
    if (at == options || isspace((unsigned char)at[-1])) return true;
  }
  return false;
}

traits traits_of(const bundle *whole) {
  scan self = {0};
  const char *doubt = reach_tokens(whole, take_token, &self);
  traits *found = &self.found;
  note_hazard(found, doubt);
  /* Text that was not read may ask for the time. */
  found->sees_build_time |= doubt != NULL;
  if (found->has_structs && self.may_cast_to_struct) {
    note_hazard(found, "the program may cast a pointer to a struct");
  }
  if (has_option(whole->options, "-cl-fast-relaxed-math") ||
      has_option(whole->options, "-cl-unsafe-math-optimizations")) {
    note_hazard(found, loose_math);
  }
  found->allows_variables =
      has_option(whole->options, "-cl-std=CL2.") || has_option(whole->options, "-cl-std=CLC++");
  return *found;
}

size_t traits_element_size(const char *type_name, size_t length) {
  bool is_pointer = length > 0 && type_name[length - 1] == '*';
  return is_pointer ? size_of_type((pp_span){type_name, length - 1}) : 0;
}
