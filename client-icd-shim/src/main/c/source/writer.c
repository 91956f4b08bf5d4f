#include "source/writer.h"

#include <stdlib.h>

#include "source/headers.h"

static const char *const STAND_INS[PP_BUILTIN_COUNT] = {
    "__clpool_has_header", "__clpool_has_next_header", "__clpool_level"};

void pp_write(pp_writer *writer, pp_span text) {
  size_t size = text.size;
  pp_budget *budget = writer->scratch->budget;
  if (size > PP_MAX_BYTES - writer->size) pp_give_up(budget, BUNDLE_TOO_LARGE, PP_TOO_MANY_BYTES);
  if (writer->size + size >= writer->capacity) {
    size_t capacity = 2 * (writer->size + size) + 4096;
    char *bytes = realloc(writer->bytes, capacity);
    if (!bytes) pp_give_up(budget, BUNDLE_NO_MEMORY, "out of memory");
    writer->bytes = bytes;
    writer->capacity = capacity;
  }
  *(char *)mempcpy(writer->bytes + writer->size, text.at, size) = '\0';
  writer->size += size;
}

/* A file may end without a line break, or with a continued line that would swallow the next. */
void pp_end_file(pp_writer *writer) { pp_write(writer, pp_span_of(" \n\n")); }

void pp_write_lines(pp_writer *writer, const char *format, ...) {
  pp_text text = {.arena = writer->scratch};
  va_list arguments;
  va_start(arguments, format);
  pp_add_list(&text, format, arguments);
  va_end(arguments);
  pp_write(writer, pp_text_span(&text));
  writer->shifts++;
}

void pp_restart(pp_writer *writer) {
  writer->size = 0;
  writer->learned = false;
  /* Every use that could be foreseen is answered in the bundle. Any other is a syntax error. */
  for (pp_builtin builtin = PP_HAS_INCLUDE; builtin <= PP_HAS_INCLUDE_NEXT; builtin++) {
    if (writer->uses[builtin]) {
      pp_write_lines(writer, "#define %s(name) \"clpool: this header was not looked for\"\n",
                     STAND_INS[builtin]);
    }
  }
}

