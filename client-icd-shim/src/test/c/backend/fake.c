#include "backend/fake.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/expect.h"
#include "support/lockstep.h"
#include "util/digest.h"
#include "util/id_map.h"
#include "util/lock.h"

enum { ROOM = 6, MOST_WAITS = 32, STUCK_AFTER = 200000 };

typedef struct fake_worker {
  worker base;
  struct fake_worker *earlier;
  size_t node;
  id_map objects;
  /* By allocation, the pages that its devices share. */
  id_map pages;
  size_t unanswered;
  /* The last id in a recall that is on its way, and in one that has come. */
  uint64_t recall_sent;
  uint64_t recalled;
} fake_worker;

typedef struct fake_object {
  struct fake_object *parent;
  size_t references;
  uint8_t *bytes;
  size_t offset;
  size_t size;
  uintptr_t address;
  bool has_variables;
  uint8_t launches;
} fake_object;

typedef enum { MARK, LAUNCH, WRITE, READ, FILL, COPY, PULL } work_kind;

typedef struct {
  list in_queue;
  order *order;
  uint64_t id;
  work_kind kind;
  uint64_t waits[MOST_WAITS];
  size_t need_count;
  size_t wait_count;
  fake_object *program;
  fake_object *source;
  fake_object *target;
  size_t source_offset;
  size_t target_offset;
  box source_shape;
  box target_shape;
  fake_worker *peer;
  host_box host;
  uint8_t *staged;
  uint8_t term;
  /* A launch's work-groups are its bytes. These run, if `end_group` is not zero. */
  size_t first_group;
  size_t end_group;
  bool gives_digests;
  bool has_run;
  outcome how;
} work;

struct backend_queue {
  list in_all;
  fake_worker *at;
  list works;
  size_t count;
  /* Its orders with lower ids follow one that it has handed back. */
  uint64_t handed_back_before;
};

fake_odds fake_chances;
fake_counts fake_count;
char fake_objection[256];

static const backend_listener *listener;
static uint64_t random_state;
static uint64_t last_id;
static fake_worker *newest;
static fake_worker *workers[FAKE_NODES];
static size_t lease[FAKE_DEVICES] = {0, 0, 1};
static list queues = LIST_OF(queues);
/* Of every order that has run: whether it worked. */
static id_map results;
static char worked, failed;
static size_t idle_turns;
static device_facts described[FAKE_DEVICES];

void fake_seed(uint64_t seed) { random_state = seed * 2 + 1; }

size_t fake_random(size_t below) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return (random_state >> 33) % below;
}

static bool happens(unsigned chances) { return chances > 0 && fake_random(1000) < chances; }

static fake_worker *fake_of(const worker *base) { return (fake_worker *)base; }

/* ---- Objects */

static fake_object *retain(fake_object *self) {
  if (self) self->references++;
  return self;
}

static void release(void *released) {
  for (fake_object *self = released, *parent; self && --self->references == 0; self = parent) {
    parent = self->parent;
    free(self->bytes);
    free(self);
  }
}

static fake_object *find(worker *at, uint64_t id) {
  fake_object *found = id_map_get(&fake_of(at)->objects, id);
  EXPECT(found);
  return found;
}

static uint64_t add_object(worker *at, fake_object added) {
  fake_object *self = malloc(sizeof *self);
  *self = added;
  self->references = 1;
  if (at->state == WORKER_LOST) release(self);
  EXPECT(at->state == WORKER_LOST || id_map_put(&fake_of(at)->objects, last_id + 1, self));
  return ++last_id;
}

static fake_object *pages_of(fake_worker *at, const memory_recipe *recipe) {
  fake_object *pages = id_map_get(&at->pages, recipe->allocation);
  if (pages) return pages;
  pages = malloc(sizeof *pages);
  *pages = (fake_object){.references = 1, .size = recipe->size};
  EXPECT(id_map_put(&at->pages, recipe->allocation, pages));
  return pages;
}

