#include "source/expand.h"

#include <stdlib.h>

enum { MAX_READINGS = 256, MAX_NESTING = 128 };

static const char TOO_MANY_DEFINITIONS[] =
    "its macros have too many definitions that depend on the device";

/* A macro that had several definitions, and which of them this reading follows. */
typedef struct {
  size_t taken;
  size_t count;
} fork_point;

typedef struct {
  pp_macros *macros;
  pp_arena *arena;
  const pp_place *place;
  bool is_condition;
  /* The path through the forks. It outlasts a reading, and the next one replays its start. */
  fork_point *forks;
  size_t fork_count;
  size_t forks_passed;
  pp_reading reading;
} expander;

/* Tokens still to be read: a macro's replacement, then what followed its use. */
typedef struct input {
  pp_tokens tokens;
  size_t next;
  pp_macro *macro;
  struct input *outer;
} input;

typedef struct {
  pp_tokens written;
  pp_tokens expanded;
  bool is_expanded;
} argument;

static pp_tokens expand(expander *ex, pp_tokens tokens, int nesting);

static void fail(expander *ex, const char *why) {
  if (!ex->reading.failure) ex->reading.failure = why;
}

static size_t take_fork(expander *ex, size_t count) {
  if (count <= 1) return 0;
  if (ex->forks_passed == ex->fork_count) {
    PP_APPEND(ex->arena, ex->forks, ex->fork_count, ((fork_point){0, count}));
  }
  return ex->forks[ex->forks_passed++].taken;
}

static const pp_definition *pick(expander *ex, pp_macro *macro) {
  pp_reading *reading = &ex->reading;
  pp_spend(ex->arena->budget, reading->pick_count / 8 + macro->bindings.count);
  for (size_t i = 0; i < reading->pick_count; i++) {
    if (reading->picks[i].macro == macro) return reading->picks[i].definition;
  }
  pp_bindings possible = {0};
  for (size_t i = 0; i < macro->bindings.count; i++) {
    pp_binding binding = macro->bindings.items[i];
    binding.where = pp_and(&ex->macros->logic, reading->where, binding.where);
    if (binding.where != PP_NEVER) PP_APPEND(ex->arena, possible.items, possible.count, binding);
  }
  if (possible.count == 0) return pp_no_definition();
  pp_binding taken = possible.items[take_fork(ex, possible.count)];
  reading->where = taken.where;
  PP_APPEND(ex->arena, reading->picks, reading->pick_count, ((pp_pick){macro, taken.definition}));
  return taken.definition;
}

/* Leaves each replacement that is used up, which lets its macro be expanded again. */
static const pp_token *peek(input **in) {
  while ((*in)->next == (*in)->tokens.count) {
    if (!(*in)->outer) return NULL;
    (*in)->macro->expanding = false;
    *in = (*in)->outer;
  }
  return &(*in)->tokens.items[(*in)->next];
}

static bool next_is(input **in, const char *word) {
  const pp_token *token = peek(in);
  return token && pp_is(token->text, word);
}

static bool take(expander *ex, input **in, pp_token *token) {
  const pp_token *next = peek(in);
  if (!next) return false;
  pp_spend(ex->arena->budget, 1);
  (*in)->next++;
  *token = *next;
  if (token->kind == PP_NAME && pp_macro_named(ex->macros, token->text)->expanding) {
    token->painted = true;
  }
  return true;
}

/* Takes "(a, b)". Gives one argument for each parameter, or NULL. */
static argument *take_arguments(expander *ex, input **in, const pp_definition *definition) {
  size_t wanted = definition->parameters.count;
  argument *arguments = pp_allocate(ex->arena, (wanted + 1) * sizeof(*arguments));
  size_t index = 0;
  size_t depth = 0;
  pp_token token;
  take(ex, in, &token);
  while (take(ex, in, &token)) {
    if (depth == 0 && pp_is(token.text, ")")) {
      bool fits = wanted == 0 ? arguments[0].written.count == 0
                              : index + (definition->variadic ? 2 : 1) >= wanted;
      return fits ? arguments : NULL;
    }
    if (depth == 0 && pp_is(token.text, ",") && !(definition->variadic && index + 1 == wanted)) {
      if (++index >= wanted) return NULL;
      continue;
    }
    if (pp_is(token.text, "(")) depth++;
    if (pp_is(token.text, ")")) depth--;
    pp_push(ex->arena, &arguments[index].written, token);
  }
  return NULL;
}

static void absorb(expander *ex, const pp_token *token) {
  if (token->unbound) pp_push(ex->arena, &ex->reading.absorbed, *token);
}

