#include "fuse/reach.h"

#include "source/options.h"

typedef struct {
  pp_tokens *bodies;
  size_t body_count;
  bool is_named_in[ROLE_CONDITION + 1];
} macro;

typedef struct {
  const macro *named;
  token_role role;
} use;

typedef struct {
  pp_budget budget;
  pp_arena arena;
  pp_map macros;
  use *uses;
  size_t use_count;
  token_taker *take;
  void *owner;
} search;

static const char unclear_comment[] = "the program has a comment whose end is not clear";

static void pass_on(search *self, const pp_token *token, token_role role) {
  self->take(self->owner, token, role);
  if (token->kind != PP_NAME) return;
  macro *named = pp_intern(&self->macros, token->text, sizeof *named);
  if (named->is_named_in[role]) return;
  named->is_named_in[role] = true;
  PP_APPEND(&self->arena, self->uses, self->use_count, ((use){named, role}));
}

static void pass_all_on(search *self, pp_tokens tokens, token_role role) {
  for (size_t i = 0; i < tokens.count; i++) pass_on(self, &tokens.items[i], role);
}

/* The tokens start with the macro's name. */
static void define(search *self, pp_tokens tokens, token_role role) {
  if (tokens.count == 0) return;
  self->take(self->owner, &tokens.items[0], role);
  macro *defined = pp_intern(&self->macros, tokens.items[0].text, sizeof *defined);
  PP_APPEND(&self->arena, defined->bodies, defined->body_count, pp_tokens_from(tokens, 1));
}

/* Drivers differ on which quotes they take away, so none hides a word, and no comment does. */
static void read_option(search *self, pp_span option) {
  pp_text plain = {.arena = &self->arena};
  for (size_t i = 0; i < option.size; i++) {
    pp_add_char(&plain, (char)(strchr("\"'\\/\r\n", option.at[i]) ? ' ' : option.at[i]));
  }
  define(self, pp_lex_line(&self->arena, pp_text_span(&plain)), ROLE_OPTION_MACRO);
}

static bool holds(pp_span text, const char *part) {
  return memmem(text.at, text.size, part, strlen(part)) != NULL;
}

/* The rest of a directive's line. */
static pp_tokens read_line(search *self, pp_lexer *lexer) {
  pp_tokens line = {0};
  for (;;) {
    const char *gap_begin = lexer->at;
    pp_token token = pp_lex(lexer);
    pp_span gap = pp_between(gap_begin, token.text.at);
    /* A compiler sees no comment in the message of such a line, unless it skips the line. */
    if ((pp_token_is(line, 0, "warning") || pp_token_is(line, 0, "pragma")) &&
        (token.kind == PP_OPEN_COMMENT || (holds(gap, "/*") && pp_count_line_breaks(gap) > 0))) {
      pp_give_up(&self->budget, BUNDLE_OK, unclear_comment);
    }
    if (token.kind == PP_END || token.kind == PP_NEWLINE) return line;
    pp_push(&self->arena, &line, pp_spelling(&self->arena, token));
  }
}

static void read_directive(search *self, pp_tokens line) {
  if (!pp_kind_is(line, 0, PP_NAME)) return;
  pp_span name = line.items[0].text;
  pp_tokens rest = pp_tokens_from(line, 1);
  if (pp_is(name, "define") || pp_is(name, "undef")) {
    define(self, rest, ROLE_MACRO);
  } else if (pp_starts_with(name, "if") || pp_starts_with(name, "elif")) {
    pass_all_on(self, rest, ROLE_CONDITION);
  } else if (pp_is(name, "pragma")) {
    pass_all_on(self, rest, ROLE_CODE);
  }
}

static void read_source(search *self, pp_span source) {
  /* These trigraphs move the ends of comments, for those compilers that know them. */
  if (holds(source, "?\?/") || holds(source, "?\?'")) {
    pp_give_up(&self->budget, BUNDLE_OK, unclear_comment);
  }
  pp_lexer lexer = pp_lexer_of(source);
  bool starts_line = true;
  for (pp_token token = pp_lex(&lexer); token.kind != PP_END; token = pp_lex(&lexer)) {
    if (starts_line && (pp_spells(&token, "#") || pp_spells(&token, "%:"))) {
      read_directive(self, read_line(self, &lexer));
      continue;
    }
    starts_line = token.kind == PP_NEWLINE;
    token = pp_spelling(&self->arena, token);
    if (!starts_line) pass_on(self, &token, ROLE_CODE);
  }
}

static void read_all(search *self, const bundle *whole) {
  pp_options options = pp_split_options(&self->arena, whole->options);
  for (size_t i = 0; i < options.macro_count; i++) read_option(self, options.macros[i].text);
  pp_span source = {whole->source, whole->source_size};
  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  size_t skipped = pp_starts_with(source, byte_order_mark) ? strlen(byte_order_mark) : 0;
  read_source(self, (pp_span){source.at + skipped, source.size - skipped});
  /* The list grows meanwhile. */
  for (size_t i = 0; i < self->use_count; i++) {
    use next = self->uses[i];
    for (size_t j = 0; j < next.named->body_count; j++) {
      pass_all_on(self, next.named->bodies[j], next.role);
      pass_on(self, &(pp_token){.kind = PP_END, .text = pp_span_of("")}, next.role);
    }
  }
}

/* Apart from its caller, whose variables a longjmp could otherwise clobber. */
__attribute__((noinline)) static void attempt(search *self, const bundle *whole) {
  if (setjmp(self->budget.escape) == 0) read_all(self, whole);
}

const char *reach_tokens(const bundle *whole, token_taker *take, void *owner) {
  search self = {.budget = {.bytes_left = SIZE_MAX, .steps_left = SIZE_MAX},
                 .arena = {.budget = &self.budget},
                 .macros = {.arena = &self.arena},
                 .take = take,
                 .owner = owner};
  attempt(&self, whole);
  pp_release(&self.arena, NULL);
  return self.budget.problem;
}