/* Every other address is one that the program has already. */
cl_int backend_allocate_shared(spot where, size_t size, cl_uint alignment, uint64_t *id,
                               uintptr_t *address) {
  static uintptr_t count;
  count++;
  *address = count % 2 ? (uintptr_t)&count : ((uintptr_t)3 << 44) + (count << 30) + alignment;
  *id = add_object(where.worker, (fake_object){.size = size, .address = *address});
  return CL_SUCCESS;
}

uint64_t backend_make_memory(spot where, const memory_recipe *recipe) {
  if (recipe->address != 0) {
    fake_object *pages = retain(pages_of(fake_of(where.worker), recipe));
    return add_object(
        where.worker,
        (fake_object){.parent = pages, .size = recipe->size, .address = recipe->address});
  }
  fake_object *parent = recipe->parent ? retain(find(where.worker, recipe->parent)) : NULL;
  return add_object(
      where.worker,
      (fake_object){.parent = parent, .offset = recipe->offset, .size = recipe->size});
}

uint64_t backend_make_sampler(spot where, bool is_normalized, cl_addressing_mode addressing_mode,
                              cl_filter_mode filter_mode) {
  (void)is_normalized, (void)addressing_mode, (void)filter_mode;
  return add_object(where.worker, (fake_object){0});
}

void backend_release(worker *at, uint64_t id) {
  if (at->state == WORKER_LOST) return;
  EXPECT(id_map_get(&fake_of(at)->objects, id));
  release(id_map_take(&fake_of(at)->objects, id));
}

/* NULL if there is no room. */
static uint8_t *bytes_of(fake_object *self) {
  fake_object *root = self->parent ? self->parent : self;
  if (!root->bytes && !happens(fake_chances.refuses_memory)) root->bytes = calloc(1, root->size);
  return root->bytes ? root->bytes + self->offset : NULL;
}

/* ---- Running and answering */

static void end(backend_queue *on, outcome how) {
  work *self = LIST_ITEM(list_pop(&on->works), work, in_queue);
  on->count--;
  if (self->kind == READ && how.status == CL_SUCCESS) {
    size_t size = box_packed_size(self->host.shape);
    host_box_scatter(&self->host, 0, size, self->staged);
    if (self->order->copy) memcpy(self->order->copy, self->staged, size);
  }
  listener->ended(self->order, &how);
  release(self->program);
  release(self->source);
  release(self->target);
  free(self->staged);
  free(self);
}

static void lose(fake_worker *lost) {
  if (lost->base.state == WORKER_LOST) return;
  lost->base.state = WORKER_LOST;
  if (workers[lost->node] == lost) workers[lost->node] = NULL;
  id_map_drain(&lost->objects, release);
  id_map_drain(&lost->pages, release);
  LIST_EACH(node, &queues) {
    backend_queue *on = LIST_ITEM(node, backend_queue, in_all);
    while (on->at == lost && on->count > 0) {
      end(on, (outcome){.status = CL_OUT_OF_RESOURCES, .has_started = true});
    }
  }
  listener->changed(&lost->base);
  listener->settle();
}

static uint8_t *digests_of(const uint8_t *bytes, size_t size) {
  digest *all = malloc(digest_count(size) * sizeof *all);
  for (size_t i = 0, done = 0; done < size; i++, done += DIGEST_BLOCK) {
    all[i] = digest_of(bytes + done, size - done < DIGEST_BLOCK ? size - done : DIGEST_BLOCK);
  }
  return (uint8_t *)all;
}

