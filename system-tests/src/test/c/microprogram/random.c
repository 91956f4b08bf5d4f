// Seeded random micro-programs against the same steps made as plain calls, with C's arithmetic.
#include "common/random.h"

#include <stdio.h>

#include "microprogram/arithmetic.h"

enum { BUFFERS = 4, BYTES = 4096, PER_TYPE = 3, TYPES = 6, MOST = 4096, PIECES = 80 };

typedef enum { COMPUTE, BRANCH, SWAP, LOAD, STORE, FILL, COPY, LAUNCH, SEND, PLACE } step_kind;

typedef struct {
  step_kind kind;
  cl_uint op;
  name of[6];
} step;

// All that was sent, as a hash.
typedef struct {
  uint64_t hash;
  size_t count;
} transcript;

static uint64_t seed;
static step steps[MOST];
static size_t step_count;
// By name. A label's value is its place; a buffer name's is the plain calls' buffer.
static cl_uint types[MOST];
static value values[MOST];
static cl_mem plain[MOST];
static name buffers[BUFFERS], variables[TYPES + 1][PER_TYPE];

static uint64_t below(uint64_t limit) { return random_next(&seed) % limit; }

static size_t size_of(name of) {
  return types[of] <= MICRO(UINT) || types[of] == MICRO(FLOAT) ? 4 : 8;
}

static name declare(cl_uint type, value first) {
  name made = mp.new_register(m, type, &first);
  CHECK(made > 0 && made < MOST);
  types[made] = type;
  values[made] = first;
  return made;
}

static name constant(cl_uint type, cl_long number) {
  return declare(type, converted(type, MICRO(LONG), (value){.l = number}));
}

static value random_value(cl_uint type) {
  static const cl_long edges[] = {0, 1, -1, 2, INT32_MIN, INT32_MAX, INT64_MIN, INT64_MAX};
  value made = {.ul = below(3) ? random_next(&seed) >> below(64) : (cl_ulong)edges[below(8)]};
  if (type < MICRO(FLOAT)) return made;
  int range = below(4) ? 40 : type == MICRO(FLOAT) ? 160 : 1100;
  double real = ldexp((double)made.l * (below(2) ? 1 : -1), (int)below(2 * range) - range - 30);
  return converted(type, MICRO(DOUBLE), (value){.d = real});
}

#define EMIT(kind, op, ...) \
  (CHECK(step_count < MOST), steps[step_count++] = (step){kind, op, {__VA_ARGS__}})

static name variable(cl_uint type) { return variables[type][below(PER_TYPE)]; }

static name any_variable(void) { return variable(1 + below(TYPES)); }

// A new register with some bits of an integer variable, plus a base.
static name derived(cl_long mask, cl_long base) {
  cl_uint type = 1 + below(4);
  name made = constant(type, 0), masking = constant(type, mask), adding = constant(type, base);
  name from = variable(type);
  EMIT(COMPUTE, MICRO(AND), made, from, masking);
  EMIT(COMPUTE, MICRO(ADD), made, made, adding);
  return made;
}

// C does not say which NaN an operation gives, so none is kept.
static void replace_nan(name of) {
  if (types[of] < MICRO(FLOAT)) return;
  name after = mp.new_label(m), other = declare(types[of], random_value(types[of]));
  EMIT(BRANCH, MICRO(EQ), after, of, of);
  EMIT(COMPUTE, MICRO(SET), of, other);
  EMIT(PLACE, 0, after);
}

static void emit_conversion(name target) {
  name from = any_variable();
  if (types[from] >= MICRO(FLOAT) && types[target] < MICRO(FLOAT)) {
    static const double limits[] = {0, 2e9, 4e9, 9e18, 1.8e19};
    bool is_signed = types[target] == MICRO(INT) || types[target] == MICRO(LONG);
    value high = {.d = limits[types[target]]}, low = {.d = is_signed ? -high.d : -0.5};
    name most = declare(types[from], converted(types[from], MICRO(DOUBLE), high));
    name least = declare(types[from], converted(types[from], MICRO(DOUBLE), low));
    name within = constant(types[from], 0);
    EMIT(COMPUTE, MICRO(MIN), within, from, most);
    EMIT(COMPUTE, MICRO(MAX), within, within, least);
    from = within;
  }
  EMIT(COMPUTE, MICRO(SET), target, from);
}

