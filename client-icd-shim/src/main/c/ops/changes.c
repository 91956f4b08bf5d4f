#include "ops/changes.h"

#include "ops/coherence.h"
#include "ops/read.h"
#include "util/digest.h"
#include "util/sizes.h"

typedef struct {
  crossing base;
  /* Its bytes were in this process, where reading them is the quickest way to compare. */
  bool is_local;
  digest digests[];
} digest_read;

/* The digests of the twin's whole blocks, or zeros where they are not known. */
typedef struct {
  attachment base;
  digest of[];
} twin_digests;

static void end_digests(void *self) { (void)self; }

static void plan(command *read) {
  if (command_await_all(read) || coherence_holds_back(read)) return;
  record *of = read->accesses[0].record;
  range bytes = read->accesses[0].bytes;
  if (record_host_is_current(of, bytes) || range_set_covers(&of->parked.valid, bytes)) {
    ((digest_read *)read)->is_local = true;
    command_end(read);
  } else {
    read_plan(read);
  }
}

static void describe(const command *read, trace_span *span) {
  span->bytes = box_packed_size(((const crossing *)read)->host.shape);
}

command *changes_new(lane *on, region part) {
  static const command_kind kind = {
      .name = "(digests to array)", .plan = plan, .send = crossing_send_read, .describe = describe};
  cl_mem root = part.memory;
  if (!object_attach_once(root, end_digests,
                          sizeof(twin_digests) + digest_count(root->size) * sizeof(digest))) {
    return NULL;
  }
  size_t size = digest_count(region_packed_size(&part)) * sizeof(digest);
  digest_read *self = command_new(&kind, sizeof *self + size, root->context, on, 1);
  if (!self) return NULL;
  self->base.part = part;
  self->base.gives_digests = true;
  self->base.host = (host_box){(uint8_t *)self->digests, box_of_bytes(size)};
  command_add_access(&self->base.base, root, region_bounds(&part), ACCESS_READ);
  return &self->base.base;
}

static digest digest_in_twin(twin_digests *known, const uint8_t *twin, range block) {
  size_t size = block.end - block.begin;
  if (block.begin % DIGEST_BLOCK != 0 || size != DIGEST_BLOCK) {
    return digest_of(twin + block.begin, size);
  }
  digest *kept = &known->of[block.begin / DIGEST_BLOCK];
  if (kept->low == 0 && kept->high == 0) *kept = digest_of(twin + block.begin, size);
  return *kept;
}

bool changes_next(const command *read, range *rest, range *changed) {
  const digest_read *self = (const digest_read *)read;
  cl_mem root = self->base.part.memory;
  twin_digests *known = object_attachment(root, end_digests);
  const uint8_t *twin = record_of(root)->on_host.bytes;
  *changed = (range){rest->begin, rest->begin};
  while (rest->begin < rest->end) {
    range block = {rest->begin, size_min(rest->begin + DIGEST_BLOCK, rest->end)};
    digest there = self->digests[(block.begin - self->base.part.origin[0]) / DIGEST_BLOCK];
    digest here = digest_in_twin(known, twin, block);
    rest->begin = block.end;
    if (self->is_local || here.low != there.low || here.high != there.high) {
      changed->end = block.end;
    } else if (changed->begin < changed->end) {
      break;
    } else {
      *changed = (range){block.end, block.end};
    }
  }
  return changed->begin < changed->end;
}

const digest *changes_digests(const command *read) {
  const digest_read *self = (const digest_read *)read;
  return read->failure == CL_SUCCESS && !self->is_local ? self->digests : NULL;
}

void changes_note_stored(cl_mem root, range bytes) {
  twin_digests *known = object_attachment(root, end_digests);
  for (size_t i = bytes.begin / DIGEST_BLOCK; known && i < digest_count(bytes.end); i++) {
    known->of[i] = (digest){0};
  }
}
