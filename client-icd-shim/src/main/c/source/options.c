/* Drivers agree that double quotes group. PoCL knows no escapes; Intel's runtime takes \", \\ and
 * a backslash before a space as a shell does. An option ends where the driver that can build it
 * would end it, and keeps its spelling, so that the driver reads it in its own way. */
#include "source/options.h"

static const char SPACE[] = " \t\n\r\f\v";

static bool is_space(char c) { return c != '\0' && strchr(SPACE, c) != NULL; }

/* The partner of the double quote at `at`, or NULL. It follows a backslash only if none is bare. */
static const char *closing_quote(const char *at) {
  for (const char *next = at + 1; *next; next++) {
    if (*next == '"') return next;
    if (*next == '\\' && next[1]) next++;
  }
  return strchr(at + 1, '"');
}

/* The partner of the apostrophe at `at`, or NULL if the next option comes first. */
static const char *closing_apostrophe(const char *at) {
  for (at++; *at && !(*at == '-' && is_space(at[-1])); at++) {
    if (*at == '\'') return at;
  }
  return NULL;
}

/* The last byte of the group or escape that starts at `at`, or NULL if none does. */
static const char *end_of_group(const char *at) {
  if (*at == '"') return closing_quote(at);
  if (*at == '\'') return closing_apostrophe(at);
  if (*at != '\\') return NULL;
  if (at[1] == '"') {
    const char *partner = strstr(at + 2, "\\\"");
    return (partner ? partner : at) + 1;
  }
  bool escapes_space = at[1] == ' ' && at[2 + strspn(at + 2, SPACE)] != '-';
  return at[1] == '\\' || escapes_space ? at + 1 : NULL;
}

static const char *end_of_word(const char *at) {
  for (; *at && !is_space(*at); at++) {
    const char *last = end_of_group(at);
    if (last) at = last;
  }
  return at;
}

static pp_span unquoted(pp_arena *arena, pp_span word) {
  pp_text text = {.arena = arena};
  for (const char *at = word.at, *end = at + word.size; at < end; at++) {
    if (*at == '\\' && at + 1 < end && (at[1] == '"' || at[1] == ' ')) {
      pp_add_char(&text, *++at);
    } else if (*at != '"') {
      pp_add_char(&text, *at);
    }
  }
  return pp_text_span(&text);
}

/* What follows the -I, -D or -U. Ends in a NUL. */
static pp_span operand_of(pp_arena *arena, pp_span option) {
  const char *text = unquoted(arena, option).at + 2;
  return pp_span_of(text + strspn(text, SPACE));
}

static void add_directory(pp_arena *arena, pp_span option, pp_options *options) {
  const char *spelled = option.at + 2 + strspn(option.at + 2, SPACE);
  if (*spelled == '\0') {
    pp_give_up(arena->budget, BUNDLE_BAD_OPTIONS, "-I needs a directory after it");
  }
  if (*spelled == '"' && !closing_quote(spelled)) {
    pp_give_up(arena->budget, BUNDLE_BAD_OPTIONS, "the directory after -I lacks its closing quote");
  }
  pp_span path = operand_of(arena, option);
  if (*spelled == '\'' && path.size > 2 && path.at[path.size - 1] == '\'') {
    path = pp_duplicate(arena, (pp_span){path.at + 1, path.size - 2});
  }
  PP_APPEND(arena, options->directories, options->directory_count, path);
}

static void add_macro(pp_arena *arena, pp_span option, bool removes, pp_options *options) {
  const char *equals = memchr(option.at, '=', option.size);
  pp_macro_option macro = {
      .removes = removes,
      .text = operand_of(arena, option),
      .quoted = equals && equals[1] == '"' && option.at[option.size - 1] == '"'};
  PP_APPEND(arena, options->macros, options->macro_count, macro);
}

pp_options pp_split_options(pp_arena *arena, const char *text) {
  pp_options options = {0};
  for (const char *at = text ? text : ""; *(at += strspn(at, SPACE));) {
    const char *dash = at + (*at == '"');
    int letter = *dash == '-' ? dash[1] : '\0';
    bool names_macro = letter == 'D' || letter == 'U';
    const char *end = end_of_word(at);
    if ((names_macro || letter == 'I') && end == at + 2) {
      end = end_of_word(end + strspn(end, SPACE));
    }
    pp_span option = pp_between(at, end);
    at = end;
    if (letter == 'I') {
      add_directory(arena, option, &options);
      continue;
    }
    if (names_macro) add_macro(arena, option, letter == 'U', &options);
    PP_APPEND(arena, options.rest, options.rest_count, option);
  }
  return options;
}
