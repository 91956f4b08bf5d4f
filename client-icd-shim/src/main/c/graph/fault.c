#include "graph/fault.h"

struct fault {
  object base;
  bool is_told;
};

typedef struct {
  attachment base;
  fault *cause;
} mark;

static const object_kind fault_kind = {"fault", CL_INVALID_VALUE, object_free};

fault *fault_new(void) { return object_new(&fault_kind, sizeof(fault)); }

void fault_assign(fault **reference, fault *other) {
  object_retain(other);
  object_release(*reference);
  *reference = other;
}

void fault_note_told(fault *self) {
  if (self) self->is_told = true;
}

static void end_mark(void *ending) { object_release(((mark *)ending)->cause); }

void fault_mark(fault *self, cl_mem root) {
  if (!self || self->is_told) return;
  mark *kept = object_attach_once(root, end_mark, sizeof *kept);
  if (kept) fault_assign(&kept->cause, self);
}

fault *fault_marking(cl_mem root) {
  const mark *kept = object_attachment(root, end_mark);
  return kept && !kept->cause->is_told ? kept->cause : NULL;
}