static void emit_arithmetic(name target) {
  static const cl_uint ops[] = {MICRO(SQRT), MICRO(NEG), MICRO(ABS), MICRO(ADD), MICRO(SUB),
                                MICRO(MUL),  MICRO(DIV), MICRO(MIN), MICRO(MAX), MICRO(REM),
                                MICRO(AND),  MICRO(OR),  MICRO(XOR), MICRO(SHL), MICRO(SHR)};
  cl_uint type = types[target];
  cl_uint op = type < MICRO(FLOAT) ? ops[1 + below(14)] : ops[below(9)];
  name a = variable(type), b = below(2) ? variable(type) : declare(type, random_value(type));
  if (type < MICRO(FLOAT) && (op == MICRO(DIV) || op == MICRO(REM))) {
    name one = constant(type, 1);
    EMIT(COMPUTE, MICRO(OR), b, b, one);
  }
  EMIT(COMPUTE, op, target, a, op < MICRO(ADD) ? NONE : b);
  replace_nan(target);
  EMIT(SEND, 0, target);
}

static void emit_piece(void) {
  size_t first = below(BUFFERS);
  name a = buffers[first], b = buffers[(first + 1 + below(BUFFERS - 1)) % BUFFERS];
  name value = any_variable();
  uint64_t choice = below(16);
  if (choice < 7) {
    emit_arithmetic(value);
  } else if (choice < 9) {
    emit_conversion(value);
    EMIT(SEND, 1, value);
  } else if (choice == 9) {
    EMIT(SWAP, 0, a, b);
  } else if (choice < 12) {
    name offset = derived(2047, 0);
    EMIT(choice == 10 ? LOAD : STORE, 0, value, a, offset);
    replace_nan(value);
  } else if (choice == 12) {
    name offset = derived(2040, 0), size = derived(248, 8);
    EMIT(FILL, 0, value, a, offset, size);
  } else if (choice == 13) {
    name from = derived(2047, 0), to = derived(2047, 0), size = derived(1023, 1);
    EMIT(COPY, 0, a, b, from, to, size);
  } else if (choice == 14) {
    name k = variable(MICRO(UINT)), f = variable(MICRO(FLOAT));
    name offset = derived(15, 0), size = derived(12, 4);
    EMIT(LAUNCH, 1 + below(2), a, b, k, f, offset, size);
  } else {
    name offset = derived(2047, 0), size = derived(1023, 1);
    EMIT(SEND, 2, a, offset, size);
  }
}

// A loop around pieces, some of which a comparison skips.
static void generate(void) {
  step_count = 0;
  for (cl_uint type = 1; type <= TYPES; type++) {
    for (size_t i = 0; i < PER_TYPE; i++) variables[type][i] = declare(type, random_value(type));
  }
  name turns = constant(MICRO(INT), 1 + below(4)), one = constant(MICRO(INT), 1);
  name again = mp.new_label(m);
  EMIT(PLACE, 0, again);
  for (size_t i = 0; i < PIECES; i++) {
    name after = mp.new_label(m), a = any_variable(), b = variable(types[a]);
    if (below(4) == 0) EMIT(BRANCH, MICRO(EQ) + below(6), after, a, b);
    emit_piece();
    EMIT(PLACE, 0, after);
  }
  EMIT(COMPUTE, MICRO(SUB), turns, turns, one);
  EMIT(BRANCH, MICRO(GE), again, turns, one);
}

static void record(void) {
  name four = constant(MICRO(UINT), 4), one = constant(MICRO(UINT), 1);
  for (size_t i = 0; i < step_count; i++) {
    const name *of = steps[i].of;
    cl_uint op = steps[i].op;
    step_kind kind = steps[i].kind;
    if (kind == COMPUTE) mp.compute(m, of[0], op, of[1], of[2]);
    if (kind == BRANCH) mp.branch(m, of[0], op, of[1], of[2]);
    if (kind == SWAP) mp.swap(m, of[0], of[1]);
    if (kind == LOAD) mp.load(m, of[0], of[1], of[2]);
    if (kind == STORE) mp.store(m, of[0], of[1], of[2]);
    if (kind == FILL) mp.fill(m, of[0], of[1], of[2], of[3]);
    if (kind == COPY) mp.copy(m, of[0], of[1], of[2], of[3], of[4]);
    if (kind == SEND) mp.send(m, op, of[0], of[1], of[2]);
    if (kind == LAUNCH) {
      mp.launch(m, stir, 5, (name[]){of[0], of[1], of[2], of[3], four}, op, (name[]){of[4], of[4]},
                (name[]){of[5], four}, (name[]){four, one});
    }
    if (kind == PLACE) {
      mp.place(m, of[0]);
      values[of[0]].ul = i;
    }
  }
}

static void CL_CALLBACK note(const cl_micro_message_clpool *message, void *to) {
  transcript *sent = to;
  sent->count++;
  sent->hash = sent->hash * 1000003 + message->tag + message->size;
  for (size_t i = 0; i < message->size; i++) {
    sent->hash = (sent->hash ^ ((const uint8_t *)message->data)[i]) * 0x100000001b3;
  }
}

static size_t amount(name of) { return converted(MICRO(ULONG), types[of], values[of]).ul; }

