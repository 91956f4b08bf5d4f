#include "source/options.h"

static const char SPACE[] = " \t\n\r\f\v";

typedef struct {
  pp_span text;
  bool quote_open;
} word;

static bool is_space(char c) { return c != '\0' && strchr(SPACE, c) != NULL; }

/* Double quotes group, and \" is a quote. A path may also be written as a shell would take it;
 * elsewhere a single quote belongs to a character constant. */
static word take_word(pp_arena *arena, const char **cursor, bool is_path) {
  pp_text text = {.arena = arena};
  const char *at = *cursor;
  char quote = '\0';
  for (; *at && (quote || !is_space(*at)); at++) {
    if (*at == '\\' && (at[1] == '"' || (is_path && at[1] == ' '))) {
      pp_add_char(&text, *++at);
    } else if (*at == quote) {
      quote = '\0';
    } else if (!quote && (*at == '"' || (is_path && *at == '\'' && at == *cursor))) {
      quote = *at;
    } else {
      pp_add_char(&text, *at);
    }
  }
  *cursor = at;
  return (word){pp_text_span(&text), quote != '\0'};
}

static void take_directory(pp_arena *arena, const char **cursor, pp_options *options) {
  if (**cursor == '\0') {
    pp_give_up(arena->budget, BUNDLE_BAD_OPTIONS, "-I needs a directory after it");
  }
  word directory = take_word(arena, cursor, true);
  if (directory.quote_open) {
    pp_give_up(arena->budget, BUNDLE_BAD_OPTIONS, "the directory after -I lacks its closing quote");
  }
  PP_APPEND(arena, options->directories, options->directory_count, directory.text);
}

static void take_macro(pp_arena *arena, const char **cursor, bool removes, pp_options *options) {
  const char *begin = *cursor;
  pp_macro_option macro = {.removes = removes, .text = take_word(arena, cursor, false).text};
  const char *equals = memchr(begin, '=', (size_t)(*cursor - begin));
  macro.quoted = equals && equals[1] == '"' && (*cursor)[-1] == '"';
  PP_APPEND(arena, options->macros, options->macro_count, macro);
}

pp_options pp_split_options(pp_arena *arena, const char *text) {
  pp_options options = {0};
  pp_text rest = {.arena = arena};
  const char *at = text ? text : "";
  while (*at) {
    const char *begin = at;
    if (is_space(*at)) {
      at++;
    } else if (at[0] == '-' && at[1] == 'I') {
      at += 2 + strspn(at + 2, SPACE);
      take_directory(arena, &at, &options);
      at += strspn(at, SPACE);
      continue;
    } else if (at[0] == '-' && (at[1] == 'D' || at[1] == 'U')) {
      at += 2 + strspn(at + 2, SPACE);
      take_macro(arena, &at, begin[1] == 'U', &options);
    } else {
      pp_span option = take_word(arena, &at, false).text;
      /* An option quoted as a whole: "-I/a b". */
      if (option.size > 2 && pp_starts_with(option, "-I")) {
        pp_span directory = {option.at + 2, option.size - 2};
        while (directory.size > 0 && is_space(*directory.at)) {
          directory = (pp_span){directory.at + 1, directory.size - 1};
        }
        PP_APPEND(arena, options.directories, options.directory_count, directory);
        at += strspn(at, SPACE);
        continue;
      }
    }
    pp_add(&rest, pp_between(begin, at));
  }
  options.rest = pp_text_span(&rest);
  return options;
}
