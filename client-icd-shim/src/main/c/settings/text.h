/* Text as people save it, whatever the locale. Functions that return a
 * string cut it out of their argument, in place. */
#ifndef CLPOOL_SETTINGS_TEXT_H
#define CLPOOL_SETTINGS_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "util/problem.h"

enum { TEXT_MAX_FILE_SIZE = 64 << 10 };

#define TEXT_DIGITS "0123456789"

/* UTF-8 from a file's bytes, which may be UTF-16 with a byte-order mark. The caller frees it. */
char *text_decode(const char *bytes, size_t size, problem *why);

/* A decoded file. On failure *error is errno, or 0 if the fault lies in the contents. */
char *text_read_file(const char *path, int *error, problem *why);

/* Gives each line of a file's text to `take`, without its margins and a leading "export", unless it
 * is blank or a comment. A problem gets the path and the line's number in front. */
typedef bool text_taker(char *statement, int line, void *context, problem *why);
bool text_each_statement(const char *path, char *text, text_taker *take, void *context,
                         problem *why);

/* The size of the blank that the text starts with, or 0. */
size_t text_blank_size(const char *text);
char *text_trim(char *text);

/* Only ASCII letters have a case here. */
void text_lower(char *text);
bool text_starts_with(const char *text, const char *prefix_in_any_case);
bool text_equals(const char *text, const char *other_in_any_case);

/* The index of a word, in any case, in a list like "auto|tcp|shm", or -1. */
int text_choice(const char *word, const char *choices);

/* The size of the longest start of the text that is valid UTF-8. */
size_t text_valid_size(const char *text);

/* What follows an equals sign, without its quotes and its comment. NULL if quotes are wrong. */
char *text_value(char *written, problem *why);

bool text_resembles_token(const char *text);

/* Sets the problem to the quoted value and a verdict, keeping a misplaced token out. False. */
bool text_reject(const char *value, const char *verdict, problem *why);

#endif