static outcome perform(work *self) {
  uint8_t *source = self->source ? bytes_of(self->source) : NULL;
  uint8_t *target = self->target ? bytes_of(self->target) : NULL;
  if ((self->source && !source) || (self->target && !target)) {
    fake_count.refused++;
    return (outcome){.status = CL_MEM_OBJECT_ALLOCATION_FAILURE};
  }
  if (self->peer &&
      (self->peer->base.state == WORKER_LOST || happens(fake_chances.finds_no_link))) {
    fake_count.relayed++;
    return (outcome){.status = CL_OUT_OF_RESOURCES, .is_unreachable = true};
  }
  host_box from = {source ? source + self->source_offset : NULL, self->source_shape};
  host_box to = {target ? target + self->target_offset : NULL, self->target_shape};
  size_t size = box_packed_size(target ? to.shape : from.shape);
  if (self->kind == LAUNCH && source && target) {
    uint8_t term = self->term + (self->program->has_variables ? self->program->launches++ : 0);
    for (size_t i = self->first_group; i < (self->end_group ? self->end_group : size); i++) {
      to.base[i] = (uint8_t)(to.base[i] * 3 + from.base[i] + term);
    }
    fake_count.launches++;
  }
  if (self->kind == READ) fake_count.bytes_read += box_packed_size(self->host.shape);
  if (self->kind == WRITE) fake_count.bytes_written += size;
  if (self->gives_digests) self->staged = digests_of(from.base, size);
  if (self->kind == READ && !self->staged)
    host_box_gather(&from, 0, size, self->staged = malloc(size));
  if (self->kind == WRITE && self->staged) host_box_scatter(&to, 0, size, self->staged);
  if (self->kind == WRITE && !self->staged) host_box_copy(&self->host, &to);
  if (self->kind == FILL && target) memset(to.base, self->term, size);
  if ((self->kind == COPY || self->kind == PULL) && from.base != to.base) host_box_copy(&from, &to);
  if (!happens(fake_chances.fails_midway)) return (outcome){.has_started = true};
  /* A transfer that breaks off has written some of the right bytes; a kernel, anything. */
  if (target && (self->kind == LAUNCH || self->kind == FILL)) to.base[0] ^= 0x55;
  fake_count.failed++;
  return (outcome){.status = CL_OUT_OF_RESOURCES, .has_started = true};
}

/* A launch that has begun is lost if it is refused later, so none does where refusals happen. */
static outcome hand_back(work *self, bool may_have_begun) {
  outcome how = {.status = CL_OUT_OF_RESOURCES, .is_handed_back = true, .local_size = {1}};
  size_t left = self->kind == LAUNCH ? box_packed_size(self->target_shape) - self->first_group : 0;
  if (may_have_begun && left > 1 && !self->program->has_variables && !fake_chances.refuses_memory) {
    self->end_group = how.next_group = self->first_group + 1 + fake_random(left - 1);
    outcome begun = perform(self);
    if (begun.status != CL_SUCCESS) return begun;
    how.has_started = true;
    fake_count.interrupted++;
  }
  return how;
}

static bool try_to_run(backend_queue *on, work *self) {
  bool is_doomed = false;
  bool follows_failure = on->handed_back_before > self->id;
  for (size_t i = 0; i < self->wait_count; i++) {
    const char *result = id_map_get(&results, self->waits[i]);
    if (!result) return false;
    follows_failure |= result == &failed;
    is_doomed |= i < self->need_count && result == &failed;
  }
  self->has_run = true;
  if (fake_random(2)) on->at->recalled = on->at->recall_sent;
  if (self->id <= on->at->recalled) {
    self->how = hand_back(self, !follows_failure);
    on->handed_back_before = on->at->recalled + 1;
  } else if (is_doomed) {
    self->how = (outcome){.status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST};
  } else {
    self->how = perform(self);
  }
  self->how.reason = "";
  EXPECT(id_map_put(&results, self->id, self->how.status == CL_SUCCESS ? &worked : &failed));
  return true;
}

