#include "source/bundle.h"

#include <stdio.h>
#include <stdlib.h>

#include "source/walk.h"

#define MAX_MEMORY_BYTES ((size_t)384 << 20)
#define MAX_STEPS ((size_t)100 * 1000 * 1000)

/* All that must be freed after a longjmp. */
typedef struct {
  pp_budget budget;
  pp_arena arena;
  pp_arena scratch;
  pp_writer writer;
} workspace;

typedef struct {
  pp_span source;
  const char *options;
  const embedded_header *headers;
  size_t header_count;
} request;

static char *copy_of(pp_budget *budget, pp_span text) {
  char *copy = malloc(text.size + 1);
  if (!copy) pp_give_up(budget, BUNDLE_NO_MEMORY, "out of memory");
  memcpy(copy, text.at, text.size);
  copy[text.size] = '\0';
  return copy;
}

/* A walk learns only at an #include that earlier lines need marks, so it may have to be repeated.
 * It then takes the same course, since marks change nothing that it looks at. */
static void write_bundle(workspace *space, pp_headers *headers, const pp_options *options) {
  pp_load_header(headers, &headers->source);
  /* Keeps one block, so that releasing after each directive frees none. */
  pp_allocate(&space->scratch, 1);
  do {
    pp_walk walk = {.arena = &space->arena,
                    .scratch = &space->scratch,
                    .headers = headers,
                    .writer = &space->writer,
                    .macros = pp_macros_of(&space->arena, options)};
    pp_restart(&space->writer);
    pp_inline(&walk, &headers->source, PP_ALWAYS, 0);
  } while (space->writer.learned);
}

static void copy_options(workspace *space, const pp_options *options, bundle *result) {
  result->option_sizes = calloc(options->rest_count + 1, sizeof(size_t));
  if (!result->option_sizes) pp_give_up(&space->budget, BUNDLE_NO_MEMORY, "out of memory");
  pp_text joined = {.arena = &space->arena};
  for (size_t i = 0; i < options->rest_count; i++) {
    if (i > 0) pp_add_char(&joined, ' ');
    pp_add(&joined, options->rest[i]);
    result->option_sizes[result->option_count++] = options->rest[i].size;
  }
  result->options = copy_of(&space->budget, pp_text_span(&joined));
}

static void fill(workspace *space, const request *asked, bundle *result) {
  pp_options options = pp_split_options(&space->arena, asked->options);
  copy_options(space, &options, result);
  if (!pp_names_files(asked->source)) {
    result->source = copy_of(&space->budget, asked->source);
    result->source_size = asked->source.size;
    return;
  }
  pp_headers headers =
      pp_headers_of(&space->arena, asked->source, &options, asked->headers, asked->header_count);
  write_bundle(space, &headers, &options);
  result->source = space->writer.bytes;
  result->source_size = space->writer.size;
  space->writer.bytes = NULL;
}

/* Apart from its caller, whose variables a longjmp could otherwise clobber. */
__attribute__((noinline)) static void attempt(workspace *space, const request *asked,
                                              bundle *result) {
  if (setjmp(space->budget.escape) == 0) fill(space, asked, result);
}

bundle_status bundle_source(const char *source, size_t source_size, const char *options,
                            const embedded_header *headers, size_t header_count, bundle *result) {
  request asked = {{source_size ? source : "", source_size}, options, headers, header_count};
  workspace space = {
      .budget = {.status = BUNDLE_OK, .bytes_left = MAX_MEMORY_BYTES, .steps_left = MAX_STEPS},
      .arena = {.budget = &space.budget},
      .scratch = {.budget = &space.budget},
      .writer = {.scratch = &space.scratch, .marked = {.arena = &space.arena}}};
  *result = (bundle){0};
  attempt(&space, &asked, result);
  free(space.writer.bytes);
  pp_release(&space.scratch, NULL);
  pp_release(&space.arena, NULL);
  if (space.budget.status != BUNDLE_OK) {
    bundle_free(result);
    (void)snprintf(result->problem, sizeof(result->problem), "%s", space.budget.problem);
  }
  return space.budget.status;
}

void bundle_free(bundle *self) {
  free(self->source);
  free(self->options);
  free(self->option_sizes);
  *self = (bundle){0};
}
