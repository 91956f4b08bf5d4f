#include "fuse/study.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ops/build.h"

static void end_study(void *ended) {
  study *self = ended;
  for (size_t i = 0; i < self->variant_count; i++) {
    for (cl_uint j = 0; j < self->device_count; j++) object_release(self->variants[i].built[j]);
    free(self->variants[i].built);
  }
  while (self->histories) {
    history *first = self->histories;
    self->histories = first->next;
    object_release(first->sizes);
    free(first->name);
    free(first);
  }
}

study *study_of(const executable *built) {
  study *self = object_attachment(built->recipe, end_study);
  if (self || !(self = object_attach(built->recipe, end_study, sizeof *self))) return self;
  const build_recipe *of = self->of = &built->recipe->build;
  if (built->input_count > 0) {
    self->traits.hazard = "the program was linked or loaded, so its source is not known";
  } else if (of->il.len > 0) {
    self->traits.hazard = "the program is SPIR-V, so its source is not known";
  } else {
    self->traits = traits_of(&(bundle){.source = (char *)of->source.data,
                                       .source_size = of->source.len,
                                       .options = of->options,
                                       .option_sizes = of->option_sizes,
                                       .option_count = of->option_count});
  }
  return self;
}

const char *study_binding(const executable *built) {
  const study *self = study_of(built);
  /* Each member would have its own. */
  if (!self || built->built->may_have_variables) return "the program may have global variables";
  return self->traits.sees_build_time ? "the program asks when it was built" : NULL;
}

history *study_history(study *self, cl_device_id shown, const kernel_info *kernel,
                       cl_uint device_count) {
  const char *name = (const char *)kernel->name.data;
  size_t length = kernel->name.len;
  for (history *known = self->histories; known; known = known->next) {
    if (known->shown == shown && strncmp(known->name, name, length) == 0 && !known->name[length]) {
      return known;
    }
  }
  history *added = calloc(1, sizeof *added + device_count * sizeof(double));
  if (!added || !(added->name = strndup(name, length))) {
    free(added);
    return NULL;
  }
  added->shown = shown;
  added->next = self->histories;
  self->histories = added;
  return added;
}

/* Builds a source, which it frees, for the members. Each executable that is new goes to `place`. */
static void build_for_members(cl_context context, cl_device_id shown, char *source,
                              const char *options, executable **(*place)(void *, cl_uint),
                              void *owner) {
  cl_program program = source ? program_new(context, &shown, 1) : NULL;
  if (!program) {
    free(source);
    return;
  }
  program->source = source;
  program->source_size = strlen(source);
  build_run_step(program, &(build_order){.step = STEP_BUILD, .options = options});
  for (cl_uint i = 0; i < program->build_count; i++) {
    executable **kept = place(owner, context_index(context, program->builds[i].device));
    if (!*kept) *kept = object_retain(program_build_runnable(&program->builds[i]));
  }
  object_release(program);
}

/* PoCL takes the offsets of a small launch for small too, and a part may be small where the whole
 * is not. So a variant does not ask the driver for a large one. */
enum { LARGE_OFFSET = 1 << 15 };

static variant variant_for(const work_range *range, size_t dimension) {
  variant wanted = {.dimension = dimension, .global_size = range->global_size[dimension]};
  for (size_t i = 0; i < 3; i++) {
    size_t offset = range->global_offset[i];
    if (i == dimension || offset >= LARGE_OFFSET) wanted.global_offset[i] = offset;
  }
  return wanted;
}

const variant *study_find_variant(const study *self, const work_range *range, size_t dimension) {
  variant wanted = variant_for(range, dimension);
  for (size_t i = 0; i < self->variant_count; i++) {
    const variant *known = &self->variants[i];
    if (known->dimension == dimension && known->global_size == wanted.global_size &&
        memcmp(known->global_offset, wanted.global_offset, sizeof wanted.global_offset) == 0) {
      return known;
    }
  }
  return NULL;
}