static bool is_read_into(const worker *at, const host_box *host, uint64_t before_id) {
  LIST_EACH(node, &queues) {
    backend_queue *on = LIST_ITEM(node, backend_queue, in_all);
    LIST_EACH(each, &on->works) {
      const work *read = LIST_ITEM(each, work, in_queue);
      if (&on->at->base == at && read->kind == READ && read->id < before_id &&
          read->host.base < host->base + box_span(host->shape) &&
          host->base < read->host.base + box_span(read->host.shape)) {
        return true;
      }
    }
  }
  return false;
}

/* Either runs the queue's next command, or answers for its oldest. */
static bool serve(backend_queue *on) {
  if (on->count == 0) return false;
  work *oldest = LIST_ITEM(on->works.next, work, in_queue);
  if (oldest->has_run && on->at->base.state == WORKER_CONNECTED && fake_random(2)) {
    end(on, oldest->how);
    listener->settle();
    return true;
  }
  LIST_EACH(node, &on->works) {
    work *next = LIST_ITEM(node, work, in_queue);
    if (next->has_run) continue;
    /* As on a real worker, nothing passes a read before its bytes have left. */
    return !(next->kind == WRITE && !next->staged &&
             is_read_into(&on->at->base, &next->host, next->id)) &&
           try_to_run(on, next);
  }
  return false;
}

static void ask_to_leave(fake_worker *leaving, bool may_park) {
  if (!leaving || leaving->unanswered > 1) return;
  leaving->unanswered++;
  listener->asked_to_leave(&leaving->base, 1, may_park);
}

static void move(uint32_t slot, size_t node) {
  size_t old = lease[slot];
  lease[slot] = node;
  ask_to_leave(workers[old], false);
}

static void set_state(fake_worker *self, worker_state state) {
  self->base.state = state;
  listener->changed(&self->base);
  listener->settle();
}

static void make_trouble(void) {
  fake_worker *chosen = workers[fake_random(FAKE_NODES)];
  if (happens(fake_chances.moves)) move(fake_random(FAKE_DEVICES), fake_random(FAKE_NODES));
  if (!chosen) return;
  if (chosen->base.state == WORKER_RESUMING && happens(200)) set_state(chosen, WORKER_CONNECTED);
  if (happens(fake_chances.breaks_link)) set_state(chosen, WORKER_RESUMING);
  if (happens(fake_chances.parks)) ask_to_leave(chosen, true);
  if (happens(fake_chances.loses_worker)) {
    fake_count.lost++;
    lose(chosen);
  }
}

static void step(void) {
  size_t count = 0;
  LIST_EACH(node, &queues) { count += LIST_ITEM(node, backend_queue, in_all)->count > 0; }
  size_t chosen = count ? fake_random(count) : 0;
  LIST_EACH(node, &queues) {
    backend_queue *on = LIST_ITEM(node, backend_queue, in_all);
    if (on->count == 0 || chosen-- > 0) continue;
    if (serve(on)) idle_turns = 0;
    break;
  }
  make_trouble();
}

/* ---- Waiting */

static void take_turn(void) {
  EXPECT(++idle_turns < STUCK_AFTER);
  fake_count.turns++;
  step();
  lockstep_pass_to(fake_random(lockstep_count()));
}

bool backend_spawn(void (*run)(void *), void *argument) { return lockstep_spawn(run, argument); }

void backend_wait(bool (*is_done)(void *), void *argument) {
  while (!is_done(argument)) take_turn();
}

bool backend_wait_aside(bool (*is_done)(void *), void *argument, int64_t deadline_ns) {
  for (; !is_done(argument); take_turn()) {
    if (deadline_ns != INT64_MAX && happens(2)) return false;
  }
  return true;
}

static void dawdle(void) {
  for (size_t turns = fake_random(4); turns > 0; turns--) take_turn();
}

void backend_flush(void) { dawdle(); }
void backend_poll(void) { take_turn(); }
void backend_notify(void) {}
void backend_flush_if_full(const worker *to) { (void)to; }

/* ---- Workers */

