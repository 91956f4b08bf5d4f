#include "source/lexer.h"

enum { NO_CHAR = -1 };

static bool is_blank(int c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }
static bool is_line_break(int c) { return c == '\n' || c == '\r'; }
static bool is_digit(int c) { return c >= '0' && c <= '9'; }

static bool is_name_char(int c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
         c >= 0x80;
}

static bool is_among(int c, const char *set) { return c > 0 && strchr(set, c) != NULL; }

/* Takes a character, or a trigraph. */
static int take_physical(pp_lexer *lexer) {
  static const char marks[] = "=/'()!<>-";
  static const char meanings[] = "#\\^[]|{}~";
  if (lexer->at == lexer->end) return NO_CHAR;
  const char *at = lexer->at++;
  if (at[0] == '?' && lexer->end - at >= 3 && at[1] == '?' && is_among(at[2], marks)) {
    lexer->at += 2;
    return meanings[strchr(marks, at[2]) - marks];
  }
  return (unsigned char)at[0];
}

/* Takes the line break after a backslash, and the blanks that clang allows between them. */
static bool take_continuation(pp_lexer *lexer) {
  const char *at = lexer->at;
  while (at < lexer->end && is_blank(*at)) at++;
  if (at == lexer->end || !is_line_break(*at)) return false;
  bool paired = at + 1 < lexer->end && is_line_break(at[1]) && at[1] != at[0];
  lexer->at = at + (paired ? 2 : 1);
  return true;
}

static int take_slowly(pp_lexer *lexer) {
  for (;;) {
    int c = take_physical(lexer);
    if (c != '\\' || !take_continuation(lexer)) return c;
  }
}

static inline int take(pp_lexer *lexer) {
  if (lexer->at < lexer->end && *lexer->at != '\\' && *lexer->at != '?') {
    return (unsigned char)*lexer->at++;
  }
  return take_slowly(lexer);
}

static int peek(pp_lexer lexer) { return take(&lexer); }

static bool take_word(pp_lexer *lexer, const char *word) {
  pp_lexer ahead = *lexer;
  for (; *word; word++) {
    if (take(&ahead) != *word) return false;
  }
  *lexer = ahead;
  return true;
}

static bool at_line_end(const pp_lexer *lexer) {
  int c = peek(*lexer);
  return c == NO_CHAR || is_line_break(c);
}

static bool skip_block_comment(pp_lexer *lexer) {
  for (int c = take(lexer); c != NO_CHAR; c = take(lexer)) {
    if (c == '*' && take_word(lexer, "/")) return true;
  }
  return false;
}

/* False if a comment never ends. Stops at the token itself, after any continuation before it. */
static bool skip_space(pp_lexer *lexer, bool *spaced) {
  for (;;) {
    pp_lexer ahead = *lexer;
    int c = take_physical(&ahead);
    if (c == '\\' && take_continuation(&ahead)) {
      *lexer = ahead;
      continue;
    }
    if (c == '/' && take_word(&ahead, "/")) {
      while (!at_line_end(&ahead)) take(&ahead);
    } else if (c == '/' && take_word(&ahead, "*")) {
      if (!skip_block_comment(&ahead)) return false;
    } else if (!is_blank(c) && c != '\0') {
      return true;
    }
    *lexer = ahead;
    *spaced = true;
  }
}

static bool take_quoted(pp_lexer *lexer, int closer) {
  while (!at_line_end(lexer)) {
    int c = take(lexer);
    if (c == closer) return true;
    if (c == '\\' && !at_line_end(lexer)) take(lexer);
  }
  return false;
}

static void take_number(pp_lexer *lexer) {
  for (int c = peek(*lexer); is_name_char(c) || c == '.'; c = peek(*lexer)) {
    take(lexer);
    if (is_among(c, "eEpP") && is_among(peek(*lexer), "+-")) take(lexer);
  }
}

