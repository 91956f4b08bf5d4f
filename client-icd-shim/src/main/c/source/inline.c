/* Copies a file into the bundle, and follows what its directives do to macros and line numbers.
 * The text and its conditionals stay for the device's compiler. The walk only works out, for each
 * #include, which files any device could read there. */
#include <stdlib.h>

#include "source/walk.h"

void pp_resume_at(pp_visit *visit, size_t line) {
  pp_place place = visit->place;
  place.line = line;
  if (place.where == PP_NEVER) place.where = visit->entered;
  pp_write_position(visit->walk->writer, &visit->walk->macros, &place);
}

void pp_keep(pp_visit *visit, const pp_directive *directive) {
  const pp_outline *outline = &visit->header.file->outline;
  pp_copy(visit->walk->writer, outline, directive->begin, directive->end);
  if (directive->end == outline->text.at + outline->text.size) pp_end_file(visit->walk->writer);
}

pp_macro *pp_once_macro(pp_walk *walk, const pp_file *file) {
  return pp_macro_named(&walk->macros, pp_format(walk->scratch, "__clpool_once_%zu", file->number));
}

static void define(pp_visit *visit, const pp_directive *directive) {
  pp_walk *walk = visit->walk;
  pp_keep(visit, directive);
  if (!pp_kind_is(directive->operands, 0, PP_NAME)) return;
  pp_macro *macro = pp_macro_named(&walk->macros, directive->operands.items[0].text);
  const pp_definition *definition = directive->kind == PP_UNDEF
                                        ? pp_no_definition()
                                        : pp_parse_definition(&walk->macros, directive->operands);
  pp_bind(&walk->macros, macro, definition, visit->place.where);
  if (pp_is_marked(walk->writer, macro)) {
    pp_write_mark(walk->writer, macro, definition);
    pp_resume_at(visit, directive->next_line);
  }
}

static void push_or_pop(pp_visit *visit, const pp_directive *directive) {
  pp_walk *walk = visit->walk;
  pp_keep(visit, directive);
  pp_span literal = directive->operands.items[2].text;
  pp_macro *macro = pp_macro_named(&walk->macros, (pp_span){literal.at + 1, literal.size - 2});
  bool pushes = directive->kind == PP_PUSH_MACRO;
  (pushes ? pp_push_macro : pp_pop_macro)(&walk->macros, macro, visit->place.where);
  if (pp_is_marked(walk->writer, macro)) {
    pp_write_mark_pragma(walk->writer, macro, pushes ? "push_macro" : "pop_macro");
    pp_resume_at(visit, directive->next_line);
  }
}

static void include_once(pp_visit *visit, const pp_directive *directive) {
  pp_walk *walk = visit->walk;
  pp_macro *macro = pp_once_macro(walk, visit->header.file);
  const pp_definition *definition =
      pp_parse_definition(&walk->macros, pp_lex_line(walk->arena, macro->name));
  pp_bind(&walk->macros, macro, definition, visit->place.where);
  pp_write_lines(walk->writer, "#define %s\n", macro->name.at);
  pp_resume_at(visit, directive->next_line);
}

/* The body of pp_place.numbering after a #line that reads "NUMBER NAME ...", or NULL. */
static const pp_definition *numbering_of(pp_visit *visit, const pp_directive *directive,
                                         pp_span number, pp_span name) {
  pp_walk *walk = visit->walk;
  char *end;
  long long line = strtoll(pp_duplicate(walk->scratch, number).at, &end, 10);
  if (*end != '\0' || line > UINT32_MAX) return NULL;
  pp_span shift = pp_format(walk->arena, "%lld", line - (long long)directive->next_line);
  const pp_span parts[] = {visit->place.numbering->name, shift, pp_duplicate(walk->arena, name)};
  pp_tokens operands = {0};
  for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++) {
    pp_push(walk->arena, &operands, (pp_token){.text = parts[i], .spaced = true});
  }
  return pp_parse_definition(&walk->macros, operands);
}

