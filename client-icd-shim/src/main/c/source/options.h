/* Reads the preprocessor's part of a build's options. */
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
  pp_span *directories;
  size_t directory_count;
  pp_macro_option *macros;
  size_t macro_count;
  /* Every byte but those of -I options. */
  pp_span rest;
} pp_options;

/* Gives up with BUNDLE_BAD_OPTIONS on a malformed -I. Other faults are the worker's to find. */
pp_options pp_split_options(pp_arena *arena, const char *options);

#endif
