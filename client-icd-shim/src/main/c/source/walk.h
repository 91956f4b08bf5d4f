/* The state of one walk through a source and its headers, which inline.c drives. */
#ifndef CLPOOL_SOURCE_WALK_H
#define CLPOOL_SOURCE_WALK_H

#include "source/headers.h"
#include "source/writer.h"

typedef struct {
  pp_arena *arena;
  /* Released after each directive. */
  pp_arena *scratch;
  pp_headers *headers;
  pp_writer *writer;
  pp_macros macros;
  /* The devices on which the build is already certain to fail by endless inclusion. */
  pp_truth failed;
  size_t visit_count;
} pp_walk;

/* One inclusion of one file. */
typedef struct {
  pp_walk *walk;
  pp_header header;
  size_t number;
  /* The devices that enter the file. */
  pp_truth entered;
  /* Of the current directive. Its devices are those that reach it. */
  pp_place place;
  /* The open conditionals, innermost first. */
  struct pp_conditional *conditional;
} pp_visit;

/* inline.c: writes a loaded file, with its headers in place, for the given devices. */
void pp_inline(pp_walk *walk, const pp_header *header, pp_truth where, size_t include_level);

/* inline.c: makes the next line of the bundle count as this line of the visited file. */
void pp_resume_at(pp_visit *visit, size_t line);

/* inline.c: copies the directive as it is. */
void pp_keep(pp_visit *visit, const pp_directive *directive);

/* inline.c: the macro that stands for the file's #pragma once. */
pp_macro *pp_once_macro(pp_walk *walk, const pp_file *file);

/* branches.c: follows and writes an #if, #elif, #else or #endif. */
void pp_branch(pp_visit *visit, const pp_directive *directive);

/* includes.c: writes what takes the place of an #include. */
void pp_include(pp_visit *visit, const pp_directive *directive);

/* includes.c: reads "name" or <name> at *at in the reading's tokens, and moves past it. */
bool pp_take_header_name(pp_arena *scratch, pp_reading *reading, size_t *at, pp_header_name *name);

#endif