/* A part is launched with an offset, so its global ids are right already, and its local ones. The
 * program's options define macros here too, so every name is one of the pool's.
 *
 * The compiler must not know the range, or it would work out at build time, and round otherwise,
 * what the program computes on the device. So each number is mixed with a zero that it cannot
 * foresee: no launch has 2^48 groups. */
static const char prelude[] =
    "#define clpool_function static inline __attribute__((__always_inline__, __unused__)) size_t\n"
    "clpool_function clpool_hidden(size_t clpool_n) {\n"
    "  unsigned long clpool_groups = get_num_groups(clpool_dimension);\n"
    "  return clpool_n ^ (size_t)((clpool_groups - get_group_id(clpool_dimension)) >> 48);\n"
    "}\n"
    "clpool_function clpool_global_size(unsigned clpool_d) {\n"
    "  if (clpool_d != clpool_dimension) return get_global_size(clpool_d);\n"
    "  return clpool_hidden(clpool_size);\n"
    "}\n"
    "clpool_function clpool_global_offset(unsigned clpool_d) {\n"
    "  size_t clpool_n = clpool_offset(clpool_d);\n"
    "  if (clpool_d != clpool_dimension && clpool_n == 0) return get_global_offset(clpool_d);\n"
    "  return clpool_hidden(clpool_n);\n"
    "}\n"
    "clpool_function clpool_num_groups(unsigned clpool_d) {\n"
    "  if (clpool_d != clpool_dimension) return get_num_groups(clpool_d);\n"
    "  return clpool_hidden(clpool_size / get_local_size(clpool_dimension));\n"
    "}\n"
    "clpool_function clpool_group_id(unsigned clpool_d) {\n"
    "  if (clpool_d != clpool_dimension) return get_group_id(clpool_d);\n"
    "  size_t clpool_first = get_global_id(clpool_dimension) - get_local_id(clpool_dimension);\n"
    "  clpool_first -= clpool_global_offset(clpool_dimension);\n"
    "  return clpool_first / get_local_size(clpool_dimension);\n"
    "}\n"
    "clpool_function clpool_global_linear_id(void) {\n"
    "  size_t clpool_id = 0;\n"
    "  for (unsigned clpool_d = 3; clpool_d-- > 0;) {\n"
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

static executable **place_in_array(void *built, cl_uint member) {
  return &((executable **)built)[member];
}

void study_build_variant(study *self, cl_context context, cl_device_id shown,
                         const work_range *range, size_t dimension) {
  if (self->variant_count == MOST_VARIANTS || study_find_variant(self, range, dimension)) return;
  self->device_count = context->device_count;
  executable **built = calloc(self->device_count, sizeof(executable *));
  if (!built) return;
  variant *added = &self->variants[self->variant_count++];
  *added = variant_for(range, dimension);
  added->built = built;
  const size_t *offset = added->global_offset;
  char *source = NULL;
  if (asprintf(&source,
               "#define clpool_dimension %zuU\n#define clpool_size ((size_t)%zuUL)\n"
               "#define clpool_offset(d) "
               "((size_t)(d == 0 ? %zuUL : d == 1 ? %zuUL : d == 2 ? %zuUL : 0))\n%s%s",
               dimension, added->global_size, offset[0], offset[1], offset[2], prelude,
               (const char *)self->of->source.data) < 0) {
    return;
  }
  build_for_members(context, shown, source, self->of->options, place_in_array, built);
}

/* Without a cast, that is. A program that may cast to a struct is not split. */
static bool may_write_struct(const study *self, const kernel_parameter *parameter) {
  const char *type = (const char *)parameter->type_name.data;
  size_t length = parameter->type_name.len;
  return self->traits.has_structs && parameter->kind == PARAMETER_BUFFER &&
         parameter->address_qualifier == CL_KERNEL_ARG_ADDRESS_GLOBAL &&
         !(parameter->type_qualifier & CL_KERNEL_ARG_TYPE_CONST) &&
         traits_element_size(type, length) == 0 &&
         !(length == strlen("void*") && memcmp(type, "void*", length) == 0);
}

