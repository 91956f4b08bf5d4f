#include "source/macros.h"

#include "source/predefined.h"

static const pp_definition UNBOUND = {.kind = PP_UNBOUND, .id = 0};
static const pp_definition UNDEFINED = {.kind = PP_UNDEFINED, .id = 1};

static const pp_definition FORGOTTEN = {.kind = PP_FORGOTTEN, .id = UINT32_MAX};

struct pp_saved_macro {
  struct pp_saved_macro *older;
  pp_bindings bindings;
  /* The devices on which it was pushed and is not yet popped. */
  pp_truth where;
};

static pp_macro *entry_for(pp_macros *macros, pp_span name, bool is_guard) {
  pp_macro *macro = pp_intern(&macros->by_name, name, sizeof(*macro));
  if (macro->name.at) return macro;
  macro->name = pp_duplicate(macros->arena, name);
  macro->may_be_predefined = pp_may_be_predefined(name, is_guard);
  PP_APPEND(macros->arena, macro->bindings.items, macro->bindings.count,
            ((pp_binding){&UNBOUND, PP_ALWAYS}));
  return macro;
}

pp_macro *pp_macro_named(pp_macros *macros, pp_span name) { return entry_for(macros, name, false); }

pp_macro *pp_guard_named(pp_macros *macros, pp_span name) { return entry_for(macros, name, true); }

const pp_definition *pp_no_definition(void) { return &UNDEFINED; }

/* Gives the index of the body's first token, or zero if the list is malformed. */
static size_t parse_parameters(pp_arena *arena, pp_tokens operands, pp_definition *definition) {
  size_t at = 2;
  if (pp_token_is(operands, at, ")")) return at + 1;
  for (;; at++) {
    pp_token parameter = {.text = pp_span_of("__VA_ARGS__"), .kind = PP_NAME};
    if (pp_kind_is(operands, at, PP_NAME)) {
      parameter = operands.items[at++];
    } else if (!pp_token_is(operands, at, "...")) {
      return 0;
    }
    pp_push(arena, &definition->parameters, parameter);
    definition->variadic = pp_token_is(operands, at, "...");
    if (definition->variadic) at++;
    if (pp_token_is(operands, at, ")")) return at + 1;
    if (definition->variadic || !pp_token_is(operands, at, ",")) return 0;
  }
}

static pp_definition parse(pp_arena *arena, pp_tokens operands) {
  pp_definition definition = {.kind = PP_OBJECT};
  size_t body = 1;
  if (pp_token_is(operands, 1, "(") && !operands.items[1].spaced) {
    body = parse_parameters(arena, operands, &definition);
    definition.kind = body ? PP_FUNCTION : PP_MALFORMED;
  }
  definition.body = pp_tokens_from(operands, body);
  return definition;
}

/* Like definitions are one, so that repeating a #define in many branches adds no candidate. */
const pp_definition *pp_parse_definition(pp_macros *macros, pp_tokens operands) {
  pp_text key = {.arena = macros->arena};
  pp_add_tokens(&key, operands);
  pp_definition *definition =
      pp_intern(&macros->definitions, pp_text_span(&key), sizeof(*definition));
  if (definition->id == 0) {
    *definition = parse(macros->arena, operands);
    definition->id = UNDEFINED.id + (unsigned)macros->definitions.count;
  }
  return definition;
}

/* Keeps the work for each directive bounded, by forgetting which devices have which definition. */
static void simplify(pp_logic *logic, pp_bindings *bindings) {
  if (bindings->count > PP_MAX_BINDINGS) {
    bindings->items[0] = (pp_binding){&FORGOTTEN, PP_ALWAYS};
    bindings->count = 1;
  }
  bool unwieldy = false;
  for (size_t i = 0; i < bindings->count; i++) {
    unwieldy |= pp_is_unwieldy(logic, bindings->items[i].where);
  }
  pp_truth rest = PP_ALWAYS;
  for (size_t i = 0; unwieldy && i < bindings->count; i++) {
    bool is_last = i + 1 == bindings->count;
    bindings->items[i].where = is_last ? rest : pp_and(logic, rest, pp_new_question(logic));
    rest = pp_and_not(logic, rest, bindings->items[i].where);
  }
}