bool backend_start(const backend_listener *given, const device_facts **devices, size_t *count) {
  static cl_ulong large = 1 << 30, cpu = CL_DEVICE_TYPE_CPU,
                  svm = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
                  all = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  static property answers[] = {{CL_DEVICE_MAX_MEM_ALLOC_SIZE, {8, (uint8_t *)&large}},
                               {CL_DEVICE_TYPE, {8, (uint8_t *)&cpu}},
                               {CL_DEVICE_SVM_CAPABILITIES, {8, (uint8_t *)&svm}},
                               {CL_DEVICE_QUEUE_PROPERTIES, {8, (uint8_t *)&all}}};
  for (uint32_t i = 0; i < FAKE_DEVICES; i++) {
    described[i] = (device_facts){.slot = i,
                                  .addressing = ADDRESSING_BY_SHIM,
                                  .properties = {answers, sizeof answers / sizeof *answers}};
  }
  listener = given;
  *devices = described;
  *count = FAKE_DEVICES;
  return true;
}

bool backend_reach(uint32_t slot, bool is_patient, spot *found, problem *why) {
  static const char *const names[FAKE_NODES] = {"a", "b", "c"};
  dawdle();
  if (!is_patient && happens(fake_chances.fails_to_reach)) return problem_set(why, "no answer");
  size_t node = lease[slot];
  if (!workers[node]) {
    workers[node] = calloc(1, sizeof(fake_worker));
    *workers[node] = (fake_worker){.base.node = names[node], .earlier = newest, .node = node};
    newest = workers[node];
  }
  *found = (spot){&workers[node]->base, slot};
  return true;
}

bool backend_renew_lease(problem *why) {
  dawdle();
  return !happens(fake_chances.fails_to_reach) || problem_set(why, "no broker");
}

bool backend_lease_says(uint32_t slot, spot where) {
  return fake_of(where.worker)->node == lease[slot];
}

void backend_answer_leave(worker *to, uint64_t order, const char *objection) {
  EXPECT(order == 1);
  fake_of(to)->unanswered--;
  (objection ? &fake_count.stayed : &fake_count.left)[0]++;
  if (objection) snprintf(fake_objection, sizeof fake_objection, "%s", objection);
}

void backend_dismiss(worker *unused) { lose(fake_of(unused)); }

/* ---- Programs */

struct build_request {
  spot where;
  bool has_variables;
};

build_request *backend_start_build(spot where, const build_recipe *recipe, uint64_t *inputs,
                                   size_t input_count) {
  build_request *self = malloc(sizeof *self);
  *self =
      (build_request){where, blobs_are_equal(recipe->source, (blob){9, (uint8_t *)"variables"})};
  for (size_t i = 0; i < input_count && where.worker->state != WORKER_LOST; i++) {
    self->has_variables |= find(where.worker, inputs[i])->has_variables;
  }
  return self;
}

cl_int backend_finish_build(build_request *started, uint64_t *id, build_facts **facts) {
  static kernel_parameter parameters[] = {
      {.kind = PARAMETER_BUFFER, .address_qualifier = CL_KERNEL_ARG_ADDRESS_CONSTANT},
      {.kind = PARAMETER_BUFFER, .address_qualifier = CL_KERNEL_ARG_ADDRESS_GLOBAL},
      {.kind = PARAMETER_VALUE, .size = 1}};
  static kernel_info mix = {{3, (uint8_t *)"mix"}, .parameters = parameters, .parameter_count = 3};
  dawdle();
  build_request asked = *started;
  free(started);
  if (asked.where.worker->state == WORKER_LOST) return CL_OUT_OF_RESOURCES;
  *id = add_object(asked.where.worker, (fake_object){.has_variables = asked.has_variables});
  *facts = malloc(sizeof **facts);
  **facts = (build_facts){.binary_type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                          .kernels = &mix,
                          .kernel_count = 1,
                          .may_have_variables = asked.has_variables};
  return CL_SUCCESS;
}

void backend_free_facts(build_facts *facts) { free(facts); }

