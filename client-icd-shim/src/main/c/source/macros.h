/* What each macro is at one point of the source: for each of its possible definitions, the devices
 * on which it is the one in force. */
#ifndef CLPOOL_SOURCE_MACROS_H
#define CLPOOL_SOURCE_MACROS_H

#include "source/lexer.h"
#include "source/logic.h"
#include "source/options.h"

typedef enum {
  /* Whatever the compiler starts with. */
  PP_UNBOUND,
  PP_UNDEFINED,
  PP_OBJECT,
  PP_FUNCTION,
  /* A #define that the compiler will refuse. */
  PP_MALFORMED,
  /* One of more definitions than are worth following, or none. */
  PP_FORGOTTEN,
} pp_definition_kind;

typedef struct {
  pp_definition_kind kind;
  /* Tells a macro's definitions apart in selectors. Zero is the one that the source starts with. */
  unsigned id;
  pp_tokens parameters;
  bool variadic;
  pp_tokens body;
  /* See pp_macro_option. */
  bool quoted;
} pp_definition;

typedef struct {
  const pp_definition *definition;
  pp_truth where;
} pp_binding;

/* A macro with more is PP_FORGOTTEN. */
enum { PP_MAX_BINDINGS = 64 };

typedef struct {
  pp_binding *items;
  size_t count;
} pp_bindings;

typedef struct {
  pp_span name;
  /* They exclude each other, and together cover every device. */
  pp_bindings bindings;
  /* What push_macro has saved. */
  struct pp_saved_macro *saved;
  bool may_be_predefined;
  /* The source so far has a directive that changes it, if only in a skipped branch. */
  bool touched;
  bool expanding;
} pp_macro;

typedef struct {
  pp_arena *arena;
  pp_logic logic;
  pp_map by_name;
  pp_map definitions;
} pp_macros;

pp_macros pp_macros_of(pp_arena *arena, const pp_options *options);

/* Every name has an entry. */
pp_macro *pp_macro_named(pp_macros *macros, pp_span name);

/* The same, for a name that is seen to guard a header. */
pp_macro *pp_guard_named(pp_macros *macros, pp_span name);

/* The definition made by a #define's operands, which start with a name. Their text must last. */
const pp_definition *pp_parse_definition(pp_macros *macros, pp_tokens operands);

/* The definition made by #undef. */
const pp_definition *pp_no_definition(void);

void pp_bind(pp_macros *macros, pp_macro *macro, const pp_definition *definition, pp_truth where);
void pp_push_macro(pp_macros *macros, pp_macro *macro, pp_truth where);
void pp_pop_macro(pp_macros *macros, pp_macro *macro, pp_truth where);

pp_truth pp_where_defined(pp_macros *macros, const pp_macro *macro);

#endif
