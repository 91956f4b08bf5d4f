/* Expands the macros in a directive's operands, once for each combination of their definitions
 * that some device may have. */
#ifndef CLPOOL_SOURCE_EXPAND_H
#define CLPOOL_SOURCE_EXPAND_H

#include "source/macros.h"

/* Where a directive stands. */
typedef struct {
  pp_truth where;
  size_t line;
  /* The directive goes on past that line, so a __LINE__ in it is left to the compiler. */
  bool is_continued;
  size_t include_level;
  /* The file's name as a string literal, until a #line changes it. */
  pp_span file_literal;
  /* NULL before the file's first #line. Then a macro whose body is two tokens: how far the lines
   * are shifted, and the name. */
  pp_macro *numbering;
} pp_place;

typedef struct {
  pp_macro *macro;
  const pp_definition *definition;
} pp_pick;

/* One way to read the operands. */
typedef struct {
  pp_truth where;
  pp_tokens tokens;
  /* The definition taken for each name that was looked up. */
  pp_pick *picks;
  size_t pick_count;
  /* Unbound names that became part of another token, which is right only if they are no macros. */
  pp_tokens absorbed;
  /* Why the tokens mean nothing, or NULL. */
  const char *failure;
} pp_reading;

typedef struct {
  pp_reading *items;
  size_t count;
} pp_readings;

/* The readings exclude each other and cover place->where, which must not be PP_NEVER. If there
 * are too many, a single one says so. In a condition, the operand of "defined" is left alone.
 * The result lives in scratch. */
pp_readings pp_expand(pp_macros *macros, pp_arena *scratch, pp_tokens operands,
                      const pp_place *place, bool is_condition);

/* The line and the name that the compiler has for the place, given a definition of its numbering
 * or NULL. */
long long pp_presumed_line(const pp_place *place, const pp_definition *numbering);
pp_span pp_presumed_file(const pp_place *place, const pp_definition *numbering);

#endif