/* ---- Queues and orders */

backend_queue *backend_make_queue(spot where, const partition *part, bool is_timed) {
  (void)part;
  (void)is_timed;
  backend_queue *self = calloc(1, sizeof *self);
  self->at = fake_of(where.worker);
  list_init(&self->works);
  list_append(&queues, &self->in_all);
  return self;
}

bool backend_queue_has_room(const backend_queue *self) { return self->count < ROOM; }

void backend_free_queue(backend_queue *self) {
  if (!self) return;
  EXPECT(self->count == 0);
  list_remove(&self->in_all);
  free(self);
}

static work *send(order *sent, work_kind kind) {
  EXPECT(sent->queue->at->base.state != WORKER_LOST && backend_queue_has_room(sent->queue));
  EXPECT(sent->need_count + sent->after_count <= MOST_WAITS);
  work *self = calloc(1, sizeof *self);
  *self = (work){.order = sent, .id = sent->id = ++last_id, .kind = kind};
  self->source_shape = self->target_shape = box_of_bytes(1);
  for (size_t i = 0; i < sent->need_count; i++) self->waits[self->wait_count++] = sent->needs[i];
  self->need_count = self->wait_count;
  for (size_t i = 0; i < sent->after_count; i++) self->waits[self->wait_count++] = sent->after[i];
  list_append(&sent->queue->works, &self->in_queue);
  sent->queue->count++;
  fake_count.orders++;
  return self;
}

static box shape_of(placed_region part) {
  if (part.size[1] * part.size[2] == 1) return box_of_bytes(part.size[0]);
  return (box){part.size[0], part.size[1], part.size[2], part.row_pitch, part.slice_pitch};
}

static work *from(work *self, worker *at, placed_region source) {
  self->source = retain(find(at, source.memory));
  self->source_offset = source.origin[0];
  self->source_shape = shape_of(source);
  return self;
}

static work *to(work *self, placed_region target) {
  self->target = retain(find(&self->order->queue->at->base, target.memory));
  self->target_offset = target.origin[0];
  self->target_shape = shape_of(target);
  return self;
}

bool backend_mark(order *self) { return send(self, MARK); }

/* A pointer must lead into what the launch says that it reaches. */
static fake_object *argument_of(worker *at, const placed_launch *launch, size_t index,
                                size_t *offset) {
  const placed_argument *given = &launch->arguments[index];
  if (!given->value) return retain(find(at, given->object));
  uintptr_t pointer = 0;
  memcpy(&pointer, given->value, sizeof pointer);
  fake_object *around = NULL;
  for (size_t i = 0; i < launch->reached.count; i++) {
    fake_object *each = find(at, launch->reached.ids[i]);
    EXPECT(each->address != 0);
    if (pointer - each->address < each->size) around = each;
  }
  EXPECT(around);
  *offset = pointer - around->address;
  return retain(around);
}

bool backend_launch(order *self, const placed_launch *launch) {
  worker *at = &self->queue->at->base;
  work *sent = send(self, LAUNCH);
  sent->program = retain(find(at, launch->program));
  sent->source = argument_of(at, launch, 0, &sent->source_offset);
  sent->target = argument_of(at, launch, 1, &sent->target_offset);
  sent->target_shape = box_of_bytes(launch->range->global_size[0]);
  sent->first_group = launch->first_group;
  sent->term = launch->arguments[2].value[0];
  return true;
}

bool backend_write(order *self, placed_region target, host_box source) {
  bool takes_now = !backend_may_land_in(&self->queue->at->base, &source) && fake_random(2);
  work *sent = to(send(self, WRITE), target);
  size_t size = box_packed_size(source.shape);
  sent->host = source;
  if (takes_now) host_box_gather(&source, 0, size, sent->staged = malloc(size));
  return true;
}

bool backend_read(order *self, placed_region source, host_box target, bool digests) {
  work *sent = from(send(self, READ), &self->queue->at->base, source);
  sent->host = target;
  sent->gives_digests = digests;
  return true;
}

