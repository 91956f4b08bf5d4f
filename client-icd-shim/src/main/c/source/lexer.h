/* Splits OpenCL C into preprocessing tokens as clang does: with trigraphs, digraphs, continued
 * lines and any line ending. It accepts all bytes, and only pp_spelling allocates. */
#ifndef CLPOOL_SOURCE_LEXER_H
#define CLPOOL_SOURCE_LEXER_H

#include "source/text.h"

typedef enum {
  PP_END,
  /* A line break outside comments. */
  PP_NEWLINE,
  PP_NAME,
  PP_NUMBER,
  PP_STRING,
  PP_CHARACTER,
  /* <name>, only from pp_lex_header_name. */
  PP_HEADER_NAME,
  PP_PUNCTUATOR,
  /* A quote with no partner, and the rest of its line. */
  PP_OPEN_QUOTE,
  /* A comment that runs to the end of the text. */
  PP_OPEN_COMMENT,
} pp_token_kind;

typedef struct {
  pp_span text;
  pp_token_kind kind;
  /* White space or a comment comes before it. */
  bool spaced;
  /* The text may hold a trigraph or a continuation, and so differ from the spelling. */
  bool disguised;
  /* For macro expansion: the name may no longer be expanded. */
  bool painted;
  /* For macro expansion: the name was looked up, and neither source nor options define it. */
  bool unbound;
} pp_token;

typedef struct {
  pp_token *items;
  size_t count;
} pp_tokens;

typedef struct {
  const char *at;
  const char *end;
} pp_lexer;

static inline pp_lexer pp_lexer_of(pp_span text) {
  return (pp_lexer){text.at, text.at + text.size};
}

pp_token pp_lex(pp_lexer *lexer);

/* Like pp_lex, where <name> is one token. */
pp_token pp_lex_header_name(pp_lexer *lexer);

/* Whether the token spells the word. */
bool pp_spells(const pp_token *token, const char *word);

/* The token with trigraphs and continuations resolved in its text. */
pp_token pp_spelling(pp_arena *arena, pp_token token);

/* The spelled tokens of the text's first line. */
pp_tokens pp_lex_line(pp_arena *arena, pp_span text);

static inline bool pp_token_is(pp_tokens tokens, size_t index, const char *word) {
  return index < tokens.count && pp_is(tokens.items[index].text, word);
}

static inline bool pp_kind_is(pp_tokens tokens, size_t index, pp_token_kind kind) {
  return index < tokens.count && tokens.items[index].kind == kind;
}

static inline pp_tokens pp_tokens_from(pp_tokens tokens, size_t index) {
  if (index >= tokens.count) return (pp_tokens){NULL, 0};
  return (pp_tokens){tokens.items + index, tokens.count - index};
}

static inline void pp_push(pp_arena *arena, pp_tokens *tokens, pp_token token) {
  PP_APPEND(arena, tokens->items, tokens->count, token);
}

/* Adds the tokens' text, with one space where there was any between them. */
void pp_add_tokens(pp_text *text, pp_tokens tokens);

size_t pp_count_line_breaks(pp_span text);

#endif
