/* Replaces an #include by its file, by several files under selectors, or by an #error. Whatever is
 * left out because no device should need it leaves an #error too, so no guess can go unseen. */
#include "source/walk.h"

/* clang's limit. */
enum { MAX_INCLUDE_LEVEL = 200 };

static const char POCL_MACRO[] = "POCL_DEVICE_ADDRESS_BITS";

static const char UNFORESEEN[] =
    "a header was left out here, as a macro seemed to have another value; pass the macro that "
    "leads here with -D";

/* All the readings of the operands that give one name, or that fail for one reason. */
typedef struct {
  pp_header_name name;
  const char *failure;
  pp_truth where;
  pp_text selector;
} candidate;

typedef struct {
  candidate *items;
  size_t count;
} candidates;

static pp_span without_ends(pp_span text) { return (pp_span){text.at + 1, text.size - 2}; }

static void add_name_part(pp_text *text, pp_reading *reading, const pp_token *token) {
  if (token->unbound) pp_push(text->arena, &reading->absorbed, *token);
  if (token->spaced) pp_add_char(text, ' ');
  pp_add(text, token->text);
}

bool pp_take_header_name(pp_arena *scratch, pp_reading *reading, size_t *at, pp_header_name *name) {
  pp_tokens tokens = reading->tokens;
  if (pp_kind_is(tokens, *at, PP_STRING) || pp_kind_is(tokens, *at, PP_HEADER_NAME)) {
    const pp_token *token = &tokens.items[(*at)++];
    *name = (pp_header_name){without_ends(token->text), token->kind == PP_HEADER_NAME};
    return true;
  }
  if (!pp_token_is(tokens, *at, "<")) return false;
  pp_text text = {.arena = scratch};
  for ((*at)++; *at < tokens.count; (*at)++) {
    if (pp_token_is(tokens, *at, ">")) {
      (*at)++;
      *name = (pp_header_name){pp_text_span(&text), true};
      return true;
    }
    add_name_part(&text, reading, &tokens.items[*at]);
  }
  return false;
}

/* -DNAME="a.h" with "#include NAME" can only have meant that the quotes stay. */
static bool take_quoted_option(pp_arena *scratch, const pp_reading *reading, pp_header_name *name) {
  for (size_t i = 0; i < reading->pick_count; i++) {
    const pp_definition *definition = reading->picks[i].definition;
    if (definition->quoted && definition->body.count > 0 && reading->tokens.count > 0 &&
        definition->body.items[0].text.at == reading->tokens.items[0].text.at) {
      pp_text text = {.arena = scratch};
      pp_add_tokens(&text, definition->body);
      *name = (pp_header_name){pp_text_span(&text), false};
      return true;
    }
  }
  return false;
}

static candidate candidate_of(pp_arena *scratch, pp_reading *reading) {
  candidate found = {.failure = reading->failure, .selector = {.arena = scratch}};
  size_t at = 0;
  if (!found.failure && !pp_take_header_name(scratch, reading, &at, &found.name) &&
      !take_quoted_option(scratch, reading, &found.name)) {
    found.failure = "it is not in quotes or angle brackets, or only the device's compiler has it";
  }
  return found;
}

static bool are_alike(const candidate *a, const candidate *b) {
  return a->failure == b->failure && a->name.angled == b->name.angled &&
         pp_equal(a->name.text, b->name.text);
}

static candidates find_candidates(pp_visit *visit, const pp_directive *directive, pp_truth where) {
  pp_walk *walk = visit->walk;
  pp_place place = visit->place;
  place.where = where;
  pp_tokens operands = directive->operands;
  if (pp_kind_is(operands, 0, PP_STRING) || pp_kind_is(operands, 0, PP_HEADER_NAME)) {
    operands.count = 1;
  }
  pp_readings readings = pp_expand(&walk->macros, walk->scratch, operands, &place, false);
  candidates all = {0};
  for (size_t i = 0; i < readings.count; i++) {
    candidate found = candidate_of(walk->scratch, &readings.items[i]);
    size_t index = 0;
    while (index < all.count && !are_alike(&all.items[index], &found)) index++;
    if (index == all.count) PP_APPEND(walk->scratch, all.items, all.count, found);
    candidate *same = &all.items[index];
    same->where = pp_or(&walk->macros.logic, same->where, readings.items[i].where);
    pp_add_format(&same->selector, "%s(%s)", same->selector.size ? " || " : "",
                  pp_selector(walk->writer, &readings.items[i]).at);
  }
  return all;
}

static void write_error_at(pp_visit *visit, const pp_directive *directive, pp_span message) {
  pp_resume_at(visit, directive->name_line);
  pp_write_error(visit->walk->writer, message);
}

/* The devices on which the macro, if there is one, lets the file in. */
static pp_truth admitted(pp_walk *walk, const pp_macro *guard, pp_truth where) {
  if (!guard) return where;
  return pp_and_not(&walk->macros.logic, where, pp_where_defined(&walk->macros, guard));
}

