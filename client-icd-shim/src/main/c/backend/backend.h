/* All that the shim asks of the pool: reach a device, make an object, run a command, move bytes.
 *
 * backend/remote implements it with sessions and sockets. The tests link a fake in its place. All
 * functions are called with the lock, and those that let go of it say so. */
#ifndef CLPOOL_BACKEND_BACKEND_H
#define CLPOOL_BACKEND_BACKEND_H

#include "backend/facts.h"
#include "util/box.h"
#include "util/list.h"
#include "util/problem.h"

/* ---- Workers */

typedef enum { WORKER_CONNECTED, WORKER_RESUMING, WORKER_LOST } worker_state;

/* The process that serves this one on a node. It is never freed, and once lost stays so. */
typedef struct {
  const char *node;
  worker_state state;
  bool shares_memory;
} worker;

/* One of a worker's devices. */
typedef struct {
  worker *worker;
  uint32_t index;
} spot;

/* Finds where the lease wants a device now, and starts a worker there unless one will do. If
 * `is_patient`, it waits a bounded time for a node that is being restarted. Lets go of the lock. */
bool backend_reach(uint32_t slot, bool is_patient, spot *found, problem *why);

/* Asks for the job's present lease. Lets go of the lock. */
bool backend_renew_lease(problem *why);

/* Whether the lease wants the device there. */
bool backend_lease_says(uint32_t slot, spot where);

/* Answers a worker's call to leave: with why this process stays, or NULL if it does as it must. */
void backend_answer_leave(worker *to, uint64_t order, const char *objection);

/* Has the driver divide a device, or a part of one; the index does not count. `take` gets the
 * answers in which each new part differs, which last only for that call. Lets go of the lock. */
cl_int backend_partition(spot where, const partition *wanted,
                         cl_int (*take)(void *owner, property_list answers), void *owner);

/* Ends a worker that is no longer used. */
void backend_dismiss(worker *unused);

/* ---- Waiting. Messages leave when someone waits or flushes, or after a moment. */

/* These five let go of the lock. `is_done` is asked, with the lock, after each backend_notify. */
void backend_wait(bool (*is_done)(void *), void *argument);
/* For a thread that is not the program's. False at the deadline. */
bool backend_wait_aside(bool (*is_done)(void *), void *argument, int64_t deadline_ns);
void backend_flush(void);
void backend_flush_if_full(const worker *to);
/* Flushes, and takes the answers that are already there. */
void backend_poll(void);

/* Something that a thread may be waiting for has happened. */
void backend_notify(void);

/* Calls the function, with the lock, on a thread of its own. False if there is none to be had. */
bool backend_spawn(void (*run)(void *), void *argument);

/* ---- Objects. Each belongs to one device. If making one fails, so do the commands that use it. */

typedef struct {
  cl_mem_object_type type;
  cl_mem_flags flags;
  /* Of a sub-buffer, or an image over a buffer. */
  uint64_t parent;
  /* A buffer's. */
  size_t offset;
  size_t size;
  /* Where kernels must find it, or zero; and what tells it from others that lay there. */
  uintptr_t address;
  uint64_t allocation;
  /* An image's, in the coordinates of an origin. */
  cl_image_format format;
  const size_t *extent;
  size_t row_pitch;
} memory_recipe;

/* These two give the new object's id. */
uint64_t backend_make_memory(spot where, const memory_recipe *recipe);
uint64_t backend_make_sampler(spot where, bool is_normalized, cl_addressing_mode addressing_mode,
                              cl_filter_mode filter_mode);
void backend_release(worker *at, uint64_t id);

/* Makes a buffer at an address that the driver picks. Lets go of the lock. */
cl_int backend_allocate_shared(spot where, size_t size, cl_uint alignment, uint64_t *id,
                               uintptr_t *address);

/* A buffer's own storage, mapped here until it is unshared, or NULL. Lets go of the lock. */
typedef struct {
  uint8_t *bytes;
} shared_memory;
shared_memory *backend_share_buffer(worker *at, uint64_t buffer, size_t size);
/* NULL is allowed. */
void backend_unshare(shared_memory *self);

/* ---- Programs */

/* Of a source or a binary. */
enum { PROGRAM_MOST_BYTES = 127 << 20 };

typedef enum { STEP_BUILD = 1, STEP_COMPILE, STEP_LINK, STEP_LOAD } build_step;