bool backend_fill(order *self, placed_region target, blob pattern) {
  to(send(self, FILL), target)->term = pattern.data[0];
  return true;
}

bool backend_copy(order *self, placed_region source, placed_region target) {
  return to(from(send(self, COPY), &self->queue->at->base, source), target);
}

bool backend_pull(order *self, worker *peer, placed_region source, placed_region target) {
  to(from(send(self, PULL), peer, source), target)->peer = fake_of(peer);
  return true;
}

void backend_recall(worker *at) { fake_of(at)->recall_sent = last_id; }

bool backend_can_pull(const worker *target, const worker *source) {
  (void)target, (void)source;
  return !happens(fake_chances.finds_no_link);
}

bool backend_may_land_in(const worker *at, const host_box *host) {
  return is_read_into(at, host, UINT64_MAX);
}

/* ---- What these devices do not have */

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */
shared_memory *backend_share_buffer(worker *at, uint64_t buffer, size_t size) { return NULL; }
void backend_unshare(shared_memory *self) { abort(); }
cl_int backend_get_free_memory(spot where, size_t kib[2]) { return CL_INVALID_VALUE; }
cl_int backend_get_binary(worker *at, uint64_t program, blob *binary) { return CL_INVALID_VALUE; }
study_request *backend_start_study(worker *at, uint64_t program, uint32_t kernel, bool prepares) {
  return NULL;
}
void backend_finish_study(study_request *started, kernel_info *info) {}
cl_int backend_partition(spot where, const partition *wanted,
                         cl_int (*take)(void *owner, property_list answers), void *owner) {
  return CL_INVALID_VALUE;
}
uint64_t backend_make_recording(spot where) { return 0; }
bool backend_replay(order *self, uint64_t recording, placed_buffers reached) { return false; }
cl_int backend_ask_kernel(worker *at, uint64_t program, uint32_t kernel, kernel_question question,
                          size_t answer[3]) {
  return CL_INVALID_VALUE;
}
cl_int backend_ask_launch(worker *at, const placed_launch *launch, size_t *suggested) {
  return CL_INVALID_VALUE;
}
cl_int backend_check_argument(worker *at, uint64_t program, uint32_t kernel, cl_uint index,
                              size_t size) {
  return CL_INVALID_ARG_SIZE;
}
bool backend_run_microprogram(order *self, const placed_microprogram *program) { return false; }
void backend_control_microprogram(const order *run, bool cancels, size_t consumed_bytes) {
  abort();
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
#pragma GCC diagnostic pop

/* ---- For the tests */

#define LOCKED(statement) (lock_acquire(NULL), (statement), lock_release())

static void run_steps(size_t steps) {
  while (steps-- > 0) take_turn();
}

static bool is_quiet(void *unused) {
  (void)unused;
  LIST_EACH(node, &queues) {
    if (LIST_ITEM(node, backend_queue, in_all)->count > 0) return false;
  }
  for (size_t i = 0; i < FAKE_NODES; i++) {
    if (workers[i] && workers[i]->base.state == WORKER_RESUMING) return false;
  }
  return lockstep_count() == 1;
}

void fake_run(size_t steps) { LOCKED(run_steps(steps)); }
void fake_settle(void) { LOCKED(backend_wait(is_quiet, NULL)); }
void fake_move(uint32_t slot, size_t node) { LOCKED(move(slot, node)); }
void fake_park(size_t node) { LOCKED(ask_to_leave(workers[node], true)); }
void fake_kill(size_t node) { LOCKED(lose(workers[node])); }
void fake_set_addressing(uint32_t slot, addressing way) { described[slot].addressing = way; }
size_t fake_node_of(uint32_t slot) { return lease[slot]; }
size_t fake_object_count(size_t node) { return workers[node] ? workers[node]->objects.count : 0; }
