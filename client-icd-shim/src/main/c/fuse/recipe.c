#include "fuse/recipe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void destroy(void *released) {
  recipe *self = released;
  for (size_t i = 0; i < self->variant_count; i++) {
    for (cl_uint j = 0; j < self->seat_count; j++) object_release(self->variants[i].built[j]);
    free(self->variants[i].built);
  }
  while (self->histories) {
    history *first = self->histories;
    self->histories = first->next;
    free(first->name);
    free(first);
  }
  free(self->source);
  free(self->options);
  object_free(self);
}

static const object_kind recipe_kind = {"recipe", CL_INVALID_PROGRAM, destroy};

recipe *recipe_new(cl_context context, const bundle *whole) {
  recipe *self = object_new(&recipe_kind, sizeof *self);
  if (!self) return NULL;
  self->seat_count = context->seat_count;
  if (!whole) {
    self->traits.hazard = "the program was linked or loaded, so its source is not known";
    return self;
  }
  self->allows_variables =
      strcasestr(whole->options, "=CL2.") || strcasestr(whole->options, "=CLC++");
  traits_scan(&self->traits, whole->source, whole->source_size, true);
  traits_scan(&self->traits, whole->options, strlen(whole->options), false);
  if (self->traits.hazard || !self->traits.sees_range) return self;
  self->source = strndup(whole->source, whole->source_size);
  self->options = strdup(whole->options);
  if (!self->source || !self->options) self->traits.hazard = "this process is out of memory";
  return self;
}

bool recipe_may_have_variables(const executable *built, cl_device_id device) {
  /* A driver that claims to have none, and compiles them all the same, gives their size as zero. */
  return built->built->global_variable_size > 0 ||
         (built->recipe && built->recipe->allows_variables &&
          device_number(device, CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE) == 0);
}

history *recipe_history(recipe *self, cl_device_id face, const Clpool__KernelInfo *kernel,
                        cl_uint seat_count) {
  const char *name = (const char *)kernel->name.data;
  size_t length = kernel->name.len;
  for (history *known = self->histories; known; known = known->next) {
    if (known->face == face && strncmp(known->name, name, length) == 0 && !known->name[length]) {
      return known;
    }
  }
  history *added = calloc(1, sizeof *added + seat_count * sizeof(double));
  if (!added || !(added->name = strndup(name, length))) {
    free(added);
    return NULL;
  }
  added->face = face;
  added->next = self->histories;
  self->histories = added;
  return added;
}

/* Builds a source, which it frees, for the members. Each executable that is new goes to `place`. */
static void build_for_members(cl_context context, cl_device_id face, char *source,
                              const char *options, executable **(*place)(void *, seat *),
                              void *owner) {
  cl_program program = source ? program_new(context, &face, 1) : NULL;
  if (!program) {
    free(source);
    return;
  }
  program->source = source;
  program->source_size = strlen(source);
  program_run_step(program,
                   &(build_order){.step = CLPOOL__BUILD__STEP__STEP_BUILD, .options = options});
  for (cl_uint i = 0; i < program->build_count; i++) {
    executable **kept = place(owner, program->builds[i].seat);
    if (!*kept) *kept = object_retain(program_build_runnable(&program->builds[i]));
  }
  object_release(program);
}

const variant *recipe_find_variant(const recipe *self, const work_range *range, size_t dimension) {
  for (size_t i = 0; i < self->variant_count; i++) {
    const variant *known = &self->variants[i];
    if (known->dimension == dimension && known->global_size == range->global_size[dimension] &&
        known->global_offset == range->global_offset[dimension]) {
      return known;
    }
  }
  return NULL;
}

/* A part is launched with an offset, so its global ids are right already, and its local ones. The
 * program's options define macros here too, so every name is one of the pool's. */