static void take_punctuator(pp_lexer *lexer, int first) {
  /* Each comes before those that it starts with. */
  static const char *const longer[] = {
      "%:%:", "...", "<<=", ">>=", "##", ":>", "%:", "%=", "%>", "<<", "<=", "<:", "<%", ">>", ">=",
      "--",   "-=",  "->",  "++",  "+=", "&&", "&=", "||", "|=", "*=", "/=", "^=", "!=", "=="};
  if (!is_among(peek(*lexer), ":.<>#=%-+&|")) return;
  for (size_t i = 0; i < sizeof(longer) / sizeof(longer[0]); i++) {
    if (longer[i][0] == first && take_word(lexer, longer[i] + 1)) return;
  }
}

static pp_token_kind take_token(pp_lexer *lexer) {
  int c = take(lexer);
  if (c == NO_CHAR) return PP_END;
  if (is_line_break(c)) {
    if (c == '\r' && lexer->at < lexer->end && *lexer->at == '\n') lexer->at++;
    return PP_NEWLINE;
  }
  if (is_digit(c) || (c == '.' && is_digit(peek(*lexer)))) {
    take_number(lexer);
    return PP_NUMBER;
  }
  if (is_name_char(c)) {
    for (pp_lexer ahead = *lexer; is_name_char(take(&ahead));) *lexer = ahead;
    return PP_NAME;
  }
  if (c == '"' || c == '\'') {
    if (!take_quoted(lexer, c)) return PP_OPEN_QUOTE;
    return c == '"' ? PP_STRING : PP_CHARACTER;
  }
  take_punctuator(lexer, c);
  return PP_PUNCTUATOR;
}

static pp_token lex(pp_lexer *lexer, bool header_name) {
  pp_token token = {0};
  bool closed = skip_space(lexer, &token.spaced);
  const char *begin = lexer->at;
  pp_lexer ahead = *lexer;
  if (!closed) {
    token.kind = PP_OPEN_COMMENT;
    lexer->at = lexer->end;
  } else if (header_name && take_word(&ahead, "<") && take_quoted(&ahead, '>')) {
    token.kind = PP_HEADER_NAME;
    *lexer = ahead;
  } else {
    token.kind = take_token(lexer);
  }
  token.text = pp_between(begin, lexer->at);
  for (const char *at = begin; at < lexer->at; at++) token.disguised |= *at == '\\' || *at == '?';
  return token;
}

pp_token pp_lex(pp_lexer *lexer) { return lex(lexer, false); }

pp_token pp_lex_header_name(pp_lexer *lexer) { return lex(lexer, true); }

bool pp_spells(const pp_token *token, const char *word) {
  if (!token->disguised) {
    return token->text.size > 0 && token->text.at[0] == word[0] && pp_is(token->text, word);
  }
  pp_lexer lexer = pp_lexer_of(token->text);
  return take_word(&lexer, word) && take(&lexer) == NO_CHAR;
}

pp_token pp_spelling(pp_arena *arena, pp_token token) {
  if (!token.disguised) return token;
  pp_text text = {.arena = arena};
  pp_lexer lexer = pp_lexer_of(token.text);
  for (int c = take(&lexer); c != NO_CHAR; c = take(&lexer)) pp_add_char(&text, (char)c);
  token.text = pp_text_span(&text);
  token.disguised = false;
  return token;
}

pp_tokens pp_lex_line(pp_arena *arena, pp_span text) {
  pp_tokens tokens = {0};
  pp_lexer lexer = pp_lexer_of(text);
  for (pp_token token = pp_lex(&lexer); token.kind != PP_END && token.kind != PP_NEWLINE;
       token = pp_lex(&lexer)) {
    pp_push(arena, &tokens, pp_spelling(arena, token));
  }
  return tokens;
}

void pp_add_tokens(pp_text *text, pp_tokens tokens) {
  for (size_t i = 0; i < tokens.count; i++) {
    if (i > 0 && tokens.items[i].spaced) pp_add_char(text, ' ');
    pp_add(text, tokens.items[i].text);
  }
}

size_t pp_count_line_breaks(pp_span text) {
  size_t count = 0;
  for (size_t i = 0; i < text.size; i++) {
    count += text.at[i] == '\r' || (text.at[i] == '\n' && (i == 0 || text.at[i - 1] != '\r'));
  }
  return count;
}
