// Shared virtual memory: coarse-grained only, in the card's memory, at addresses that it picks.
#include <stdlib.h>
#include <string.h>

#include "card.h"

// Each one's size, by its address.
static void *allocations;

bool is_svm(const void *pointer) { return find_note(&allocations, pointer) != NULL; }

static struct card *first_card(cl_context context) {
  cl_device_id devices[MAX_CARDS] = {NULL};
  pocl.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL);
  return card_of(devices[0]);
}

static void *allocate_svm(cl_context context, cl_svm_mem_flags flags, size_t size,
                          cl_uint alignment) {
  struct card *card = first_card(context);
  if (!card || (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER)) return NULL;
  if (!take_memory(card, size)) {
    report(card, "no room for %zu bytes", size);
    return NULL;
  }
  void *made = pocl.clSVMAlloc(context, flags, size, alignment);
  if (!made) {
    card->used_bytes -= size;
    return NULL;
  }
  swap_note(&allocations, made, memcpy(allocate(sizeof size), &size, sizeof size));
  return memset(made, GARBAGE, size);
}

static void free_svm(cl_context context, void *pointer) {
  size_t *size = swap_note(&allocations, pointer, NULL);
  if (size) first_card(context)->used_bytes -= *size;
  free(size);
  pocl.clSVMFree(context, pointer);
}

void patch_svm(cl_icd_dispatch *table) {
  table->clSVMAlloc = allocate_svm;
  table->clSVMFree = free_svm;
}
