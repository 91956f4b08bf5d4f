/* The questions that a worker answers outside the order of any queue. */
#include <stdlib.h>

#include "backend/remote/decode.h"
#include "backend/remote/encode.h"
#include "backend/remote/partition.h"
#include "backend/remote/segment.h"
#include "util/lock.h"
#include "util/log.h"
#include "util/refusal.h"
#include "util/sizes.h"

#define REQUEST_OF(KIND, field, question)          \
  ({                                               \
    Clpool__Request made = CLPOOL__REQUEST__INIT;  \
    made.kind_case = CLPOOL__REQUEST__KIND_##KIND; \
    made.field = (question);                       \
    made;                                          \
  })

static void start(request *self, worker *at, Clpool__Request message) {
  session *to = session_of(at);
  *self = (request){.session = to};
  message.id = session_new_id();
  self->answered = at->state == WORKER_LOST || !id_map_put(&to->requests, message.id, self);
  if (self->answered) return;
  session_await(to);
  SESSION_POST(to, REQUEST, request, &message);
}

static bool is_answered(void *pending) { return ((request *)pending)->answered; }

/* Unless the session was lost, `answer` then holds a Reply, which is the caller's. */
static cl_int finish(request *self) {
  backend_wait(is_answered, self);
  const char *node = self->session->base.node;
  if (!self->answer) return REFUSE(CL_OUT_OF_RESOURCES, "the session on node %s is lost", node);
  const Clpool__Reply *reply = self->answer->reply;
  if (reply->status == CL_SUCCESS) return CL_SUCCESS;
  log_line(LOG_INFO, "%s: error %d from node %s: %s", lock_call()->name, reply->status, node,
           reply->reason);
  return reply->status < 0 ? reply->status : CL_OUT_OF_RESOURCES;
}

/* `take` sees the reply if it is a yes. */
static cl_int ask(worker *at, Clpool__Request message, void (*take)(Clpool__Reply *, void *),
                  void *result) {
  request asked;
  start(&asked, at, message);
  cl_int status = finish(&asked);
  if (status == CL_SUCCESS && take) take(asked.answer->reply, result);
  if (asked.answer) clpool__to_shim__free_unpacked(asked.answer, NULL);
  return status;
}

struct build_request {
  request asked;
  uint64_t id;
};

_Static_assert((int)STEP_BUILD == CLPOOL__BUILD__STEP__STEP_BUILD &&
                   (int)STEP_LOAD == CLPOOL__BUILD__STEP__STEP_LOAD,
               "steps have the wire's numbers");

build_request *backend_start_build(spot where, const build_recipe *recipe, uint64_t *inputs,
                                   size_t input_count) {
  Clpool__Build build = CLPOOL__BUILD__INIT;
  build.options = calloc(recipe->option_count + 1, sizeof *build.options);
  build_request *self = build.options ? malloc(sizeof *self) : NULL;
  if (self) {
    build.id = self->id = session_new_id();
    build.device = where.index;
    build.step = (Clpool__Build__Step)recipe->step;
    build.source = binary_of(recipe->source);
    build.binary = binary_of(recipe->binary);
    build.il = binary_of(recipe->il);
    build.n_inputs = input_count;
    build.inputs = inputs;
    for (char *next = recipe->options; build.n_options < recipe->option_count; build.n_options++) {
      size_t size = recipe->option_sizes[build.n_options];
      build.options[build.n_options] = (ProtobufCBinaryData){size, (uint8_t *)next};
      next += size + 1;
    }
    lock_call()->bytes += build.source.len + build.binary.len + build.il.len;
    start(&self->asked, where.worker, REQUEST_OF(BUILD, build, &build));
  }
  free(build.options);
  return self;
}

cl_int backend_finish_build(build_request *started, uint64_t *id, build_facts **facts) {
  cl_int status = finish(&started->asked);
  *id = started->id;
  *facts = started->asked.answer ? decode_build(started->asked.answer) : NULL;
  if (status == CL_SUCCESS && !*facts) {
    backend_release(&started->asked.session->base, *id);
    status = OUT_OF_MEMORY();
  }
  free(started);
  return status;
}

static void take_binary(Clpool__Reply *reply, void *binary) {
  *(blob *)binary = blob_of(reply->binary);
  reply->binary = (ProtobufCBinaryData){0};
}

cl_int backend_get_binary(worker *at, uint64_t program, blob *binary) {
  Clpool__GetBinary get = CLPOOL__GET_BINARY__INIT;
  get.program = program;
  return ask(at, REQUEST_OF(GET_BINARY, get_binary, &get), take_binary, binary);
}

cl_int backend_check_argument(worker *at, uint64_t program, uint32_t kernel, cl_uint index,
                              size_t size) {
  Clpool__CheckArgument check = CLPOOL__CHECK_ARGUMENT__INIT;
  check.program = program;
  check.kernel = kernel;
  check.index = index;
  check.size = size;
  return ask(at, REQUEST_OF(CHECK_ARGUMENT, check_argument, &check), NULL, NULL);
}

static void take_sizes(Clpool__Reply *reply, void *sizes) {
  for (size_t i = 0; i < 3; i++) ((size_t *)sizes)[i] = i < reply->n_sizes ? reply->sizes[i] : 0;
}