static void launch_plainly(cl_uint dimensions, const name *of) {
  SET_ARG(stir, 0, cl_mem, plain[of[0]]);
  SET_ARG(stir, 1, cl_mem, plain[of[1]]);
  SET_ARG(stir, 2, cl_uint, values[of[2]].ui);
  SET_ARG(stir, 3, cl_float, values[of[3]].f);
  OK(clSetKernelArg(stir, 4, 4, NULL));
  OK(clEnqueueNDRangeKernel(queue, stir, dimensions, XYZ(amount(of[4]), amount(of[4]), 0),
                            XYZ(amount(of[5]), 4, 1), XYZ(4, 1, 1), NO_EVENTS));
}

static void send_plainly(cl_uint tag, const name *of, transcript *sent) {
  static uint8_t bytes[BYTES];
  cl_micro_message_clpool message = {.tag = tag, .data = &values[of[0]], .size = size_of(of[0])};
  if (of[1] != NONE) {
    message.data = bytes;
    message.size = amount(of[2]);
    OK(clEnqueueReadBuffer(queue, plain[of[0]], 1, amount(of[1]), message.size, bytes, NO_EVENTS));
  }
  note(&message, sent);
}

static void run_plainly(transcript *sent) {
  for (size_t i = 0; i < step_count; i++) {
    const name *of = steps[i].of;
    cl_uint op = steps[i].op;
    step_kind kind = steps[i].kind;
    value *first = &values[of[0]];
    if (kind == COMPUTE && op == MICRO(SET)) {
      *first = converted(types[of[0]], types[of[1]], values[of[1]]);
    } else if (kind == COMPUTE) {
      *first = computed(op, types[of[0]], values[of[1]], values[of[2]]);
    } else if (kind == BRANCH && compared(op, types[of[1]], values[of[1]], values[of[2]])) {
      i = first->ul;
    } else if (kind == SWAP) {
      cl_mem kept = plain[of[0]];
      plain[of[0]] = plain[of[1]];
      plain[of[1]] = kept;
    } else if (kind == LOAD) {
      OK(clEnqueueReadBuffer(queue, plain[of[1]], 1, amount(of[2]), size_of(of[0]), first,
                             NO_EVENTS));
    } else if (kind == STORE) {
      OK(clEnqueueWriteBuffer(queue, plain[of[1]], 1, amount(of[2]), size_of(of[0]), first,
                              NO_EVENTS));
    } else if (kind == FILL) {
      OK(clEnqueueFillBuffer(queue, plain[of[1]], first, size_of(of[0]), amount(of[2]),
                             amount(of[3]), NO_EVENTS));
    } else if (kind == COPY) {
      OK(clEnqueueCopyBuffer(queue, plain[of[0]], plain[of[1]], amount(of[2]), amount(of[3]),
                             amount(of[4]), NO_EVENTS));
    } else if (kind == LAUNCH) {
      launch_plainly(op, of);
    } else if (kind == SEND) {
      send_plainly(op, of, sent);
    }
  }
}

// The micro-program's buffers start and end on the other device, and its last is a sub-buffer.
static void compare_one(void) {
  static uint8_t bytes[BYTES], wanted[BYTES];
  cl_mem theirs[BUFFERS], ours[BUFFERS], parent = new_buffer(2 * BYTES);
  begin();
  for (size_t i = 0; i < BUFFERS; i++) {
    random_fill(&seed, bytes, BYTES);
    ours[i] = i < BUFFERS - 1 ? new_buffer(BYTES)
                              : MAKE(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                     &(cl_buffer_region){BYTES, BYTES});
    OK(clEnqueueWriteBuffer(other_queue, ours[i], CL_TRUE, 0, BYTES, bytes, NO_EVENTS));
    buffers[i] = mp.new_buffer(m, ours[i]);
    theirs[i] = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES, bytes);
    plain[buffers[i]] = theirs[i];
  }
  generate();
  record();
  transcript by_micro = {0}, by_plain = {0};
  expect_end(start(1000000, note, &by_micro), CL_COMPLETE, "");
  run_plainly(&by_plain);
  CHECK(by_plain.count > 0);
  EQUAL(by_micro.count, by_plain.count);
  EQUAL(by_micro.hash, by_plain.hash);
  for (size_t i = 0; i < BUFFERS; i++) {
    OK(clEnqueueReadBuffer(other_queue, ours[i], CL_TRUE, 0, BYTES, bytes, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, theirs[i], CL_TRUE, 0, BYTES, wanted, NO_EVENTS));
    SAME(bytes, wanted, BYTES);
    OK(clReleaseMemObject(ours[i]));
    OK(clReleaseMemObject(theirs[i]));
  }
  OK(clReleaseMemObject(parent));
}

void test_random(uint64_t first_seed, uint64_t count) {
  for (uint64_t i = 0; i < count; i++) {
    seed = first_seed + i;
    printf("seed %llu\n", (unsigned long long)seed);
    fflush(stdout);
    compare_one();
  }
}
