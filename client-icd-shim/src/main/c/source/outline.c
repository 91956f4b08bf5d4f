#include "source/outline.h"

static const struct {
  const char *name;
  pp_directive_kind kind;
  pp_test test;
} DIRECTIVES[] = {
    {"if", PP_IF, PP_TEST_VALUE},
    {"ifdef", PP_IF, PP_TEST_DEFINED},
    {"ifndef", PP_IF, PP_TEST_UNDEFINED},
    {"elif", PP_ELIF, PP_TEST_VALUE},
    {"elifdef", PP_ELIF, PP_TEST_DEFINED},
    {"elifndef", PP_ELIF, PP_TEST_UNDEFINED},
    {.name = "else", .kind = PP_ELSE},
    {.name = "endif", .kind = PP_ENDIF},
    {.name = "define", .kind = PP_DEFINE},
    {.name = "undef", .kind = PP_UNDEF},
    {.name = "line", .kind = PP_LINE},
    {.name = "include", .kind = PP_INCLUDE},
    {.name = "include_next", .kind = PP_INCLUDE_NEXT},
    {.name = "import", .kind = PP_FOREIGN_INCLUDE},
    {.name = "embed", .kind = PP_FOREIGN_INCLUDE},
    {.name = "__include_macros", .kind = PP_FOREIGN_INCLUDE},
};

static const char *const BUILTINS[PP_BUILTIN_COUNT] = {"__has_include", "__has_include_next",
                                                       "__INCLUDE_LEVEL__"};

typedef struct {
  pp_arena *arena;
  pp_lexer lexer;
  pp_outline outline;
  /* Lines are counted up to here. */
  const char *counted;
  size_t line;
} scanner;

static pp_span without_byte_order_mark(pp_span text) {
  return pp_starts_with(text, "\xEF\xBB\xBF") ? (pp_span){text.at + 3, text.size - 3} : text;
}

static bool is_hash(const pp_token *token) {
  return token->kind == PP_PUNCTUATOR && (pp_spells(token, "#") || pp_spells(token, "%:"));
}

static bool ends_line(const pp_token *token) {
  return token->kind == PP_NEWLINE || token->kind == PP_END;
}

static bool reads_file(pp_directive_kind kind) {
  return kind == PP_INCLUDE || kind == PP_INCLUDE_NEXT || kind == PP_FOREIGN_INCLUDE;
}

static pp_directive classify(const pp_token *name) {
  for (size_t i = 0; i < sizeof(DIRECTIVES) / sizeof(DIRECTIVES[0]); i++) {
    if (pp_spells(name, DIRECTIVES[i].name)) {
      return (pp_directive){.kind = DIRECTIVES[i].kind, .test = DIRECTIVES[i].test};
    }
  }
  return (pp_directive){.kind = name->kind == PP_NUMBER ? PP_LINE : PP_OTHER};
}

static pp_builtin builtin_of(const pp_token *token) {
  if (token->kind != PP_NAME || token->text.at[0] != '_') return PP_BUILTIN_COUNT;
  pp_builtin builtin = PP_HAS_INCLUDE;
  while (builtin < PP_BUILTIN_COUNT && !pp_spells(token, BUILTINS[builtin])) builtin++;
  return builtin;
}

static bool asks_for_file(const pp_token *token) { return builtin_of(token) < PP_INCLUDE_LEVEL; }

bool pp_names_files(pp_span text) {
  pp_lexer lexer = pp_lexer_of(without_byte_order_mark(text));
  bool line_start = true;
  bool after_hash = false;
  for (pp_token token = pp_lex(&lexer); token.kind != PP_END; token = pp_lex(&lexer)) {
    if (asks_for_file(&token) || (after_hash && reads_file(classify(&token).kind))) return true;
    after_hash = line_start && is_hash(&token);
    line_start = token.kind == PP_NEWLINE;
  }
  return false;
}

static size_t line_at(scanner *scan, const char *at) {
  scan->line += pp_count_line_breaks(pp_between(scan->counted, at));
  scan->counted = at;
  return scan->line;
}

static pp_token next_token(scanner *scan, bool header_name) {
  pp_token token = header_name ? pp_lex_header_name(&scan->lexer) : pp_lex(&scan->lexer);
  pp_builtin_use use = {token.text, builtin_of(&token)};
  if (use.builtin != PP_BUILTIN_COUNT) {
    PP_APPEND(scan->arena, scan->outline.builtins, scan->outline.builtin_count, use);
  }
  if (token.kind == PP_OPEN_COMMENT) scan->outline.flaw = "a comment that never ends";
  return token;
}

static bool expects_header_name(const pp_directive *directive) {
  pp_tokens so_far = directive->operands;
  if (reads_file(directive->kind)) return so_far.count == 0;
  return (directive->kind == PP_IF || directive->kind == PP_ELIF) && so_far.count >= 2 &&
         pp_token_is(so_far, so_far.count - 1, "(") &&
         asks_for_file(&so_far.items[so_far.count - 2]);
}