static const char prelude[] =
    "#define clpool_function static inline __attribute__((__always_inline__, __unused__)) size_t\n"
    "clpool_function clpool_global_size(uint clpool_d) {\n"
    "  return clpool_d == clpool_dimension ? clpool_size : get_global_size(clpool_d);\n"
    "}\n"
    "clpool_function clpool_global_offset(uint clpool_d) {\n"
    "  return clpool_d == clpool_dimension ? clpool_offset : get_global_offset(clpool_d);\n"
    "}\n"
    "clpool_function clpool_num_groups(uint clpool_d) {\n"
    "  if (clpool_d != clpool_dimension) return get_num_groups(clpool_d);\n"
    "  return clpool_size / get_local_size(clpool_dimension);\n"
    "}\n"
    "clpool_function clpool_group_id(uint clpool_d) {\n"
    "  if (clpool_d != clpool_dimension) return get_group_id(clpool_d);\n"
    "  size_t clpool_before = get_global_offset(clpool_dimension) - clpool_offset;\n"
    "  return clpool_before / get_local_size(clpool_dimension) + get_group_id(clpool_dimension);\n"
    "}\n"
    "clpool_function clpool_global_linear_id(void) {\n"
    "  size_t clpool_id = 0;\n"
    "  for (uint clpool_d = 3; clpool_d-- > 0;) {\n"
    "    clpool_id *= clpool_global_size(clpool_d);\n"
    "    clpool_id += get_global_id(clpool_d) - clpool_global_offset(clpool_d);\n"
    "  }\n"
    "  return clpool_id;\n"
    "}\n"
    "#undef get_global_size\n#define get_global_size clpool_global_size\n"
    "#undef get_global_offset\n#define get_global_offset clpool_global_offset\n"
    "#undef get_num_groups\n#define get_num_groups clpool_num_groups\n"
    "#undef get_group_id\n#define get_group_id clpool_group_id\n"
    "#undef get_global_linear_id\n#define get_global_linear_id clpool_global_linear_id\n"
    "#line 1\n";

typedef struct {
  variant *filled;
  cl_context context;
} variant_owner;

static executable **place_in_variant(void *owner, seat *member) {
  const variant_owner *self = owner;
  return &self->filled->built[member - self->context->seats];
}

void recipe_build_variant(recipe *self, cl_context context, cl_device_id face,
                          const work_range *range, size_t dimension) {
  if (self->variant_count == MOST_VARIANTS || recipe_find_variant(self, range, dimension)) return;
  executable **built = calloc(self->seat_count, sizeof(executable *));
  if (!built) return;
  variant *added = &self->variants[self->variant_count++];
  *added =
      (variant){dimension, range->global_size[dimension], range->global_offset[dimension], built};
  char *source = NULL;
  if (asprintf(&source,
               "#define clpool_dimension %zuU\n#define clpool_size ((size_t)%zuUL)\n"
               "#define clpool_offset ((size_t)%zuUL)\n%s%s",
               dimension, added->global_size, added->global_offset, prelude, self->source) < 0) {
    return;
  }
  build_for_members(context, face, source, self->options, place_in_variant,
                    &(variant_owner){added, context});
}

/* `changed` flags the blocks in which a member's copy differs from the original. `merge` adds the
 * elements that another member changed to ours, and flags one that both changed differently. */
static const char tools[] =
    "kernel void changed(global const uchar *original, global const uchar *copy,\n"
    "                    global uchar *flags, ulong size, ulong block) {\n"
    "  ulong begin = get_global_id(0) * CHUNK;\n"
    "  ulong end = min(begin + CHUNK, size);\n"
    "  uchar differs = 0;\n"
    "  for (ulong i = begin; i < end; i++) differs |= original[i] ^ copy[i];\n"
    "  if (differs) flags[begin / block] = 1;\n"
    "}\n"
    "kernel void merge(global const uchar *original, global const uchar *theirs,\n"
    "                  global uchar *ours, global uchar *conflict, ulong size, ulong element) {\n"
    "  ulong begin = get_global_id(0) * CHUNK;\n"
    "  ulong end = min(begin + CHUNK, size);\n"
    "  for (ulong at = begin; at < end; at += element) {\n"
    "    ulong stop = min(at + element, end);\n"
    "    uchar they = 0, we = 0, differs = 0;\n"
    "    for (ulong i = at; i < stop; i++) {\n"
    "      they |= theirs[i] ^ original[i];\n"
    "      we |= ours[i] ^ original[i];\n"
    "      differs |= theirs[i] ^ ours[i];\n"
    "    }\n"
    "    if (they && we && differs) *conflict = 1;\n"
    "    for (ulong i = at; they && i < stop; i++) ours[i] = theirs[i];\n"
    "  }\n"
    "}\n";

static executable **place_in_seat(void *unused, seat *member) {
  (void)unused;
  return &member->fuse_tools;
}

void fuse_build_tools(cl_context context, cl_device_id face) {
  seat *first = context_seat(context, face);
  if (first->tried_fuse_tools) return;
  first->tried_fuse_tools = true;
  char options[32];
  (void)snprintf(options, sizeof options, "-DCHUNK=%d", TOOL_CHUNK);
  build_for_members(context, face, strdup(tools), options, place_in_seat, NULL);
}
