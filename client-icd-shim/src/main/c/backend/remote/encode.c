#include "backend/remote/encode.h"

#include <stdlib.h>

#include "backend/remote/order.h"
#include "backend/remote/transfer.h"
#include "util/scratch.h"
#include "util/sizes.h"

#define MOST_COPIED_PAYLOAD (64 * KIB)

/* ---- Objects */

static void describe_image(const memory_recipe *from, Clpool__CreateImage *image) {
  cl_mem_object_type type = image->image_type = from->type;
  image->channel_order = from->format.image_channel_order;
  image->channel_type = from->format.image_channel_data_type;
  image->width = from->extent[0];
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) {
    image->array_size = from->extent[1];
  } else if (type != CL_MEM_OBJECT_IMAGE1D && type != CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    image->height = from->extent[1];
  }
  if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) image->array_size = from->extent[2];
  if (type == CL_MEM_OBJECT_IMAGE3D) image->depth = from->extent[2];
}

uint64_t backend_make_memory(spot where, const memory_recipe *recipe) {
  session *to = session_of(where.worker);
  uint64_t id = session_new_id();
  if (recipe->type != CL_MEM_OBJECT_BUFFER) {
    Clpool__CreateImage image = CLPOOL__CREATE_IMAGE__INIT;
    image.id = id;
    image.device = where.index;
    image.access = recipe->flags;
    image.buffer = recipe->parent;
    image.row_pitch =
        recipe->parent && recipe->type == CL_MEM_OBJECT_IMAGE2D ? recipe->row_pitch : 0;
    describe_image(recipe, &image);
    SESSION_POST(to, CREATE_IMAGE, create_image, &image);
  } else if (recipe->parent) {
    Clpool__CreateSubBuffer part = CLPOOL__CREATE_SUB_BUFFER__INIT;
    part.id = id;
    part.parent = recipe->parent;
    part.access = recipe->flags;
    part.offset = recipe->offset;
    part.size = recipe->size;
    SESSION_POST(to, CREATE_SUB_BUFFER, create_sub_buffer, &part);
  } else {
    Clpool__CreateBuffer buffer = CLPOOL__CREATE_BUFFER__INIT;
    buffer.id = id;
    buffer.device = where.index;
    buffer.access = recipe->flags;
    buffer.size = recipe->size;
    buffer.address = recipe->address;
    buffer.allocation = recipe->allocation;
    SESSION_POST(to, CREATE_BUFFER, create_buffer, &buffer);
  }
  return id;
}

uint64_t backend_make_sampler(spot where, bool is_normalized, cl_addressing_mode addressing_mode,
                              cl_filter_mode filter_mode) {
  Clpool__CreateSampler create = CLPOOL__CREATE_SAMPLER__INIT;
  create.id = session_new_id();
  create.device = where.index;
  create.normalized = is_normalized;
  create.addressing_mode = addressing_mode;
  create.filter_mode = filter_mode;
  SESSION_POST(session_of(where.worker), CREATE_SAMPLER, create_sampler, &create);
  return create.id;
}

/* ---- Orders */

#define COMMAND_OF(KIND, field, work)              \
  ({                                               \
    Clpool__Command made = CLPOOL__COMMAND__INIT;  \
    made.kind_case = CLPOOL__COMMAND__KIND_##KIND; \
    made.field = (work);                           \
    made;                                          \
  })

static bool send(order *self, Clpool__Command message) {
  if (self->recording != 0) {
    Clpool__RecordStep step = CLPOOL__RECORD_STEP__INIT;
    step.recording = self->recording;
    step.step = &message;
    SESSION_POST(self->queue->session, RECORD_STEP, record_step, &step);
    return true;
  }
  if (!order_begin(self, &message)) return false;
  session_post(self->queue->session, TO_WORKER(COMMAND, command, &message), NULL);
  return true;
}

static Clpool__Region region_of(placed_region from) {
  Clpool__Region to = CLPOOL__REGION__INIT;
  to.memory = from.memory;
  to.x = from.origin[0];
  to.y = from.origin[1];
  to.z = from.origin[2];
  to.width = from.size[0];
  to.height = from.size[1];
  to.depth = from.size[2];
  to.row_pitch = from.row_pitch;
  to.slice_pitch = from.slice_pitch;
  return to;
}

bool backend_mark(order *self) {
  Clpool__Marker marker = CLPOOL__MARKER__INIT;
  return send(self, COMMAND_OF(MARKER, marker, &marker));
}