static pp_directive_kind classify_pragma(pp_tokens operands) {
  if (pp_token_is(operands, 0, "once")) return PP_ONCE;
  if (!pp_token_is(operands, 1, "(") || !pp_kind_is(operands, 2, PP_STRING)) return PP_OTHER;
  if (pp_token_is(operands, 0, "push_macro")) return PP_PUSH_MACRO;
  return pp_token_is(operands, 0, "pop_macro") ? PP_POP_MACRO : PP_OTHER;
}

static void add_directive(scanner *scan, pp_directive directive) {
  directive.end = scan->lexer.at;
  directive.line = line_at(scan, directive.begin);
  directive.name_line = line_at(scan, directive.name_end);
  directive.next_line = line_at(scan, directive.end);
  if (directive.kind == PP_ONCE) scan->outline.has_once = true;
  PP_APPEND(scan->arena, scan->outline.directives, scan->outline.directive_count, directive);
}

static void scan_directive(scanner *scan, const pp_token *hash) {
  pp_token name = next_token(scan, false);
  if (ends_line(&name)) return;
  pp_directive directive = classify(&name);
  directive.begin = hash->text.at;
  directive.name_end = scan->lexer.at;
  if (name.kind == PP_NUMBER) {
    pp_push(scan->arena, &directive.operands, pp_spelling(scan->arena, name));
  }
  for (;;) {
    bool header_name = expects_header_name(&directive);
    /* The search for the closing bracket may run to the end of the line each time. */
    if (header_name) pp_spend(scan->arena->budget, directive.operands.count);
    pp_token token = next_token(scan, header_name);
    if (ends_line(&token)) break;
    pp_push(scan->arena, &directive.operands, pp_spelling(scan->arena, token));
  }
  if (pp_spells(&name, "pragma")) directive.kind = classify_pragma(directive.operands);
  add_directive(scan, directive);
}

/* Takes _Pragma("once") where it has a line to itself. */
static bool scan_once_operator(scanner *scan, const pp_token *first) {
  static const char *const rest[] = {"(", "\"once\"", ")"};
  if (!pp_spells(first, "_Pragma")) return false;
  pp_lexer ahead = scan->lexer;
  for (size_t i = 0; i < sizeof(rest) / sizeof(rest[0]); i++) {
    pp_token token = pp_lex(&ahead);
    if (!pp_spells(&token, rest[i])) return false;
  }
  pp_token last = pp_lex(&ahead);
  if (!ends_line(&last)) return false;
  scan->lexer = ahead;
  const char *begin = first->text.at;
  add_directive(scan, (pp_directive){.kind = PP_ONCE, .begin = begin, .name_end = begin});
  return true;
}

/* The G of "#ifndef G", "#if !defined G" or "#if !defined(G)". */
static pp_span guard_tested_by(const pp_directive *directive) {
  pp_tokens operands = directive->operands;
  size_t index = 0;
  if (directive->kind != PP_IF || directive->test == PP_TEST_DEFINED) return (pp_span){0};
  if (directive->test == PP_TEST_VALUE) {
    index = pp_token_is(operands, 2, "(") ? 3 : 2;
    if (!pp_token_is(operands, 0, "!") || !pp_token_is(operands, 1, "defined") ||
        operands.count != 2 * index - 1) {
      return (pp_span){0};
    }
  }
  return pp_kind_is(operands, index, PP_NAME) ? operands.items[index].text : (pp_span){0};
}

static void check_nesting(pp_outline *outline, bool starts_with_directive,
                          bool ends_with_directive) {
  bool one_group = starts_with_directive && ends_with_directive;
  size_t depth = 0;
  for (size_t i = 0; i < outline->directive_count; i++) {
    pp_directive_kind kind = outline->directives[i].kind;
    bool divides = kind == PP_ELIF || kind == PP_ELSE;
    if (depth == 0 && (divides || kind == PP_ENDIF)) {
      outline->flaw = "an #else, #elif or #endif without #if";
      return;
    }
    if ((depth == 0 && i > 0) || (depth == 1 && divides)) one_group = false;
    if (kind == PP_IF) depth++;
    if (kind == PP_ENDIF) depth--;
  }
  if (depth > 0) outline->flaw = "an #if without #endif";
  if (one_group && outline->directive_count > 0) {
    outline->guard = guard_tested_by(&outline->directives[0]);
  }
}

pp_outline pp_outline_of(pp_arena *arena, pp_span text) {
  text = without_byte_order_mark(text);
  scanner scan = {arena, pp_lexer_of(text), {.text = text}, text.at, 1};
  bool starts_with_directive = true;
  bool ends_with_directive = true;
  for (pp_token token = next_token(&scan, false); token.kind != PP_END;
       token = next_token(&scan, false)) {
    if (is_hash(&token)) {
      scan_directive(&scan, &token);
      ends_with_directive |=
          scan.outline.directive_count > 0 &&
          scan.outline.directives[scan.outline.directive_count - 1].end == scan.lexer.at;
    } else if (token.kind != PP_NEWLINE && !scan_once_operator(&scan, &token)) {
      if (scan.outline.directive_count == 0) starts_with_directive = false;
      ends_with_directive = false;
      while (!ends_line(&token)) token = next_token(&scan, false);
    }
  }
  check_nesting(&scan.outline, starts_with_directive, ends_with_directive);
  return scan.outline;
}
