/* Finds a file's directives. What lies between them is only ever copied. */
#ifndef CLPOOL_SOURCE_OUTLINE_H
#define CLPOOL_SOURCE_OUTLINE_H

#include "source/lexer.h"

typedef enum {
  PP_OTHER,
  PP_IF,
  PP_ELIF,
  PP_ELSE,
  PP_ENDIF,
  PP_DEFINE,
  PP_UNDEF,
  PP_LINE,
  PP_INCLUDE,
  PP_INCLUDE_NEXT,
  /* Reads a file in a way that is no part of OpenCL C. */
  PP_FOREIGN_INCLUDE,
  PP_ONCE,
  PP_PUSH_MACRO,
  PP_POP_MACRO,
} pp_directive_kind;

/* What #if, #ifdef and #ifndef ask, and their #elif forms. */
typedef enum { PP_TEST_VALUE, PP_TEST_DEFINED, PP_TEST_UNDEFINED } pp_test;

typedef struct {
  pp_directive_kind kind;
  pp_test test;
  /* The # sign, the end of the directive's name, and the start of the next line. */
  const char *begin;
  const char *name_end;
  const char *end;
  /* The lines of those three places. */
  size_t line;
  size_t name_line;
  size_t next_line;
  pp_tokens operands;
} pp_directive;

/* A builtin whose answer would be about the node's files, or about the bundle's shape. */
typedef enum { PP_HAS_INCLUDE, PP_HAS_INCLUDE_NEXT, PP_INCLUDE_LEVEL, PP_BUILTIN_COUNT } pp_builtin;

typedef struct {
  pp_span text;
  pp_builtin builtin;
} pp_builtin_use;

typedef struct {
  /* Without a byte-order mark. */
  pp_span text;
  pp_directive *directives;
  size_t directive_count;
  pp_builtin_use *builtins;
  size_t builtin_count;
  /* The macro whose definition empties the whole file, if there is one. */
  pp_span guard;
  bool has_once;
  /* Why the text would disturb what follows it in a bundle, or NULL. */
  const char *flaw;
} pp_outline;

pp_outline pp_outline_of(pp_arena *arena, pp_span text);

/* Whether compiling the text could touch another file. */
bool pp_names_files(pp_span text);

#endif