size_t study_struct_size(const study *self, const history *kernel, const kernel_info *info,
                         size_t parameter) {
  if (!may_write_struct(self, &info->parameters[parameter])) return 1;
  char name[48];
  (void)snprintf(name, sizeof name, "clpool_size_%zu", parameter);
  long index = kernel->sizes ? executable_find_kernel(kernel->sizes, name, strlen(name)) : -1;
  return index < 0 ? 0 : kernel->sizes->kernels[index].required_size[0];
}

static executable **place_in_history(void *kernel, cl_uint unused) {
  (void)unused;
  return &((history *)kernel)->sizes;
}

/* A kernel's required size is a number that every driver reports, with no launch. */
void study_build_sizes(study *self, cl_context context, history *kernel, const kernel_info *info) {
  if (kernel->tried_sizes || !self->traits.has_structs) return;
  kernel->tried_sizes = true;
  char *source = NULL;
  size_t size = 0;
  FILE *text = open_memstream(&source, &size);
  if (!text) return;
  bool is_needed = false;
  (void)fprintf(text, "%s \n\n", (const char *)self->of->source.data);
  for (size_t i = 0; i < info->parameter_count; i++) {
    if (!may_write_struct(self, &info->parameters[i])) continue;
    is_needed = true;
    blob type = info->parameters[i].type_name;
    (void)fprintf(text,
                  "__kernel __attribute__((reqd_work_group_size(sizeof(*(%.*s)0), 1, 1)))\n"
                  "void clpool_size_%zu(void) {}\n",
                  (int)type.len, (const char *)type.data, i);
  }
  if (fclose(text) == 0 && is_needed) {
    build_for_members(context, kernel->shown, source, self->of->options, place_in_history, kernel);
  } else {
    free(source);
  }
}

/* `changed` flags the blocks in which a member's copy differs from the original. `merge` adds the
 * elements that another member changed to ours, and flags one that both changed differently. */
static const char tools[] =
    "kernel void changed(global const uchar *original, global const uchar *copy,\n"
    "                    global uchar *flags, ulong size, ulong chunk, ulong block) {\n"
    "  ulong begin = get_global_id(0) * chunk;\n"
    "  ulong end = min(begin + chunk, size);\n"
    "  uchar differs = 0;\n"
    "  for (ulong i = begin; i < end; i++) differs |= original[i] ^ copy[i];\n"
    "  if (differs) flags[begin / block] = 1;\n"
    "}\n"
    "kernel void merge(global const uchar *original, global const uchar *theirs,\n"
    "                  global uchar *ours, global uchar *conflict, ulong size, ulong chunk,\n"
    "                  ulong element) {\n"
    "  ulong begin = get_global_id(0) * chunk;\n"
    "  ulong end = min(begin + chunk, size);\n"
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

/* A context's, by its devices. */
typedef struct {
  attachment base;
  cl_uint count;
  struct {
    bool was_tried;
    executable *built;
  } of[];
} toolbox;

static void end_toolbox(void *ended) {
  toolbox *self = ended;
  for (cl_uint i = 0; i < self->count; i++) object_release(self->of[i].built);
}

static executable **place_in_toolbox(void *box, cl_uint member) {
  return &((toolbox *)box)->of[member].built;
}

void fuse_build_tools(cl_context context, cl_device_id shown) {
  cl_uint count = context->device_count;
  toolbox *self = object_attachment(context, end_toolbox);
  if (!self) self = object_attach(context, end_toolbox, sizeof *self + count * sizeof *self->of);
  if (!self || self->of[context_index(context, shown)].was_tried) return;
  self->count = count;
  self->of[context_index(context, shown)].was_tried = true;
  build_for_members(context, shown, strdup(tools), "", place_in_toolbox, self);
}

executable *fuse_tools_on(cl_context context, cl_device_id member) {
  const toolbox *self = object_attachment(context, end_toolbox);
  return self ? self->of[context_index(context, member)].built : NULL;
}
