#include "graph/handback.h"

/* From its first sending until it is recorded or unplanned. The oldest is first. */
static list away = LIST_OF(away);

static command *command_at(list *node) { return LIST_ITEM(node, command, in_away); }

static bool is_back(const command *self) {
  return self->is_recalled && self->stage == STAGE_PLANNED;
}

static void review_dependents(command *self) {
  LIST_EACH(node, &self->dependents) { edge_review(LIST_ITEM(node, edge, in_dependents)); }
}

static void end_recall(command *self) {
  self->is_recalled = false;
  if (self->lane && self->lane->last_recalled == self) self->lane->last_recalled = NULL;
}

bool handback_keeps(command *ready) {
  if (ready->is_recalled) return placement_is_paused();
  command *earlier = ready->lane->last_recalled;
  if (!earlier) return false;
  /* It may count on its lane's order, without an edge. */
  command_add_edge(earlier, ready, EDGE_ORDERS);
  if (ready->failure != CL_SUCCESS) command_reconsider(ready);
  return true;
}

void handback_note_sent(command *sent) {
  if (list_is_empty(&sent->in_away)) list_append(&away, &sent->in_away);
  end_recall(sent);
}

void handback_note_recorded(command *recorded) {
  list_remove(&recorded->in_away);
  end_recall(recorded);
}

bool handback_takes(command *sent, const outcome *how) {
  if (!how->is_handed_back || !sent->is_recalled) return false;
  sent->stage = STAGE_PLANNED;
  command_reconsider(sent);
  backend_notify();
  return true;
}

static bool can_come_back(const command *self) {
  /* Other queues count on a write that has returned being planned. */
  bool may = (self->queue || self->is_unseen) && !self->is_irrevocable;
  return is_back(self) || (self->stage == STAGE_SENT && self->kind->can_come_back && may);
}

/* Newest first, as those are the last to come back. */
static bool all_work(bool (*is_so)(const command *)) {
  size_t count = 0;
  for (list *node = away.previous; node != &away; node = node->previous, count++) {
    if (!is_so(command_at(node))) return false;
  }
  return count == placement_work_under_way();
}

bool handback_is_possible(void) { return all_work(can_come_back); }

bool handback_is_complete(void) { return all_work(is_back); }

void handback_ask(void) {
  if (list_is_empty(&away)) return;
  LIST_EACH(node, &away) { command_at(node)->lane->last_recalled = NULL; }
  LIST_EACH(node, &away) {
    command *each = command_at(node);
    each->is_recalled = true;
    if (each->lane->last_recalled) command_add_edge(each->lane->last_recalled, each, EDGE_ORDERS);
    each->lane->last_recalled = each;
    review_dependents(each);
  }
  for (cl_uint i = 0; i < the_platform.device_count; i++) {
    const site *where = placement_of(the_platform.devices[i])->site;
    if (where && !site_is_gone(where)) backend_recall(where->at.worker);
  }
}

void handback_unplan(void (*plan)(command *self)) {
  LIST_EACH(node, &away) {
    command *each = command_at(node);
    for (size_t i = 0; i < each->access_count; i++) {
      record_complete(&each->accesses[i], each->has_started, false);
    }
  }
  for (list *node; (node = list_pop(&away));) {
    command *each = command_at(node);
    for (size_t i = 0; i < each->access_count; i++) {
      if (each->accesses[i].kind != ACCESS_READ) record_start_again(each->accesses[i].record);
    }
    end_recall(each);
    placement_leave(each->site);
    each->site = NULL;
    each->stage = STAGE_WAITING;
    each->plan_again = plan;
    list_remove(&each->in_line);
    command_reconsider(each);
  }
}

void handback_resume(void) {
  LIST_EACH(node, &away) {
    if (is_back(command_at(node))) command_reconsider(command_at(node));
  }
}