static pp_token stringify(expander *ex, pp_tokens tokens) {
  pp_text text = {.arena = ex->arena};
  pp_add_char(&text, '"');
  for (size_t i = 0; i < tokens.count; i++) {
    const pp_token *token = &tokens.items[i];
    bool is_literal = token->kind == PP_STRING || token->kind == PP_CHARACTER;
    absorb(ex, token);
    if (i > 0 && token->spaced) pp_add_char(&text, ' ');
    for (size_t j = 0; j < token->text.size; j++) {
      char c = token->text.at[j];
      if (is_literal && (c == '"' || c == '\\')) pp_add_char(&text, '\\');
      pp_add_char(&text, c);
    }
  }
  pp_add_char(&text, '"');
  return (pp_token){.text = pp_text_span(&text), .kind = PP_STRING};
}

static void paste(expander *ex, pp_token *left, const pp_token *right) {
  absorb(ex, left);
  absorb(ex, right);
  pp_text text = {.arena = ex->arena};
  pp_add(&text, left->text);
  pp_add(&text, right->text);
  pp_lexer lexer = pp_lexer_of(pp_text_span(&text));
  pp_token joined = pp_lex(&lexer);
  if (joined.text.size != text.size) fail(ex, "## does not form a single token");
  joined.spaced = left->spaced;
  *left = joined;
}

static bool is_paste(pp_tokens body, size_t at) {
  return pp_token_is(body, at, "##") || pp_token_is(body, at, "%:%:");
}

static argument *argument_at(expander *ex, const pp_definition *definition, argument *arguments,
                             size_t at) {
  if (!pp_kind_is(definition->body, at, PP_NAME)) return NULL;
  pp_spend(ex->arena->budget, definition->parameters.count);
  for (size_t i = 0; i < definition->parameters.count; i++) {
    if (pp_equal(definition->parameters.items[i].text, definition->body.items[at].text)) {
      return &arguments[i];
    }
  }
  return NULL;
}

/* What stands for the body's token at *at: itself, an argument, or an argument as a string. */
static pp_tokens take_operand(expander *ex, const pp_definition *definition, argument *arguments,
                              size_t *at, int nesting) {
  pp_tokens body = definition->body;
  size_t first = (*at)++;
  argument *next = argument_at(ex, definition, arguments, *at);
  if (next && (pp_token_is(body, first, "#") || pp_token_is(body, first, "%:"))) {
    (*at)++;
    pp_tokens string = {0};
    pp_push(ex->arena, &string, stringify(ex, next->written));
    return string;
  }
  if (pp_token_is(body, first, "__VA_OPT__")) fail(ex, "__VA_OPT__ is not part of OpenCL C");
  argument *named = argument_at(ex, definition, arguments, first);
  if (!named) return (pp_tokens){&body.items[first], 1};
  if (is_paste(body, *at) || (first > 0 && is_paste(body, first - 1))) return named->written;
  if (!named->is_expanded) named->expanded = expand(ex, named->written, nesting + 1);
  named->is_expanded = true;
  return named->expanded;
}

/* GNU C's ", ## __VA_ARGS__", given the index of the name. */
static bool is_optional_comma(const pp_definition *definition, size_t at) {
  pp_tokens parameters = definition->parameters;
  return definition->variadic && at >= 2 && pp_token_is(definition->body, at - 2, ",") &&
         pp_equal(definition->body.items[at].text, parameters.items[parameters.count - 1].text);
}

static pp_tokens substitute(expander *ex, const pp_definition *definition, argument *arguments,
                            int nesting) {
  pp_tokens body = definition->body;
  pp_tokens out = {0};
  bool has_left = false;
  bool space_due = false;
  for (size_t at = 0; at < body.count;) {
    bool pastes = at > 0 && at + 1 < body.count && is_paste(body, at);
    if (pastes) at++;
    size_t first = at;
    if (!pastes && first > 0) space_due |= body.items[first].spaced;
    pp_tokens operand = take_operand(ex, definition, arguments, &at, nesting);
    pp_spend(ex->arena->budget, 1 + operand.count);
    if (pastes && has_left && is_optional_comma(definition, first)) {
      if (operand.count == 0) out.count--;
      pastes = false;
    }
    for (size_t i = 0; i < operand.count; i++) {
      pp_token token = operand.items[i];
      if (i == 0) token.spaced = space_due;
      if (i == 0 && pastes && has_left && out.count > 0) {
        paste(ex, &out.items[out.count - 1], &token);
      } else {
        pp_push(ex->arena, &out, token);
      }
      space_due = false;
    }
    has_left = operand.count > 0 || (pastes && has_left);
  }
  return out;
}

