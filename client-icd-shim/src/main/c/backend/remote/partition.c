#include "backend/remote/partition.h"

#include "util/scratch.h"

bool partition_encode(const partition *part, size_t *count, Clpool__Partition ***steps) {
  static scratch room;
  *count = 0;
  for (const partition *each = part; each; each = each->of) ++*count;
  Clpool__Partition *all = scratch_borrow(&room, *count * (sizeof *all + sizeof(void *)));
  if (!all) return false;
  *steps = (Clpool__Partition **)(all + *count);
  for (size_t i = *count; part; part = part->of) {
    Clpool__Partition *step = &all[--i];
    (*steps)[i] = step;
    *step = (Clpool__Partition)CLPOOL__PARTITION__INIT;
    step->n_properties = part->property_count;
    step->properties = part->properties;
    step->index = part->index;
  }
  return true;
}
