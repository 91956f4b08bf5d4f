#include "residency/recall.h"

#include <stdlib.h>

#include "settings/settings.h"
#include "util/sizes.h"

/* Of one root, whose list every write searches. */
enum { MOST_EXCERPTS = 16 };

/* Those that can be found, the least recently used first; and the size of all that exist. */
static list findable = LIST_OF(findable);
static size_t taken;

size_t recall_room(void) { return settings_get()->cache_size; }

static size_t cost_of(range bytes) { return sizeof(excerpt) + bytes.end - bytes.begin; }

excerpt *excerpt_new(range bytes) {
  size_t cost = cost_of(bytes);
  if (bytes.end - bytes.begin > recall_room() / 2) return NULL;
  while (taken + cost > recall_room() && !list_is_empty(&findable)) {
    excerpt_withdraw(LIST_ITEM(list_pop(&findable), excerpt, in_all));
  }
  excerpt *self = taken + cost <= recall_room() ? malloc(cost) : NULL;
  if (!self) return NULL;
  *self = (excerpt){.references = 1, .bytes = bytes};
  taken += cost;
  return self;
}

void excerpt_release(excerpt *self) {
  if (!self || --self->references > 0) return;
  taken -= cost_of(self->bytes);
  free(self);
}

void excerpt_withdraw(excerpt *self) {
  if (!self->in) return;
  self->in->excerpt_count--;
  self->in = NULL;
  list_remove(&self->in_recall);
  list_remove(&self->in_all);
  excerpt_release(self);
}

void recall_end(recall *self) {
  recall_forget(self, (range){0, SIZE_MAX});
  range_set_clear(&self->digested);
  free(self->digests);
}

void recall_add(recall *self, excerpt *added) {
  if (self->excerpt_count == MOST_EXCERPTS) {
    excerpt_withdraw(LIST_ITEM(self->excerpts.next, excerpt, in_recall));
  }
  added->references++;
  added->in = self;
  self->excerpt_count++;
  list_append(&self->excerpts, &added->in_recall);
  list_append(&findable, &added->in_all);
}

excerpt *recall_find(recall *self, range bytes) {
  for (list *node = self->excerpts.previous; node != &self->excerpts; node = node->previous) {
    excerpt *each = LIST_ITEM(node, excerpt, in_recall);
    if (each->bytes.begin > bytes.begin || each->bytes.end < bytes.end) continue;
    list_remove(&each->in_all);
    list_append(&findable, &each->in_all);
    return each;
  }
  return NULL;
}

static void forget_digests(recall *self, range bytes) {
  self->edition++;
  if (self->digested.count == 0) return;
  size_t end = size_add(bytes.end, DIGEST_BLOCK - 1);
  range touched = {bytes.begin - bytes.begin % DIGEST_BLOCK, end - end % DIGEST_BLOCK};
  if (!range_set_remove(&self->digested, touched)) range_set_clear(&self->digested);
}

void recall_forget(recall *self, range bytes) {
  self->result_of = 0;
  forget_digests(self, bytes);
  LIST_EACH(node, &self->excerpts) {
    excerpt *each = LIST_ITEM(node, excerpt, in_recall);
    if (ranges_overlap(each->bytes, bytes)) excerpt_withdraw(each);
  }
}

range recall_blocks_within(range bytes, size_t size) {
  size_t begin = digest_count(bytes.begin) * DIGEST_BLOCK;
  size_t end = bytes.end == size ? size : bytes.end - bytes.end % DIGEST_BLOCK;
  return (range){size_min(begin, end), end};
}

bool recall_digest(recall *self, size_t size, const uint8_t *memory, range blocks,
                   range_set *changed) {
  if (!self->digests) self->digests = calloc(digest_count(size), sizeof(digest));
  bool works = self->digests;
  for (size_t at = blocks.begin; works && at < blocks.end; at += DIGEST_BLOCK) {
    range block = {at, size_min(at + DIGEST_BLOCK, blocks.end)};
    digest *kept = &self->digests[at / DIGEST_BLOCK];
    digest found = digest_of(memory + at, block.end - at);
    bool is_same = found.low == kept->low && found.high == kept->high &&
                   range_set_covers(&self->digested, block);
    *kept = found;
    if (changed && !is_same) works = range_set_add(changed, block);
  }
  forget_digests(self, blocks);
  return works;
}

void recall_vouch(recall *self, range blocks) {
  if (!range_set_add(&self->digested, blocks)) range_set_clear(&self->digested);
}
