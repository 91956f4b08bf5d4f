/* Writes the bundle: the client's text, and the lines that are added to it.
 *
 * Where the bundle holds several candidates, selectors let the compiler choose. Each directive
 * that changes a macro on which the choice depends is followed by a mark, which gives
 * __clpool_is_NAME the definition's number, and a selector compares those numbers. */
#ifndef CLPOOL_SOURCE_WRITER_H
#define CLPOOL_SOURCE_WRITER_H

#include "source/expand.h"
#include "source/outline.h"

/* Start it with the arenas set, in marked too. The bytes are from malloc, and the owner's to free
 * even after giving up. */
typedef struct {
  pp_arena *scratch;
  char *bytes;
  size_t size;
  size_t capacity;
  /* How often lines were added or dropped. */
  size_t shifts;

  /* These are learned while writing and matter to earlier text, so they outlast pp_restart. */
  pp_map marked;
  bool uses[PP_BUILTIN_COUNT];
  bool learned;
} pp_writer;

/* Empties the bundle and writes what must precede the source. */
void pp_restart(pp_writer *writer);

void pp_write(pp_writer *writer, pp_span text);

/* Ends a file's last line, whatever state it is in. */
void pp_end_file(pp_writer *writer);

/* Writes text that the client's files do not have, and counts a shift. */
void pp_write_lines(pp_writer *writer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Copies part of a file, with stand-ins for the builtins that it uses. */
void pp_copy(pp_writer *writer, const pp_outline *outline, const char *begin, const char *end);

/* Makes the next line count as place->line of its file. */
void pp_write_position(pp_writer *writer, pp_macros *macros, const pp_place *place);

/* One line. */
void pp_write_error(pp_writer *writer, pp_span message);

bool pp_is_marked(const pp_writer *writer, const pp_macro *macro);
void pp_write_mark(pp_writer *writer, const pp_macro *macro, const pp_definition *definition);

/* Repeats push_macro or pop_macro for the macro's mark. */
void pp_write_mark_pragma(pp_writer *writer, const pp_macro *macro, const char *pragma);

/* An expression that is true only if the reading is the compiler's own: "1" if it always is. */
pp_span pp_selector(pp_writer *writer, const pp_reading *reading);

/* The path as a string literal. */
pp_span pp_path_literal(pp_arena *arena, pp_span path);

#endif
