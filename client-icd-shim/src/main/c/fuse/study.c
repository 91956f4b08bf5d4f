#include "fuse/study.h"

#include <stdlib.h>
#include <string.h>

#include "fuse/group.h"
#include "ops/build.h"
#include "ops/verdict.h"

/* Attached to the recipe that the executables of one build share. */
typedef struct {
  attachment base;
  history *histories;
} study;

static void end_study(void *ended) {
  study *self = ended;
  while (self->histories) {
    history *first = self->histories;
    self->histories = first->next;
    free(first->name);
    free(first);
  }
}

history *study_history(const kernel_facts *kernel, cl_device_id shown, cl_uint device_count) {
  study *self = object_attach_once(kernel->of->recipe, end_study, sizeof *self);
  if (!self) return NULL;
  const char *name = (const char *)kernel->info->name.data;
  size_t length = kernel->info->name.len;
  for (history *known = self->histories; known; known = known->next) {
    if (known->shown == shown && strncmp(known->name, name, length) == 0 && !known->name[length]) {
      return known;
    }
  }
  history *added = calloc(1, sizeof *added + device_count * sizeof *added->speeds);
  if (!added || !(added->name = strndup(name, length))) {
    free(added);
    return NULL;
  }
  added->shown = shown;
  added->next = self->histories;
  self->histories = added;
  return added;
}

const char *study_binding(const executable *built) {
  /* Each member would have its own. */
  if (built->built->may_have_variables) return "the program may have global variables";
  return built->is_unrepeatable ? "the program asks when it was built" : NULL;
}

static bool is_fellow(cl_context context, cl_device_id device, cl_device_id member) {
  return device->shown == member->shown && fuse_is_up(context, device);
}

void study_kernel(cl_kernel kernel, cl_device_id member, bool prepares) {
  const kernel_facts *facts = kernel_facts_on(kernel, member);
  if (facts && !study_binding(facts->of) && (prepares || !facts->info->verdict.is_known)) {
    verdict_learn(kernel, is_fellow, member, prepares);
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

void fuse_build_tools(cl_context context, cl_device_id shown) {
  cl_uint count = context->device_count;
  toolbox *self = object_attach_once(context, end_toolbox, sizeof *self + count * sizeof *self->of);
  if (!self || self->of[context_index(context, shown)].was_tried) return;
  self->count = count;
  self->of[context_index(context, shown)].was_tried = true;
  cl_program program = program_new(context, &shown, 1);
  if (program && (program->source = strdup(tools))) {
    program->source_size = strlen(tools);
    build_run_step(program, &(build_order){.step = STEP_BUILD, .options = ""});
    for (cl_uint i = 0; i < program->build_count; i++) {
      cl_uint member = context_index(context, program->builds[i].device);
      self->of[member].built = object_retain(program_build_runnable(&program->builds[i]));
    }
  }
  object_release(program);
}

executable *fuse_tools_on(cl_context context, cl_device_id member) {
  const toolbox *self = object_attachment(context, end_toolbox);
  return self ? self->of[context_index(context, member)].built : NULL;
}
