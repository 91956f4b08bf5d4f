#include "core/peer.h"

#include <stdlib.h>

#include "core/scheduler.h"
#include "util/log.h"
#include "util/os.h"
#include "util/sizes.h"

#define RETRY_LINK_AFTER_NS (60 * NS_PER_S)
#define RELAY_PIECE (4 * MIB)

/* Pieces under way at once: reading one overlaps writing another. */
enum { RELAY_SLOTS = 3 };

/* What one session knows of another. Like sessions, never freed. */
typedef struct {
  list in_session;
  const session *source;
  uint64_t id;
  int64_t unreachable_until_ns;
} peer;

static peer *find(const command *pull) {
  LIST_EACH(node, &pull->lane->seat->session->peers) {
    peer *known = LIST_ITEM(node, peer, in_session);
    if (known->source == pull->source_seat->session) return known;
  }
  return NULL;
}

uint64_t peer_id(const command *pull) {
  peer *known = find(pull);
  if (known) return known->id;
  known = malloc(sizeof *known);
  if (!known) return 0;
  session *source = pull->source_seat->session;
  session *target = pull->lane->seat->session;
  *known = (peer){.source = source, .id = session_new_id()};
  list_append(&target->peers, &known->in_session);

  Clpool__Peer introduction = CLPOOL__PEER__INIT;
  introduction.id = known->id;
  introduction.address = source->node->peer_address;
  introduction.session_id = (ProtobufCBinaryData){sizeof source->id, source->id};
  introduction.secret = source->welcome->welcome->peer_secret;
  introduction.fingerprint = (ProtobufCBinaryData){DIGEST_SIZE, source->worker_fingerprint};
  Clpool__ToWorker message = CLPOOL__TO_WORKER__INIT;
  message.kind_case = CLPOOL__TO_WORKER__KIND_PEER;
  message.peer = &introduction;
  session_post(target, &message, NULL);
  return known->id;
}

bool peer_is_reachable(const command *pull) {
  const peer *known = find(pull);
  return !known || os_now_ns() >= known->unreachable_until_ns;
}

void peer_note_unreachable(const command *pull, const char *reason) {
  if (peer_is_reachable(pull)) {
    log_line(LOG_INFO, "node %s cannot reach node %s (%s); their data goes through this process",
             pull->lane->seat->session->node->name, pull->source_seat->session->node->name, reason);
  }
  peer *known = find(pull);
  if (known) known->unreachable_until_ns = os_now_ns() + RETRY_LINK_AFTER_NS;
}

/* It has no access of its own: the pull, which outlasts it, holds the memory and its record. */
static command *new_piece(const command *pull, lane *on, work_kind work, region part,
                          uint8_t *slot) {
  command *piece = command_new(pull->context, on, work, 0, 0);
  if (!piece) return NULL;
  piece->stage = STAGE_PLANNED;
  piece->source = piece->target = part;
  piece->transfer.host = (host_box){slot, box_of_bytes(region_packed_size(&part))};
  return piece;
}

void peer_relay(command *pull) {
  cl_mem root = pull->target.memory;
  range rest = pull->accesses[0].bytes;
  size_t row_bytes = memory_is_image(root) ? root->extent[0] * root->pixel_size : 1;
  size_t slot_size = size_min(rest.end - rest.begin, size_max(RELAY_PIECE, row_bytes));
  pull->work = WORK_JOIN;
  pull->relay = malloc(slot_size * RELAY_SLOTS);
  command *writes[RELAY_SLOTS] = {NULL};
  bool has_memory = pull->relay;
  for (size_t slot = 0; has_memory && rest.begin < rest.end; slot = (slot + 1) % RELAY_SLOTS) {
    region part = region_take(root, &rest, slot_size);
    uint8_t *bytes = pull->relay + slot * slot_size;
    command *read = new_piece(pull, lane_for_service(pull->source_seat), WORK_READ, part, bytes);
    command *write = new_piece(pull, pull->lane, WORK_WRITE, part, bytes);
    has_memory = read && write;
    if (has_memory) {
      if (writes[slot]) scheduler_add_edge(writes[slot], read, EDGE_NEEDS);
      scheduler_add_edge(read, write, EDGE_NEEDS);
      scheduler_add_edge(write, pull, EDGE_NEEDS);
      scheduler_start(read);
      scheduler_start(write);
      writes[slot] = write;
    }
    object_release(read);
    object_release(write);
  }
  scheduler_await_all(pull);
  if (!has_memory) scheduler_fail(pull, CL_OUT_OF_HOST_MEMORY, "this process is out of memory");
}
