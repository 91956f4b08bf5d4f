#include "ops/coherence.h"

#include "ops/arrival.h"

bool coherence_follow_changes(command *follower, record *of, range bytes) {
  bool any = false;
  EACH_HOLDER(holder, of) {
    any |= follow_accesses(follower, &holder->arrivals, bytes, EDGE_ORDERS);
    any |= follow_accesses(follower, &holder->writers, bytes, EDGE_ORDERS);
  }
  return any;
}

bool coherence_holds_back(command *waiting) {
  for (size_t i = 0; i < waiting->access_count; i++) {
    record *of = waiting->accesses[i].record;
    if (of->is_in_doubt) {
      if (coherence_follow_changes(waiting, of, of->root->bytes)) return command_await_all(waiting);
      record_start_again(of);
    }
    if (record_reads_lost(&waiting->accesses[i])) {
      /* An overwrite that it depends on may still mend what is lost. */
      if (command_await_all(waiting)) return true;
      command_fail(waiting, CL_OUT_OF_RESOURCES, "it reads what a failed command was to write");
    }
  }
  return waiting->failure != CL_SUCCESS;
}

static bool bring(void *consumer, replica *source, replica *target, region part) {
  return arrival_start(((command *)consumer)->lane, source, target, part);
}

static void fetch(command *planned, const memory_access *access) {
  replica *target = record_replica_on(access->record, planned->site);
  bool overwrites = access->kind == ACCESS_OVERWRITE;
  cl_int status = target ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
  if (target && !overwrites) status = record_fetch(access, target, bring);
  if (status == CL_OUT_OF_HOST_MEMORY) {
    command_fail_for_memory(planned);
  } else if (status != CL_SUCCESS) {
    command_fail(planned, status, "its bytes were on a node that is lost");
  } else {
    follow_accesses(planned, &target->arrivals, access->bytes,
                    overwrites ? EDGE_ORDERS : EDGE_NEEDS);
  }
}

static void plan_write(command *planned, memory_access *access) {
  replica *target = record_find(access->record, planned->site);
  /* What is valid and what is held must see the two in the same order. */
  EACH_HOLDER(other, access->record) {
    if (other != target) follow_accesses(planned, &other->arrivals, access->bytes, EDGE_ORDERS);
  }
  record_plan_write(access, target);
}

void coherence_plan(command *planned) {
  command_set_planned(planned);
  for (size_t i = 0; i < planned->access_count && planned->failure == CL_SUCCESS; i++) {
    fetch(planned, &planned->accesses[i]);
  }
  for (size_t i = 0; i < planned->access_count && planned->failure == CL_SUCCESS; i++) {
    if (planned->accesses[i].kind != ACCESS_READ) plan_write(planned, &planned->accesses[i]);
  }
}
