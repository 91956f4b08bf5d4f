#include "residency/site.h"

#include <stdlib.h>

#include "objects/allocation.h"
#include "objects/sampler.h"
#include "util/refusal.h"

/* An object's id on one site. */
typedef struct {
  attachment base;
  list in_site;
  site *site;
  uint64_t id;
} resident;

static list open_sites = LIST_OF(open_sites);

static const object_kind site_kind = {"site", CL_INVALID_DEVICE, object_free};

site *site_open(cl_device_id device, spot at) {
  site *self = object_new(&site_kind, sizeof *self);
  if (!self) return NULL;
  self->device = device;
  self->at = at;
  list_init(&self->residents);
  list_init(&self->replicas);
  list_append(&open_sites, &self->in_open);
  return self;
}

void site_close(site *self) {
  list_remove(&self->in_open);
  LIST_EACH(node, &self->residents) { attachment_end(LIST_ITEM(node, resident, in_site)); }
}

bool site_any_on(const worker *at, bool only_incoming) {
  LIST_EACH(node, &open_sites) {
    const site *each = LIST_ITEM(node, site, in_open);
    if (each->at.worker == at && (each->is_incoming || !only_incoming)) return true;
  }
  return false;
}

static void end_resident(void *ended) {
  resident *self = ended;
  backend_release(self->site->at.worker, self->id);
  list_remove(&self->in_site);
}

uint64_t site_known_id(const site *self, const void *wanted) {
  LIST_EACH(node, &((object *)wanted)->attachments) {
    const resident *each = LIST_ITEM(node, resident, base.node);
    if (each->base.on_end == end_resident && each->site == self) return each->id;
  }
  return 0;
}

uint64_t site_remember(site *self, void *made, uint64_t id) {
  resident *added = site_is_gone(self) ? NULL : object_attach(made, end_resident, sizeof *added);
  if (!added) {
    backend_release(self->at.worker, id);
    return 0;
  }
  added->site = self;
  added->id = id;
  list_append(&self->residents, &added->in_site);
  return id;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most an image over a sub-buffer of a buffer. */
uint64_t site_object_id(site *self, void *wanted) {
  uint64_t id = site_known_id(self, wanted);
  if (id != 0) return id;
  if (((object *)wanted)->kind == &sampler_kind) {
    cl_sampler sampler = wanted;
    id = backend_make_sampler(self->at, sampler->normalized != CL_FALSE, sampler->addressing_mode,
                              sampler->filter_mode);
    return site_remember(self, wanted, id);
  }
  cl_mem memory = wanted;
  memory_recipe recipe = memory_recipe_of(memory);
  cl_mem under = memory_is_image(memory) || !memory->parent ? memory->parent : memory->root;
  if (under && !(recipe.parent = site_object_id(self, under))) return 0;
  const allocation *pointed = memory->allocation;
  /* On any other device it is a plain buffer, for copies. */
  if (pointed && !pointed->anchor && allocation_is_addressed_on(pointed, self->device)) {
    recipe.address = pointed->address;
    recipe.allocation = memory->base.serial;
  }
  return site_remember(self, wanted, backend_make_memory(self->at, &recipe));
}

bool site_place_region(site *self, const region *from, placed_region *placed) {
  *placed = (placed_region){site_object_id(self, from->memory), from->origin, from->size,
                            from->row_pitch, from->slice_pitch};
  return placed->memory != 0;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the program linked libraries into libraries. */
build_request *site_start_build(site *self, executable *wanted, cl_int *status) {
  uint64_t *inputs = calloc(wanted->input_count + 1, sizeof *inputs);
  *status = inputs ? CL_SUCCESS : OUT_OF_MEMORY();
  for (size_t i = 0; *status == CL_SUCCESS && i < wanted->input_count; i++) {
    *status = site_make_executable(self, wanted->inputs[i]);
    inputs[i] = site_known_id(self, wanted->inputs[i]);
  }
  build_request *started = NULL;
  if (*status == CL_SUCCESS) {
    started = backend_start_build(self->at, &wanted->recipe->build, inputs, wanted->input_count);
    if (!started) *status = OUT_OF_MEMORY();
  }
  free(inputs);
  return started;
}

cl_int site_make_executable(site *self, executable *wanted) {
  if (site_known_id(self, wanted) != 0) return CL_SUCCESS;
  cl_int status = CL_SUCCESS;
  build_request *started = site_start_build(self, wanted, &status);
  return started ? site_finish_build(self, wanted, started, NULL) : status;
}
/* NOLINTEND(misc-no-recursion) */

cl_int site_finish_build(site *self, executable *wanted, build_request *started, char **log) {
  uint64_t id = 0;
  build_facts *built = NULL;
  cl_int status = backend_finish_build(started, &id, &built);
  if (log && built && built->log.len > 0) *log = strndup((char *)built->log.data, built->log.len);
  if (status != CL_SUCCESS) {
    backend_free_facts(built);
    return status;
  }
  if (wanted->built) {
    bool matches = executable_matches(wanted, built);
    backend_free_facts(built);
    if (!matches) status = REFUSE(CL_BUILD_PROGRAM_FAILURE, "a second build gave other kernels");
  } else if (!executable_learn(wanted, built)) {
    status = OUT_OF_MEMORY();
  }
  if (status != CL_SUCCESS) {
    backend_release(self->at.worker, id);
    return status;
  }
  if (site_remember(self, wanted, id)) return CL_SUCCESS;
  return REFUSE(CL_OUT_OF_RESOURCES, "the worker on node %s is lost", self->at.worker->node);
}

executable *site_missing_executable(const site *self) {
  LIST_EACH(node, &self->device->executables) {
    executable *each = LIST_ITEM(node, executable, in_device);
    if (executable_can_run(each) && !each->has_lost_state && site_known_id(self, each) == 0) {
      return each;
    }
  }
  return NULL;
}

bool site_make_all_executables(site *self, problem *why) {
  for (executable *missing; (missing = object_retain(site_missing_executable(self)));) {
    cl_int status = site_make_executable(self, missing);
    object_release(missing);
    if (status != CL_SUCCESS) {
      return problem_set(why, "a program could not be built again on node %s (error %d)",
                         self->at.worker->node, status);
    }
  }
  return true;
}