long long pp_presumed_line(const pp_place *place, const pp_definition *numbering) {
  bool shifted = numbering && numbering->kind == PP_OBJECT;
  return (long long)place->line +
         (shifted ? strtoll(numbering->body.items[0].text.at, NULL, 10) : 0);
}

pp_span pp_presumed_file(const pp_place *place, const pp_definition *numbering) {
  bool renamed = numbering && numbering->kind == PP_OBJECT;
  return renamed ? numbering->body.items[1].text : place->file_literal;
}

static void replace_builtin(expander *ex, pp_token *token) {
  const pp_place *place = ex->place;
  bool is_file = pp_is(token->text, "__FILE__");
  if (pp_is(token->text, "__INCLUDE_LEVEL__")) {
    token->text = pp_format(ex->arena, "%zu", place->include_level);
  } else if (is_file || (pp_is(token->text, "__LINE__") && !place->is_continued)) {
    const pp_definition *numbering = place->numbering ? pick(ex, place->numbering) : NULL;
    token->text = is_file ? pp_presumed_file(place, numbering)
                          : pp_format(ex->arena, "%lld", pp_presumed_line(place, numbering));
  } else {
    token->unbound = true;
    return;
  }
  token->kind = is_file ? PP_STRING : PP_NUMBER;
}

/* Makes the macro's replacement the next input. False if the name stands for itself here. */
static bool enter_macro(expander *ex, input **in, pp_token *name, int nesting) {
  pp_macro *macro = pp_macro_named(ex->macros, name->text);
  const pp_definition *definition = pick(ex, macro);
  argument *arguments = NULL;
  switch (definition->kind) {
    case PP_UNBOUND:
      replace_builtin(ex, name);
      return false;
    case PP_UNDEFINED:
      return false;
    case PP_MALFORMED:
      fail(ex, "a macro has a malformed list of parameters");
      return false;
    case PP_FORGOTTEN:
      fail(ex, TOO_MANY_DEFINITIONS);
      return false;
    case PP_FUNCTION:
      if (!next_is(in, "(")) return false;
      arguments = take_arguments(ex, in, definition);
      if (arguments) break;
      fail(ex, "a macro is given the wrong number of arguments");
      return false;
    case PP_OBJECT:
      break;
  }
  input *replacement = pp_allocate(ex->arena, sizeof(*replacement));
  *replacement = (input){substitute(ex, definition, arguments, nesting), 0, macro, *in};
  macro->expanding = true;
  *in = replacement;
  return true;
}

static void copy_defined_operand(expander *ex, input **in, pp_tokens *out) {
  pp_token token;
  if (next_is(in, "(") && take(ex, in, &token)) pp_push(ex->arena, out, token);
  if (take(ex, in, &token)) pp_push(ex->arena, out, token);
}

static pp_tokens expand(expander *ex, pp_tokens tokens, int nesting) {
  if (nesting > MAX_NESTING) fail(ex, "macro calls are nested too deeply");
  pp_tokens out = {0};
  input whole = {.tokens = tokens};
  input *in = &whole;
  bool space_due = false;
  pp_token token;
  while (!ex->reading.failure && take(ex, &in, &token)) {
    token.spaced |= space_due;
    space_due = false;
    if (ex->is_condition && nesting == 0 && pp_is(token.text, "defined")) {
      pp_push(ex->arena, &out, token);
      copy_defined_operand(ex, &in, &out);
    } else if (token.kind == PP_NAME && !token.painted && enter_macro(ex, &in, &token, nesting)) {
      space_due = token.spaced;
    } else {
      pp_push(ex->arena, &out, token);
    }
  }
  for (; in->outer; in = in->outer) in->macro->expanding = false;
  return out;
}

static bool advance_forks(expander *ex) {
  for (; ex->fork_count > 0; ex->fork_count--) {
    fork_point *last = &ex->forks[ex->fork_count - 1];
    if (++last->taken < last->count) return true;
  }
  return false;
}

pp_readings pp_expand(pp_macros *macros, pp_arena *scratch, pp_tokens operands,
                      const pp_place *place, bool is_condition) {
  expander ex = {.macros = macros, .arena = scratch, .place = place, .is_condition = is_condition};
  pp_readings readings = {0};
  do {
    ex.reading = (pp_reading){.where = place->where};
    if (readings.count == MAX_READINGS) {
      ex.reading.failure = TOO_MANY_DEFINITIONS;
      readings.items[0] = ex.reading;
      return (pp_readings){readings.items, 1};
    }
    ex.forks_passed = 0;
    ex.reading.tokens = expand(&ex, operands, 0);
    PP_APPEND(scratch, readings.items, readings.count, ex.reading);
  } while (advance_forks(&ex));
  return readings;
}
