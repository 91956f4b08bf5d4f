/* Splits a build's options, which nothing else does, and reads the preprocessor's part of them. */
#ifndef CLPOOL_SOURCE_OPTIONS_H
#define CLPOOL_SOURCE_OPTIONS_H

#include "source/text.h"

typedef struct {
  /* -U rather than -D. */
  bool removes;
  /* NAME, NAME=BODY or NAME(PARAMETERS)=BODY, without the option's quotes. */
  pp_span text;
  /* The body stood in double quotes, which some drivers take away and others keep. */
  bool quoted;
} pp_macro_option;

typedef struct {
  /* Each ends in a NUL. */
  pp_span *directories;
  size_t directory_count;
  pp_macro_option *macros;
  size_t macro_count;
  /* Every option but -I, as the program spelled it. "-D NAME" is one. */
  pp_span *rest;
  size_t rest_count;
} pp_options;

/* Gives up with BUNDLE_BAD_OPTIONS on a malformed -I. Other faults are the worker's to find. */
pp_options pp_split_options(pp_arena *arena, const char *options);

#endif