bool encode_launch(const placed_launch *launch, Clpool__Launch *message) {
  static scratch room;
  size_t count = launch->argument_count;
  Clpool__Argument *arguments = scratch_borrow(&room, count * (sizeof *arguments + sizeof(void *)));
  if (!arguments) return false;
  *message = (Clpool__Launch)CLPOOL__LAUNCH__INIT;
  message->program = launch->program;
  message->kernel = launch->kernel;
  message->n_reached = launch->reached.count;
  message->reached = launch->reached.ids;
  message->n_arguments = count;
  message->arguments = (Clpool__Argument **)(arguments + count);
  for (size_t i = 0; i < count; i++) {
    const placed_argument *from = &launch->arguments[i];
    Clpool__Argument *to = message->arguments[i] = &arguments[i];
    *to = (Clpool__Argument)CLPOOL__ARGUMENT__INIT;
    to->object = from->object;
    to->value = (ProtobufCBinaryData){from->value ? from->size : 0, from->value};
    to->local_size = from->value ? 0 : from->size;
  }
  work_range *range = launch->range;
  if (!range) return true;
  message->n_global_size = range->dimensions;
  message->global_size = range->global_size;
  if (range->global_offset[0] || range->global_offset[1] || range->global_offset[2]) {
    message->n_global_offset = range->dimensions;
    message->global_offset = range->global_offset;
  }
  if (range->local_size[0] != 0) {
    message->n_local_size = range->dimensions;
    message->local_size = range->local_size;
  }
  return true;
}

bool backend_launch(order *self, const placed_launch *launch) {
  Clpool__Launch message;
  if (!encode_launch(launch, &message)) return false;
  Clpool__Part part = CLPOOL__PART__INIT;
  part.dimension = (uint32_t)launch->range->part.dimension;
  part.first = launch->range->part.first;
  part.size = launch->range->part.size;
  if (part.size != 0) message.part = &part;
  message.first_group = launch->first_group;
  return send(self, COMMAND_OF(LAUNCH, launch, &message));
}

/* Asking first adds a round trip, and may save a copy: through shared memory, and in clear unless
 * the worker can start the write the moment it arrives. Under TLS the trip costs more. */
static bool is_eager(const order *write, size_t size) {
  const session *to = write->queue->session;
  bool starts_at_once = write->queue->sent_count + write->need_count + write->after_count == 0;
  return size <= FRAME_MAX_PAYLOAD && !to->base.shares_memory && (starts_at_once || to->has_tls);
}

/* An inline write takes its bytes now, which is too early if a read is still to bring them. */
static bool goes_inline(const order *write, const host_box *source) {
  size_t size = box_packed_size(source->shape);
  return (size <= MOST_COPIED_PAYLOAD || is_eager(write, size)) &&
         write->queue->inline_bytes + size <= QUEUE_MOST_INLINE_BYTES &&
         !backend_may_land_in(&write->queue->session->base, source);
}

static bool begin_transfer(order *self, Clpool__Command *message, host_box host, bool is_read) {
  self->transfer = transfer_open(self->queue->session, host, is_read);
  if (self->transfer && order_begin(self, message)) {
    self->transfer->command = self->id;
    return true;
  }
  if (self->transfer) transfer_close(self->transfer);
  self->transfer = NULL;
  return false;
}

bool backend_write(order *self, placed_region target, host_box source) {
  Clpool__Region region = region_of(target);
  Clpool__Write write = CLPOOL__WRITE__INIT;
  write.target = &region;
  Clpool__Command message = COMMAND_OF(WRITE, write, &write);
  size_t size = goes_inline(self, &source) ? box_packed_size(source.shape) : 0;
  if (!begin_transfer(self, &message, source, false)) return false;
  transfer *bytes = self->transfer;
  bytes->inline_bytes = bytes->moved = bytes->granted = size;
  self->queue->inline_bytes += size;
  payload data = {&bytes->host, 0, size, .lent = size > MOST_COPIED_PAYLOAD};
  session_post(self->queue->session, TO_WORKER(COMMAND, command, &message),
               size > 0 ? &data : NULL);
  if (data.lent) bytes->lent_sequence = self->queue->session->outbox.last_sequence;
  return true;
}

bool backend_read(order *self, placed_region source, host_box target, bool digests) {
  Clpool__Region region = region_of(source);
  Clpool__Read read = CLPOOL__READ__INIT;
  read.source = &region;
  read.digests = digests;
  Clpool__Command message = COMMAND_OF(READ, read, &read);
  if (!begin_transfer(self, &message, target, true)) return false;
  self->transfer->copy = (host_box){self->copy, box_of_bytes(box_packed_size(target.shape))};
  session_post(self->queue->session, TO_WORKER(COMMAND, command, &message), NULL);
  return true;
}

bool backend_fill(order *self, placed_region target, blob pattern) {
  Clpool__Region region = region_of(target);
  Clpool__Fill fill = CLPOOL__FILL__INIT;
  fill.target = &region;
  fill.pattern = binary_of(pattern);
  return send(self, COMMAND_OF(FILL, fill, &fill));
}