static void write_file(pp_visit *visit, const pp_directive *directive, const pp_header *header,
                       pp_truth where) {
  pp_walk *walk = visit->walk;
  const pp_outline *outline = &header->file->outline;
  const pp_macro *once = outline->has_once ? pp_once_macro(walk, header->file) : NULL;
  const pp_macro *guard = outline->guard.at ? pp_guard_named(&walk->macros, outline->guard) : NULL;
  where = admitted(walk, once, where);
  if (once) pp_write_lines(walk->writer, "#ifndef %s\n", once->name.at);
  if (admitted(walk, guard, where) == PP_NEVER) {
    if (guard) pp_write_lines(walk->writer, "#ifndef %s\n", guard->name.at);
    write_error_at(visit, directive, pp_span_of(UNFORESEEN));
    if (guard) pp_write_lines(walk->writer, "#endif\n");
  } else if (visit->place.include_level + 1 >= MAX_INCLUDE_LEVEL) {
    write_error_at(visit, directive, pp_span_of("headers are nested too deeply"));
    walk->failed = pp_or(&walk->macros.logic, walk->failed, where);
  } else {
    pp_inline(walk, header, where, visit->place.include_level + 1);
  }
  if (once) pp_write_lines(walk->writer, "#endif\n");
}

/* Loads the header. Gives why it cannot be used, or nothing. */
static pp_span open_header(pp_walk *walk, const candidate *wanted, const pp_header *header) {
  if (wanted->failure) {
    return pp_format(walk->scratch, "this header's name is unknown: %s", wanted->failure);
  }
  const pp_file *file = header->file;
  if (!file) return pp_format(walk->scratch, "'%.*s' file not found", PP_PRINT(wanted->name.text));
  pp_load_header(walk->headers, header);
  if (file->problem) {
    return pp_format(walk->scratch, "cannot read '%s': %s", header->path.at, file->problem);
  }
  if (!file->outline.flaw) return (pp_span){0};
  return pp_format(walk->scratch, "'%s' has %s", header->path.at, file->outline.flaw);
}

static void write_found(pp_visit *visit, const pp_directive *directive, const candidate *wanted,
                        const pp_header *header, pp_truth where) {
  pp_span problem = open_header(visit->walk, wanted, header);
  if (problem.at) {
    write_error_at(visit, directive, problem);
  } else if (header->file) {
    write_file(visit, directive, header, where);
  }
}

static void write_candidate(pp_visit *visit, const pp_directive *directive,
                            const candidate *wanted) {
  pp_walk *walk = visit->walk;
  bool next = directive->kind == PP_INCLUDE_NEXT;
  pp_header pocl = pp_find_header(walk->headers, &visit->header, wanted->name, next, PP_POCL_ORDER);
  pp_header usual =
      pp_find_header(walk->headers, &visit->header, wanted->name, next, PP_USUAL_ORDER);
  if (pocl.file == usual.file || !pocl.file || !usual.file) {
    write_found(visit, directive, wanted, pocl.file ? &pocl : &usual, wanted->where);
    return;
  }
  pp_logic *logic = &walk->macros.logic;
  pp_truth on_pocl =
      pp_where_defined(&walk->macros, pp_macro_named(&walk->macros, pp_span_of(POCL_MACRO)));
  pp_write_lines(walk->writer, "#ifdef %s\n", POCL_MACRO);
  write_found(visit, directive, wanted, &pocl, pp_and(logic, wanted->where, on_pocl));
  pp_write_lines(walk->writer, "#else\n");
  write_found(visit, directive, wanted, &usual, pp_and_not(logic, wanted->where, on_pocl));
  pp_write_lines(walk->writer, "#endif\n");
}

static void write_candidates(pp_visit *visit, const pp_directive *directive, candidates all) {
  pp_writer *writer = visit->walk->writer;
  if (all.count == 1 && pp_is(pp_text_span(&all.items[0].selector), "(1)")) {
    write_candidate(visit, directive, &all.items[0]);
    return;
  }
  for (size_t i = 0; i < all.count; i++) {
    pp_write_lines(writer, "#%s %s\n", i == 0 ? "if" : "elif",
                   pp_text_span(&all.items[i].selector).at);
    write_candidate(visit, directive, &all.items[i]);
  }
  pp_write_lines(writer, "#else\n");
  write_error_at(visit, directive,
                 pp_span_of("this header's name depends on a macro of the device's compiler; "
                            "choose among whole names with #if instead"));
  pp_write_lines(writer, "#endif\n");
}

void pp_include(pp_visit *visit, const pp_directive *directive) {
  pp_walk *walk = visit->walk;
  pp_truth where = pp_and_not(&walk->macros.logic, visit->place.where, walk->failed);
  if (directive->kind == PP_FOREIGN_INCLUDE) {
    pp_write_error(walk->writer, pp_span_of("this way to read a file is not part of OpenCL C"));
  } else if (visit->place.where == PP_NEVER) {
    pp_write_error(walk->writer, pp_span_of(UNFORESEEN));
  } else if (where == PP_NEVER) {
    pp_write_error(walk->writer, pp_span_of("headers are nested too deeply"));
  } else {
    write_candidates(visit, directive, find_candidates(visit, directive, where));
    pp_resume_at(visit, directive->next_line);
    return;
  }
  if (directive->next_line != directive->line + 1) pp_resume_at(visit, directive->next_line);
}