typedef struct {
  build_step step;
  /* Whole, with its headers in place. */
  blob source;
  /* With a space between each two, and the size of each. */
  char *options;
  size_t *option_sizes;
  size_t option_count;
  blob binary;
  /* A SPIR-V module, with its constants in place. */
  blob il;
} build_recipe;

typedef struct build_request build_request;

/* `inputs` are programs of that device. NULL if memory ran out. */
build_request *backend_start_build(spot where, const build_recipe *recipe, uint64_t *inputs,
                                   size_t input_count);

/* Lets go of the lock. The facts are the caller's, and may come with a failure, for their log. */
cl_int backend_finish_build(build_request *started, uint64_t *id, build_facts **facts);
void backend_free_facts(build_facts *facts);

/* An NDRange. Unused dimensions have sizes of 1, and a local size that is left open is zero. */
typedef struct {
  cl_uint dimensions;
  size_t global_size[3];
  size_t global_offset[3];
  size_t local_size[3];
  /* Unless its size is zero, only this much runs: work-items along one dimension. */
  struct {
    size_t dimension;
    size_t first;
    size_t size;
  } part;
} work_range;

/* A value; or else an object; or else the size of local memory. */
typedef struct {
  uint8_t *value;
  uint64_t object;
  size_t size;
} placed_argument;

/* The buffers that a kernel's pointers may lead into. */
typedef struct {
  uint64_t *ids;
  size_t count;
} placed_buffers;

typedef struct {
  uint64_t program;
  uint32_t kernel;
  /* NULL in a micro-program. */
  work_range *range;
  /* The work-groups before this one have run. */
  uint64_t first_group;
  placed_argument *arguments;
  size_t argument_count;
  placed_buffers reached;
} placed_launch;

/* These three let go of the lock. The binary is the caller's to free. Free memory is in KiB: in
 * all, and in the largest block. */
cl_int backend_get_free_memory(spot where, size_t kib[2]);
cl_int backend_get_binary(worker *at, uint64_t program, blob *binary);
cl_int backend_check_argument(worker *at, uint64_t program, uint32_t kernel, cl_uint index,
                              size_t size);

/* A question about a kernel that only the driver can answer; see AskKernel in session.proto. */
typedef struct {
  cl_uint name;
  size_t input_count;
  size_t input[3];
  size_t answer_count;
} kernel_question;

/* These two let go of the lock. */
cl_int backend_ask_kernel(worker *at, uint64_t program, uint32_t kernel, kernel_question question,
                          size_t answer[3]);
/* Whether the driver takes its work-group shape; or, given room for three sizes, which shape the
 * driver would choose. */
cl_int backend_ask_launch(worker *at, const placed_launch *launch, size_t *suggested);

/* Asks for a kernel's verdict. NULL if memory ran out. Finishing lets go of the lock, and puts the
 * answer into the info, if there is one. */
typedef struct study_request study_request;
study_request *backend_start_study(worker *at, uint64_t program, uint32_t kernel, bool prepares);
void backend_finish_study(study_request *started, kernel_info *info);

/* ---- Commands */

/* Runs commands in the order in which they were sent. */
typedef struct backend_queue backend_queue;

/* On a part of the device, unless that is NULL. NULL if memory ran out. */
backend_queue *backend_make_queue(spot where, const partition *part, bool is_timed);
bool backend_queue_has_room(const backend_queue *self);
/* It has no unfinished command. NULL is allowed. */
void backend_free_queue(backend_queue *self);

/* A command as a backend sees it. It stays where it is until the listener hears of its end. */
typedef struct {
  backend_queue *queue;
  /* Commands of the same worker that must end first. If one of `needs` failed, it does not start.
   * Both are read only while it is being sent. */
  uint64_t *needs;
  size_t need_count;
  uint64_t *after;
  size_t after_count;
  /* Someone may wait for this very command. */
  bool is_reported;
  bool is_profiled;
  /* Its failure does not reach the program, and is not worth an error message. */
  bool fails_quietly;
  /* If set, a launch, copy or fill is only added to this recording, and has no end. */
  uint64_t recording;
  /* If set, a read also stores its bytes here, packed, whatever else lands in its target. */
  uint8_t *copy;

  /* The backend's. */
  uint64_t id;
  int64_t sent_ns;
  list in_queue;
  struct transfer *transfer;
  worker *pulls_from;
} order;

