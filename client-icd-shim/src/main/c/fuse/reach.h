/* Finds the text of a program that can reach its compiler, under any outcome of its conditions.
 * That is all code, and every definition of each macro that such text names. So the paths of its
 * headers are left out, whether they stand in #line marks or in macros that served an #include. */
#ifndef CLPOOL_FUSE_REACH_H
#define CLPOOL_FUSE_REACH_H

#include "source/bundle.h"
#include "source/lexer.h"

typedef enum {
  /* May be compiled. */
  ROLE_CODE,
  /* May be evaluated by #if and its kin. */
  ROLE_CONDITION,
  /* The name of a macro that the source defines or removes. */
  ROLE_MACRO,
  /* The same, by an option. */
  ROLE_OPTION_MACRO,
} token_role;

/* Gets tokens as they are spelt. Code comes in order, and a PP_END follows each macro's body. */
typedef void token_taker(void *owner, const pp_token *token, token_role role);

/* NULL, or why some text may have been missed. */
const char *reach_tokens(const bundle *whole, token_taker *take, void *owner);

#endif
