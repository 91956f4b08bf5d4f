/* What every OpenCL handle starts with, and the shim's own counted objects too. */
#ifndef CLPOOL_OBJECTS_OBJECT_H
#define CLPOOL_OBJECTS_OBJECT_H

#include "util/list.h"
#include "util/opencl.h"

typedef struct {
  const char *name;
  /* The code for a handle that is not of this kind. */
  cl_int invalid;
  /* Frees the object. It may instead hand out new references, and is then called again. */
  void (*destroy)(void *self);
} object_kind;

typedef struct {
  /* First, for the ICD loader. */
  const cl_icd_dispatch *dispatch;
  const object_kind *kind;
  /* All references, and those of them that the program holds. */
  size_t references;
  cl_uint program_references;
  /* Non-zero once the program has the handle. It tells apart objects that had one address. */
  uint64_t serial;
  list attachments;
} object;

/* What a higher layer keeps about an object starts with this. */
typedef struct {
  list node;
  /* Called when the object ends, before the attachment is freed. It also tells kinds apart. */
  void (*on_end)(void *self);
} attachment;

extern const cl_icd_dispatch api_dispatch;

/* A zeroed object with one reference, the caller's. NULL if memory ran out. */
void *object_new(const object_kind *kind, size_t size);

/* Makes the handle valid, and the caller's reference the program's. On failure it is released. */
cl_int object_publish(void *self);
/* Ends the making of an object: publishes it and stores its handle, or releases it if `status` is a
 * failure. Gives the outcome. */
cl_int object_hand_out(void *self, cl_int status, void *handle_ret);

/* Looks the handle up without following it, so any value is safe. */
bool object_is(const void *handle, const object_kind *kind);
cl_int object_check(const void *handle, const object_kind *kind);

/* The shim's own references. Both allow NULL. */
void *object_retain(void *self);
void object_release(void *self);

/* clRetain* and clRelease*. */
cl_int object_retain_for_program(void *handle, const object_kind *kind);
cl_int object_release_for_program(void *handle, const object_kind *kind);

/* Adds a zeroed attachment. NULL if memory ran out. */
void *object_attach(void *self, void (*on_end)(void *), size_t size);

/* The first attachment of that kind, or NULL. */
void *object_attachment(const void *self, void (*on_end)(void *));

/* The same, but adds a zeroed one if there is none. NULL if memory ran out. */
void *object_attach_once(void *self, void (*on_end)(void *), size_t size);

/* Ends one attachment, which may be NULL, or all of an object's. */
void attachment_end(void *self);
void object_end_attachments(void *self);

/* For `destroy`, last: ends the handle and the attachments, and frees the memory. */
void object_free(void *self);

/* In a forked child: no handle is valid any more. */
void object_forget_all(void);
bool object_all_are_forgotten(void);

#endif