/* A box in a buffer or an image, as `region` has it. */
typedef struct {
  uint64_t memory;
  const size_t *origin;
  const size_t *size;
  size_t row_pitch;
  size_t slice_pitch;
} placed_region;

/* Each sends an order, or returns false if memory ran out. Host memory is used until its end. */
bool backend_mark(order *self);
bool backend_launch(order *self, const placed_launch *launch);
bool backend_write(order *self, placed_region target, host_box source);
/* With `digests`, of one range of a buffer, it reads a `digest` for each block. */
bool backend_read(order *self, placed_region source, host_box target, bool digests);
bool backend_fill(order *self, placed_region target, blob pattern);
/* The source may be on another device of the same worker. */
bool backend_copy(order *self, placed_region source, placed_region target);
/* From another worker, where all that writes the source has ended. */
bool backend_pull(order *self, worker *from, placed_region source, placed_region target);

/* A recording is an object whose steps the worker keeps, so that one small order runs them all. */
uint64_t backend_make_recording(spot where);
/* Each of its launches reaches these buffers too. */
bool backend_replay(order *self, uint64_t recording, placed_buffers reached);

/* Has a worker hand back the orders that it has got so far and not yet started, and a launch in
 * slices after its present slice. What follows one that is handed back is handed back too. */
void backend_recall(worker *from);

/* False for a while after a pull between the two found no link. */
bool backend_can_pull(const worker *to, const worker *from);

/* Whether a read that was sent may still land in this memory. */
bool backend_may_land_in(const worker *from, const host_box *host);

typedef struct {
  cl_int status;
  const char *reason;
  /* It may have changed memory. */
  bool has_started;
  /* A pull that found no link. */
  bool is_unreachable;
  /* See backend_recall. A launch that has started goes on at this group, with groups of this size.
   */
  bool is_handed_back;
  uint64_t next_group;
  size_t local_size[3];
  /* On this process's clock, or zero. */
  int64_t start_ns;
  int64_t end_ns;
} outcome;

/* ---- Micro-programs. microprogram.proto gives the meaning of each field. */

typedef struct {
  cl_uint type;
  uint64_t bits;
  uint64_t buffer;
} placed_name;

typedef enum {
  MICRO_COMPUTE = 1,
  MICRO_BRANCH,
  MICRO_SWAP,
  MICRO_LOAD,
  MICRO_STORE,
  MICRO_COPY,
  MICRO_FILL,
  MICRO_SEND,
  MICRO_LOAD_FILE,
  MICRO_SAVE_FILE,
  MICRO_LAUNCH,
} micro_kind;

typedef struct {
  micro_kind kind;
  uint32_t *operands;
  size_t operand_count;
  uint32_t detail;
  uint32_t destination;
  blob path;
} micro_instruction;

/* The two functions give the name or step of an index, and return false if memory ran out. */
typedef struct {
  size_t name_count;
  size_t step_count;
  uint64_t step_limit;
  bool (*name)(order *run, size_t index, placed_name *name);
  bool (*step)(order *run, size_t index, micro_instruction *step, placed_launch *launch);
} placed_microprogram;

typedef struct {
  uint32_t tag;
  uint64_t offset;
  uint64_t total;
  blob data;
} micro_piece;

bool backend_run_microprogram(order *self, const placed_microprogram *program);
void backend_control_microprogram(const order *run, bool cancels, size_t consumed_bytes);

/* ---- News */

typedef struct {
  /* Once for each order, in the order of its queue, also when its worker is lost. */
  void (*ended)(order *sent, const outcome *how);
  /* False if the piece makes no sense, which ends the worker. */
  bool (*piece)(order *run, const micro_piece *piece);
  /* Its state is new. If it is lost, its orders have ended. */
  void (*changed)(worker *subject);
  /* The node wants this process gone: to where the lease says or, if it may, off any device. */
  void (*asked_to_leave)(worker *subject, uint64_t order, bool may_park);
  /* After one or more of the above. */
  void (*settle)(void);
  /* This is the child of a process that had workers, and can use neither them nor new ones. */
  void (*forked)(void);
} backend_listener;

/* Joins or opens the job, unless an earlier call did, and gives its devices, which last. Call it
 * without the lock. False if there is no pool, or after a logged error. */
bool backend_start(const backend_listener *listener, const device_facts **devices, size_t *count);

#endif