/* Follows the client's own #line, so that the bundle's marks continue its numbers. */
static void renumber(pp_visit *visit, const pp_directive *directive) {
  pp_walk *walk = visit->walk;
  pp_keep(visit, directive);
  if (visit->place.where == PP_NEVER) return;
  if (!visit->place.numbering) {
    pp_span name = pp_format(walk->scratch, "__clpool_lines_%zu", visit->number);
    visit->place.numbering = pp_macro_named(&walk->macros, name);
  }
  pp_macro *macro = visit->place.numbering;
  /* A #line without a name keeps the present one, which then comes second. */
  pp_tokens operands = {0};
  for (size_t i = 0; i < directive->operands.count; i++) {
    pp_push(walk->scratch, &operands, directive->operands.items[i]);
  }
  if (!pp_kind_is(operands, 1, PP_STRING)) {
    pp_push(walk->scratch, &operands, (pp_token){.text = pp_span_of("__FILE__"), .kind = PP_NAME});
  }

  pp_readings readings = pp_expand(&walk->macros, walk->scratch, operands, &visit->place, false);
  bool marked = pp_is_marked(walk->writer, macro);
  bool selecting = false;
  for (size_t i = 0; i < readings.count; i++) {
    const pp_reading *reading = &readings.items[i];
    pp_tokens tokens = reading->tokens;
    const pp_definition *numbering = NULL;
    if (!reading->failure && pp_kind_is(tokens, 0, PP_NUMBER) && pp_kind_is(tokens, 1, PP_STRING)) {
      numbering = numbering_of(visit, directive, tokens.items[0].text, tokens.items[1].text);
    }
    pp_span selector = readings.count > 1 ? pp_selector(walk->writer, reading) : pp_span_of("1");
    if (marked || !numbering) {
      pp_write_lines(walk->writer, "#%s %s\n", selecting ? "elif" : "if", selector.at);
      selecting = true;
    }
    if (!numbering) {
      pp_write_error(walk->writer, pp_span_of("this #line cannot be followed without the device"));
      continue;
    }
    if (macro->bindings.count >= PP_MAX_BINDINGS) {
      pp_give_up(walk->arena->budget, BUNDLE_TOO_LARGE,
                 "too many #line directives depend on the device's macros");
    }
    pp_bind(&walk->macros, macro, numbering, reading->where);
    if (marked) pp_write_mark(walk->writer, macro, numbering);
  }
  if (!selecting) return;
  pp_write_lines(walk->writer, "#endif\n");
  pp_resume_at(visit, directive->next_line);
}

static void follow(pp_visit *visit, const pp_directive *directive) {
  switch (directive->kind) {
    case PP_IF:
    case PP_ELIF:
    case PP_ELSE:
    case PP_ENDIF:
      pp_branch(visit, directive);
      break;
    case PP_INCLUDE:
    case PP_INCLUDE_NEXT:
    case PP_FOREIGN_INCLUDE:
      pp_include(visit, directive);
      break;
    case PP_DEFINE:
    case PP_UNDEF:
      define(visit, directive);
      break;
    case PP_PUSH_MACRO:
    case PP_POP_MACRO:
      push_or_pop(visit, directive);
      break;
    case PP_LINE:
      renumber(visit, directive);
      break;
    case PP_ONCE:
      include_once(visit, directive);
      break;
    case PP_OTHER:
      pp_keep(visit, directive);
      break;
  }
}

void pp_inline(pp_walk *walk, const pp_header *header, pp_truth where, size_t include_level) {
  const pp_outline *outline = &header->file->outline;
  pp_visit visit = {.walk = walk,
                    .header = *header,
                    .number = ++walk->visit_count,
                    .entered = where,
                    .place = {.where = where,
                              .include_level = include_level,
                              .file_literal = pp_path_literal(walk->scratch, header->path)}};
  pp_resume_at(&visit, 1);
  const char *copied = outline->text.at;
  for (size_t i = 0; i < outline->directive_count; i++) {
    const pp_directive *directive = &outline->directives[i];
    pp_spend(walk->arena->budget, 1 + directive->operands.count);
    pp_copy(walk->writer, outline, copied, directive->begin);
    copied = directive->end;
    visit.place.line = directive->name_line;
    visit.place.is_continued = directive->next_line > directive->name_line + 1;
    pp_arena mark = *walk->scratch;
    follow(&visit, directive);
    pp_release(walk->scratch, &mark);
  }
  pp_copy(walk->writer, outline, copied, outline->text.at + outline->text.size);
  pp_end_file(walk->writer);
}