cl_int backend_ask_kernel(worker *at, uint64_t program, uint32_t kernel, kernel_question question,
                          size_t answer[3]) {
  Clpool__AskKernel asked = CLPOOL__ASK_KERNEL__INIT;
  asked.program = program;
  asked.kernel = kernel;
  asked.name = question.name;
  asked.n_input = question.input_count;
  asked.input = question.input;
  asked.answer_count = (uint32_t)question.answer_count;
  return ask(at, REQUEST_OF(ASK_KERNEL, ask_kernel, &asked), take_sizes, answer);
}

cl_int backend_ask_launch(worker *at, const placed_launch *launch, size_t *suggested) {
  Clpool__Launch described;
  if (!encode_launch(launch, &described)) return OUT_OF_MEMORY();
  if (suggested) {
    return ask(at, REQUEST_OF(SUGGEST_LOCAL_SIZE, suggest_local_size, &described), take_sizes,
               suggested);
  }
  Clpool__CheckLaunch check = CLPOOL__CHECK_LAUNCH__INIT;
  check.launch = &described;
  return ask(at, REQUEST_OF(CHECK_LAUNCH, check_launch, &check), NULL, NULL);
}

struct study_request {
  request asked;
  bool prepares;
};

study_request *backend_start_study(worker *at, uint64_t program, uint32_t kernel, bool prepares) {
  study_request *self = malloc(sizeof *self);
  if (!self) return NULL;
  Clpool__StudyKernel study = CLPOOL__STUDY_KERNEL__INIT;
  study.program = program;
  study.kernel = kernel;
  study.prepares = self->prepares = prepares;
  start(&self->asked, at, REQUEST_OF(STUDY_KERNEL, study_kernel, &study));
  return self;
}

void backend_finish_study(study_request *started, kernel_info *info) {
  request *asked = &started->asked;
  if (finish(asked) == CL_SUCCESS && asked->answer->reply->verdict) {
    decode_verdict(asked->answer->reply->verdict, started->prepares, info);
  }
  if (asked->answer) clpool__to_shim__free_unpacked(asked->answer, NULL);
  free(started);
}

cl_int backend_partition(spot where, const partition *wanted,
                         cl_int (*take)(void *owner, property_list answers), void *owner) {
  Clpool__Divide divide = CLPOOL__DIVIDE__INIT;
  divide.device = where.index;
  if (!partition_encode(wanted, &divide.n_steps, &divide.steps)) return OUT_OF_MEMORY();
  request asked;
  start(&asked, where.worker, REQUEST_OF(DIVIDE, divide, &divide));
  cl_int status = finish(&asked);
  for (size_t i = 0; status == CL_SUCCESS && i < asked.answer->reply->n_parts; i++) {
    const Clpool__DeviceDescription *part = asked.answer->reply->parts[i];
    property_list answers = {0};
    bool has_memory = decode_properties(&answers, part->properties, part->n_properties);
    status = has_memory ? take(owner, answers) : OUT_OF_MEMORY();
    free(answers.all);
  }
  if (asked.answer) clpool__to_shim__free_unpacked(asked.answer, NULL);
  return status;
}

static void take_free_memory(Clpool__Reply *reply, void *kib) {
  for (size_t i = 0; i < 2; i++) {
    size_t count = reply->n_free_kib;
    ((size_t *)kib)[i] = count > 0 ? reply->free_kib[size_min(i, count - 1)] : 0;
  }
}

cl_int backend_get_free_memory(spot where, size_t kib[2]) {
  Clpool__GetFreeMemory get = CLPOOL__GET_FREE_MEMORY__INIT;
  get.device = where.index;
  return ask(where.worker, REQUEST_OF(GET_FREE_MEMORY, get_free_memory, &get), take_free_memory,
             kib);
}

static void take_address(Clpool__Reply *reply, void *address) {
  *(uintptr_t *)address = reply->address;
}

cl_int backend_allocate_shared(spot where, size_t size, cl_uint alignment, uint64_t *id,
                               uintptr_t *address) {
  Clpool__AllocateShared allocate = CLPOOL__ALLOCATE_SHARED__INIT;
  allocate.id = *id = session_new_id();
  allocate.device = where.index;
  allocate.size = size;
  allocate.alignment = alignment;
  return ask(where.worker, REQUEST_OF(ALLOCATE_SHARED, allocate_shared, &allocate), take_address,
             address);
}

static void take_segment(Clpool__Reply *reply, void *id) { *(uint64_t *)id = reply->segment; }

shared_memory *backend_share_buffer(worker *at, uint64_t buffer, size_t size) {
  Clpool__ShareBuffer share = CLPOOL__SHARE_BUFFER__INIT;
  share.buffer = buffer;
  uint64_t id = 0;
  ask(at, REQUEST_OF(SHARE_BUFFER, share_buffer, &share), take_segment, &id);
  segment *shared = id ? id_map_get(&session_of(at)->segments, id) : NULL;
  if (!shared || shared->size < size) return NULL;
  shared->references++;
  return &shared->base;
}
