#include "objects/object.h"

#include <stdlib.h>
#include <string.h>

#include "util/id_map.h"
#include "util/refusal.h"

#ifdef __SANITIZE_ADDRESS__
#include <malloc.h>
#include <sanitizer/asan_interface.h>
#endif

enum { KEPT_HANDLES = 1024 };

static id_map handles;
static bool forgotten;

void *object_new(const object_kind *kind, size_t size) {
  object *self = calloc(1, size);
  if (!self) return NULL;
  *self = (object){.dispatch = &api_dispatch, .kind = kind, .references = 1};
  list_init(&self->attachments);
  return self;
}

cl_int object_publish(void *self) {
  static uint64_t last_serial;
  object *published = self;
  if (!id_map_put(&handles, (uintptr_t)self, self)) {
    object_release(self);
    return OUT_OF_MEMORY();
  }
  published->serial = ++last_serial;
  published->program_references = 1;
  return CL_SUCCESS;
}

cl_int object_hand_out(void *self, cl_int status, void *handle_ret) {
  if (status != CL_SUCCESS) {
    object_release(self);
    return status;
  }
  TRY(object_publish(self));
  memcpy(handle_ret, (const void *)&self, sizeof self);
  return CL_SUCCESS;
}

bool object_is(const void *handle, const object_kind *kind) {
  const object *found = forgotten ? NULL : id_map_get(&handles, (uintptr_t)handle);
  return found && found->kind == kind;
}

cl_int object_check(const void *handle, const object_kind *kind) {
  if (object_is(handle, kind)) return CL_SUCCESS;
  if (forgotten) return REFUSE(kind->invalid, "a forked child cannot use its parent's OpenCL");
  return REFUSE(kind->invalid, "%p is not a %s of this platform", handle, kind->name);
}

void *object_retain(void *self) {
  if (self) ((object *)self)->references++;
  return self;
}

void object_release(void *self) {
  object *released = self;
  if (released && --released->references == 0) released->kind->destroy(self);
}

cl_int object_retain_for_program(void *handle, const object_kind *kind) {
  TRY(object_check(handle, kind));
  ((object *)object_retain(handle))->program_references++;
  return CL_SUCCESS;
}

cl_int object_release_for_program(void *handle, const object_kind *kind) {
  TRY(object_check(handle, kind));
  object *self = handle;
  if (self->program_references == 0) {
    return REFUSE(kind->invalid, "this %s was released more often than retained", kind->name);
  }
  self->program_references--;
  object_release(self);
  return CL_SUCCESS;
}

void *object_attach(void *self, void (*on_end)(void *), size_t size) {
  attachment *added = calloc(1, size);
  if (!added) return NULL;
  added->on_end = on_end;
  list_append(&((object *)self)->attachments, &added->node);
  return added;
}

void *object_attachment(const void *self, void (*on_end)(void *)) {
  LIST_EACH(node, &((const object *)self)->attachments) {
    attachment *each = LIST_ITEM(node, attachment, node);
    if (each->on_end == on_end) return each;
  }
  return NULL;
}

void *object_attach_once(void *self, void (*on_end)(void *), size_t size) {
  void *known = object_attachment(self, on_end);
  return known ? known : object_attach(self, on_end, size);
}

void attachment_end(void *self) {
  attachment *ended = self;
  if (!ended) return;
  list_remove(&ended->node);
  ended->on_end(ended);
  free(ended);
}

void object_end_attachments(void *self) {
  for (list *node; (node = list_pop(&((object *)self)->attachments));) {
    attachment_end(LIST_ITEM(node, attachment, node));
  }
}

/* Some programs release an object once too often, and drivers let them. The loader follows a handle
 * to its dispatch table before the shim can refuse it, so an ended handle is freed only later. */
static void free_later(object *ended) {
  static object *kept[KEPT_HANDLES];
  static size_t oldest;
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(&ended->kind, malloc_usable_size(ended) - offsetof(object, kind));
#endif
  free(kept[oldest]);
  kept[oldest] = ended;
  oldest = (oldest + 1) % KEPT_HANDLES;
}

void object_free(void *self) {
  object_end_attachments(self);
  if (((object *)self)->serial == 0) {
    free(self);
    return;
  }
  id_map_take(&handles, (uintptr_t)self);
  free_later(self);
}

void object_forget_all(void) { forgotten = true; }

bool object_all_are_forgotten(void) { return forgotten; }