static size_t first_builtin_from(const pp_outline *outline, const char *at) {
  size_t low = 0;
  size_t high = outline->builtin_count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (outline->builtins[middle].text.at < at) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void pp_copy(pp_writer *writer, const pp_outline *outline, const char *begin, const char *end) {
  for (size_t i = first_builtin_from(outline, begin);
       i < outline->builtin_count && outline->builtins[i].text.at < end; i++) {
    pp_builtin_use use = outline->builtins[i];
    writer->learned |= !writer->uses[use.builtin];
    writer->uses[use.builtin] = true;
    pp_write(writer, pp_between(begin, use.text.at));
    pp_write(writer, pp_span_of(STAND_INS[use.builtin]));
    for (size_t n = pp_count_line_breaks(use.text); n > 0; n--) {
      pp_write(writer, pp_span_of("\\\n"));
    }
    begin = use.text.at + use.text.size;
  }
  pp_write(writer, pp_between(begin, end));
}

/* Escaping is exact, but makes text in other scripts unreadable where the compiler shows it raw. */
static pp_span literal(pp_arena *arena, pp_span content, bool escape_high_bytes) {
  pp_text text = {.arena = arena};
  pp_add_char(&text, '"');
  for (size_t i = 0; i < content.size; i++) {
    unsigned char c = (unsigned char)content.at[i];
    if (c < ' ' || c == 0x7F || (c > 0x7F && escape_high_bytes)) {
      pp_add_format(&text, "\\%03o", c);
      continue;
    }
    bool may_be_trigraph = c == '?' && i > 0 && content.at[i - 1] == '?';
    if (c == '"' || c == '\\' || may_be_trigraph) pp_add_char(&text, '\\');
    pp_add_char(&text, (char)c);
  }
  pp_add_char(&text, '"');
  return pp_text_span(&text);
}

pp_span pp_path_literal(pp_arena *arena, pp_span path) { return literal(arena, path, true); }

void pp_write_error(pp_writer *writer, pp_span message) {
  pp_text text = {.arena = writer->scratch};
  pp_add(&text, pp_span_of("clpool: "));
  pp_add(&text, message);
  pp_write(writer, pp_span_of("#error "));
  pp_write(writer, literal(writer->scratch, pp_text_span(&text), false));
  pp_write(writer, pp_span_of("\n"));
}

bool pp_is_marked(const pp_writer *writer, const pp_macro *macro) {
  return pp_find(&writer->marked, macro->name) != NULL;
}

static void require_marks(pp_writer *writer, const pp_macro *macro) {
  writer->learned |= !pp_is_marked(writer, macro);
  pp_intern(&writer->marked, macro->name, 0);
}

void pp_write_mark(pp_writer *writer, const pp_macro *macro, const pp_definition *definition) {
  pp_write_lines(writer, "#undef __clpool_is_%s\n#define __clpool_is_%s %u\n", macro->name.at,
                 macro->name.at, definition->id);
}

void pp_write_mark_pragma(pp_writer *writer, const pp_macro *macro, const char *pragma) {
  pp_write_lines(writer, "#pragma %s(\"__clpool_is_%s\")\n", pragma, macro->name.at);
}

/* A plain lower-case word in a path is a directory's name, even if a driver has such a macro. */
static bool is_plain_word(pp_span name) {
  return name.at[0] >= 'a' && name.at[0] <= 'z' && !pp_starts_with(name, "cl_khr_");
}

pp_span pp_selector(pp_writer *writer, const pp_reading *reading) {
  pp_text text = {.arena = writer->scratch};
  for (size_t i = 0; i < reading->pick_count; i++) {
    pp_pick pick = reading->picks[i];
    if (!pick.macro->touched) continue;
    require_marks(writer, pick.macro);
    pp_add_format(&text, "%s__clpool_is_%s == %u", text.size ? " && " : "", pick.macro->name.at,
                  pick.definition->id);
  }
  for (size_t i = 0; i < reading->absorbed.count; i++) {
    pp_span name = reading->absorbed.items[i].text;
    if (is_plain_word(name)) continue;
    pp_add_format(&text, "%s!defined(%.*s)", text.size ? " && " : "", PP_PRINT(name));
  }
  return text.size ? pp_text_span(&text) : pp_span_of("1");
}

/* The client's own #line directives stood in branches that only the compiler can decide. */
static void write_undecided_position(pp_writer *writer, const pp_place *place,
                                     pp_bindings numberings) {
  require_marks(writer, place->numbering);
  pp_write_lines(writer, "#undef __clpool_position\n");
  for (size_t i = 0; i < numberings.count; i++) {
    const pp_definition *numbering = numberings.items[i].definition;
    pp_write_lines(writer, "#%s __clpool_is_%s == %u\n#define __clpool_position %lld ",
                   i == 0 ? "if" : "elif", place->numbering->name.at, numbering->id,
                   pp_presumed_line(place, numbering));
    pp_write(writer, pp_presumed_file(place, numbering));
    pp_write(writer, pp_span_of("\n"));
  }
  pp_write_lines(writer, "#endif\n#line __clpool_position\n");
}

void pp_write_position(pp_writer *writer, pp_macros *macros, const pp_place *place) {
  if (writer->uses[PP_INCLUDE_LEVEL]) {
    const char *name = STAND_INS[PP_INCLUDE_LEVEL];
    pp_write_lines(writer, "#undef %s\n#define %s %zu\n", name, name, place->include_level);
  }
  pp_bindings possible = {0};
  for (size_t i = 0; place->numbering && i < place->numbering->bindings.count; i++) {
    pp_binding binding = place->numbering->bindings.items[i];
    pp_spend(writer->scratch->budget, 1);
    if (pp_and(&macros->logic, place->where, binding.where) != PP_NEVER) {
      PP_APPEND(writer->scratch, possible.items, possible.count, binding);
    }
  }
  if (possible.count > 1) {
    write_undecided_position(writer, place, possible);
    return;
  }
  const pp_definition *numbering = possible.count ? possible.items[0].definition : NULL;
  pp_write_lines(writer, "#line %lld ", pp_presumed_line(place, numbering));
  pp_write(writer, pp_presumed_file(place, numbering));
  pp_write(writer, pp_span_of("\n"));
}