bool backend_copy(order *self, placed_region source, placed_region target) {
  Clpool__Region regions[] = {region_of(source), region_of(target)};
  Clpool__Copy copy = CLPOOL__COPY__INIT;
  copy.source = &regions[0];
  copy.target = &regions[1];
  return send(self, COMMAND_OF(COPY, copy, &copy));
}

bool backend_pull(order *self, worker *from, placed_region source, placed_region target) {
  Clpool__Region regions[] = {region_of(source), region_of(target)};
  Clpool__Pull pull = CLPOOL__PULL__INIT;
  pull.peer = session_peer_id(self->queue->session, session_of(from));
  pull.source = &regions[0];
  pull.target = &regions[1];
  self->pulls_from = from;
  return pull.peer != 0 && send(self, COMMAND_OF(PULL, pull, &pull));
}

uint64_t backend_make_recording(spot where) {
  Clpool__CreateRecording create = CLPOOL__CREATE_RECORDING__INIT;
  create.id = session_new_id();
  create.device = where.index;
  SESSION_POST(session_of(where.worker), CREATE_RECORDING, create_recording, &create);
  return create.id;
}

bool backend_replay(order *self, uint64_t recording, placed_buffers reached) {
  Clpool__Replay replay = CLPOOL__REPLAY__INIT;
  replay.recording = recording;
  replay.n_reached = reached.count;
  replay.reached = reached.ids;
  return send(self, COMMAND_OF(REPLAY, replay, &replay));
}

/* ---- Micro-programs */

_Static_assert((int)MICRO_COMPUTE == CLPOOL__MICRO_STEP__KIND__KIND_COMPUTE &&
                   (int)MICRO_LAUNCH == CLPOOL__MICRO_STEP__KIND__KIND_LAUNCH,
               "steps have the wire's numbers");

static bool encode_step(order *run, const placed_microprogram *program, size_t index,
                        Clpool__MicroStep *to) {
  micro_instruction from;
  placed_launch launch = {0};
  if (!program->step(run, index, &from, &launch)) return false;
  *to = (Clpool__MicroStep)CLPOOL__MICRO_STEP__INIT;
  to->kind = (Clpool__MicroStep__Kind)from.kind;
  to->n_operands = from.operand_count;
  to->operands = from.operands;
  to->detail = from.detail;
  to->destination = from.destination;
  to->path = binary_of(from.path);
  if (from.kind != MICRO_LAUNCH) return true;
  Clpool__Launch message;
  if (!encode_launch(&launch, &message)) return false;
  to->launch.data = malloc(clpool__launch__get_packed_size(&message));
  if (to->launch.data) to->launch.len = clpool__launch__pack(&message, to->launch.data);
  return to->launch.data;
}

bool backend_run_microprogram(order *self, const placed_microprogram *program) {
  Clpool__MicroRun run = CLPOOL__MICRO_RUN__INIT;
  run.step_limit = program->step_limit;
  Clpool__MicroName *names = calloc(program->name_count + 1, sizeof *names);
  Clpool__MicroStep *steps = calloc(program->step_count + 1, sizeof *steps);
  run.names = (Clpool__MicroName **)calloc(program->name_count + 1, sizeof(void *));
  run.steps = (Clpool__MicroStep **)calloc(program->step_count + 1, sizeof(void *));
  bool works = names && steps && run.names && run.steps;
  for (placed_name from; works && run.n_names < program->name_count; run.n_names++) {
    works = program->name(self, run.n_names, &from);
    Clpool__MicroName *to = run.names[run.n_names] = &names[run.n_names];
    *to = (Clpool__MicroName)CLPOOL__MICRO_NAME__INIT;
    to->type = from.type;
    to->bits = from.bits;
    to->buffer = from.buffer;
  }
  for (; works && run.n_steps < program->step_count; run.n_steps++) {
    works = encode_step(self, program, run.n_steps, run.steps[run.n_steps] = &steps[run.n_steps]);
  }
  works = works && send(self, COMMAND_OF(MICRO_RUN, micro_run, &run));
  for (size_t i = 0; i < run.n_steps; i++) free(steps[i].launch.data);
  free(names);
  free(steps);
  free((void *)run.names);
  free((void *)run.steps);
  return works;
}

void backend_control_microprogram(const order *run, bool cancels, size_t consumed_bytes) {
  Clpool__MicroControl control = CLPOOL__MICRO_CONTROL__INIT;
  control.command = run->id;
  control.cancel = cancels;
  control.consumed_bytes = consumed_bytes;
  SESSION_POST(run->queue->session, MICRO_CONTROL, micro_control, &control);
}