void pp_bind(pp_macros *macros, pp_macro *macro, const pp_definition *definition, pp_truth where) {
  macro->touched = true;
  if (where == PP_NEVER) return;
  pp_bindings *bindings = &macro->bindings;
  pp_spend(macros->arena->budget, bindings->count);
  simplify(&macros->logic, bindings);
  pp_binding bound = {definition, where};
  size_t kept = 0;
  for (size_t i = 0; i < bindings->count; i++) {
    pp_binding old = bindings->items[i];
    if (old.definition == definition) {
      bound.where = pp_or(&macros->logic, old.where, where);
      continue;
    }
    old.where = pp_and_not(&macros->logic, old.where, where);
    if (old.where != PP_NEVER) bindings->items[kept++] = old;
  }
  bindings->count = kept;
  PP_APPEND(macros->arena, bindings->items, bindings->count, bound);
}

void pp_push_macro(pp_macros *macros, pp_macro *macro, pp_truth where) {
  struct pp_saved_macro *saved = pp_allocate(macros->arena, sizeof(*saved));
  *saved = (struct pp_saved_macro){.older = macro->saved, .where = where};
  for (size_t i = 0; i < macro->bindings.count; i++) {
    PP_APPEND(macros->arena, saved->bindings.items, saved->bindings.count,
              macro->bindings.items[i]);
  }
  macro->saved = saved;
}

void pp_pop_macro(pp_macros *macros, pp_macro *macro, pp_truth where) {
  pp_logic *logic = &macros->logic;
  for (struct pp_saved_macro *saved = macro->saved; saved && where != PP_NEVER;
       saved = saved->older) {
    pp_truth popped = pp_and(logic, where, saved->where);
    pp_spend(macros->arena->budget, saved->bindings.count);
    for (size_t i = 0; i < saved->bindings.count; i++) {
      pp_binding old = saved->bindings.items[i];
      pp_bind(macros, macro, old.definition, pp_and(logic, popped, old.where));
    }
    saved->where = pp_and_not(logic, saved->where, popped);
    where = pp_and_not(logic, where, popped);
  }
}

pp_truth pp_where_defined(pp_macros *macros, const pp_macro *macro) {
  pp_logic *logic = &macros->logic;
  pp_truth defined = PP_NEVER;
  pp_spend(macros->arena->budget, macro->bindings.count);
  for (size_t i = 0; i < macro->bindings.count; i++) {
    pp_binding binding = macro->bindings.items[i];
    if (binding.definition->kind == PP_UNDEFINED) continue;
    if (binding.definition->kind == PP_UNBOUND) {
      if (!macro->may_be_predefined) continue;
      binding.where = pp_and(logic, binding.where, pp_question(logic, ~pp_hash(macro->name)));
    }
    if (binding.definition->kind == PP_FORGOTTEN) {
      binding.where = pp_and(logic, binding.where, pp_new_question(logic));
    }
    defined = pp_or(logic, defined, binding.where);
  }
  return defined;
}

static void apply_option(pp_macros *macros, const pp_macro_option *option) {
  pp_span text = option->text;
  const char *equals = memchr(text.at, '=', text.size);
  pp_span line = equals ? pp_format(macros->arena, "%.*s %s", PP_PRINT(pp_between(text.at, equals)),
                                    equals + 1)
                        : pp_format(macros->arena, "%s 1", text.at);
  pp_tokens operands = pp_lex_line(macros->arena, line);
  if (!pp_kind_is(operands, 0, PP_NAME)) return;
  pp_definition *definition = pp_allocate(macros->arena, sizeof(*definition));
  *definition = option->removes ? UNDEFINED : parse(macros->arena, operands);
  definition->id = 0;
  definition->quoted = option->quoted;
  pp_macro_named(macros, operands.items[0].text)->bindings.items[0].definition = definition;
}

pp_macros pp_macros_of(pp_arena *arena, const pp_options *options) {
  pp_macros macros = {arena, pp_logic_of(arena), {.arena = arena}, {.arena = arena}};
  for (size_t i = 0; i < options->macro_count; i++) apply_option(&macros, &options->macros[i]);
  return macros;
}
