#include "fuse/generated.h"

#include <stdlib.h>

#include "common/random.h"

enum {
  GLOBAL_ID,
  WORK_DIM,
  GLOBAL_SIZE,
  GLOBAL_OFFSET,
  GLOBAL_LINEAR_ID,
  LOCAL_ID,
  LOCAL_SIZE,
  ENQUEUED_LOCAL_SIZE,
  LOCAL_LINEAR_ID,
  GROUP_ID,
  NUM_GROUPS,
  FUNCTIONS,
};

static const struct {
  const char *name;
  bool takes_dimension;
} functions[FUNCTIONS] = {
    {"global_id", true},     {"work_dim", false},           {"global_size", true},
    {"global_offset", true}, {"global_linear_id", false},   {"local_id", true},
    {"local_size", true},    {"enqueued_local_size", true}, {"local_linear_id", false},
    {"group_id", true},      {"num_groups", true},
};

static const size_t functions_in_sight[] = {
    [SEES_IDS] = GLOBAL_SIZE, [SEES_RANGE] = LOCAL_ID, [SEES_GROUPS] = FUNCTIONS};

// A prime above every buffer's length, so that multiplying by it permutes the elements.
enum { SCATTER = 1000003 };

static size_t between(uint64_t *random, size_t least, size_t most) {
  return least + (size_t)(random_next(random) % (most - least + 1));
}

// Drivers compile differently for small ones, and ids pass 16, 31 and 32 bits within a launch.
static size_t choose_offset(uint64_t *random, size_t kind) {
  static const size_t edges[] = {1UL << 16, 1UL << 31, 1UL << 32};
  size_t edge = edges[between(random, 0, COUNT(edges) - 1)];
  const size_t offsets[] = {0,
                            1UL << 16,
                            between(random, 1, 1000),
                            between(random, 1UL << 32, 1UL << 60),
                            edge - between(random, 1, 50),
                            between(random, 1UL << 16, 1UL << 24),
                            edge};
  return offsets[kind % COUNT(offsets)];
}

static void choose_range(uint64_t *random, Generated *made, size_t number) {
  static const size_t most_local[] = {48, 8, 4};
  static const size_t most_groups[] = {700, 30, 11};
  size_t last = made->dimensions - 1;
  size_t has_several_groups = between(random, 0, last);
  for (size_t d = 0; d < 3; d++) {
    made->global[d] = made->local[d] = 1;
    if (d > last) continue;
    size_t least_groups = d == has_several_groups ? most_groups[last] / 2 : 1;
    made->local[d] = between(random, 1, most_local[last]);
    made->global[d] = made->local[d] * between(random, least_groups, most_groups[last]);
    made->offset[d] = choose_offset(random, number + 3 * d);
  }
}

Generated generate(uint64_t *random, Sight sight, size_t number) {
  static const char *const prefixes[] = {"ids", "range", "groups"};
  static const size_t element_sizes[] = {1, 4, 1, 8, 2};
  Generated made = {.sight = sight,
                    .dimensions = (cl_uint)(number % 3 + 1),
                    .element_size = element_sizes[number % COUNT(element_sizes)],
                    .placement = (Placement)(number % PLACEMENTS)};
  snprintf(made.name, sizeof made.name, "random_%s_%zu", prefixes[sight], number);
  choose_range(random, &made, number);
  made.strands = between(random, 2, 5);
  made.elements = volume(made.global) + between(random, made.strands, 5000);
  made.updates_in_place = between(random, 0, 1);
  made.skips_some = between(random, 0, 1);
  for (size_t i = 0; i < TERMS; i++) {
    Term *term = &made.terms[i];
    term->function = i % functions_in_sight[sight];
    term->dimension = (unsigned)between(random, 0, i < TERMS / 2 ? made.dimensions - 1 : 2);
    term->at_run_time = between(random, 0, 2) == 0;
    term->through_helper = between(random, 0, 1);
  }
  return made;
}

void print_helpers(FILE *source, Sight sight) {
  fputs("uint fold(ulong n) { return n ^ n >> 32; }\n", source);
  for (size_t i = 0; i < functions_in_sight[sight]; i++) {
    fprintf(source, "size_t my_%s(uint d) { return get_%s(%s); }\n", functions[i].name,
            functions[i].name, functions[i].takes_dimension ? "d" : "");
  }
}

static size_t strand_length(const Generated *kernel) {
  return (volume(kernel->global) + kernel->strands - 1) / kernel->strands;
}

static void print_term(FILE *source, Term term) {
  fprintf(source, "  v = v * 31 + fold(%s_%s(", term.through_helper ? "my" : "get",
          functions[term.function].name);
  if (term.through_helper || functions[term.function].takes_dimension) {
    fprintf(source, "%u%s", term.dimension, term.at_run_time ? " + (salt == 0)" : "");
  }
  fputs("));\n", source);
}

static void print_place(FILE *source, const Generated *kernel) {
  size_t length = strand_length(kernel);
  fputs("  ulong place = ", source);
  switch (kernel->placement) {
    case REVERSED:
      fprintf(source, "%zu - id;\n", kernel->elements - 1);
      break;
    case SCATTERED:
      fprintf(source, "id * %d %% %zu;\n", SCATTER, kernel->elements);
      break;
    case INTERLEAVED:
      fprintf(source, "id %% %zu * %zu + id / %zu;\n", length, kernel->strands, length);
      break;
    default:
      fputs("id;\n", source);
  }
}

static size_t place_of(const Generated *kernel, size_t id) {
  size_t length = strand_length(kernel);
  switch (kernel->placement) {
    case REVERSED:
      return kernel->elements - 1 - id;
    case SCATTERED:
      return id * SCATTER % kernel->elements;
    case INTERLEAVED:
      return id % length * kernel->strands + id / length;
    default:
      return id;
  }
}

void print_kernel(FILE *source, const Generated *kernel) {
  static const char *const types[] = {[1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
  fprintf(source,
          "kernel void %s(global %s *out, global uint *state, global const uint *in,\n"
          "               uint salt%s) {\n"
          "  ulong id = 0;\n",
          kernel->name, types[kernel->element_size],
          kernel->sight == SEES_GROUPS ? ", local uint *tile" : "");
  for (int d = 2; d >= 0; d--) {
    fprintf(source, "  id = id * %zu + get_global_id(%d) - %zu;\n", kernel->global[d], d,
            kernel->offset[d]);
  }
  fprintf(source, "  uint v = salt + in[id * %d %% %zu];\n", SCATTER, kernel->elements);
  for (size_t i = 0; i < TERMS; i++) print_term(source, kernel->terms[i]);
  if (kernel->sight == SEES_GROUPS) {
    fprintf(source,
            "  tile[get_local_linear_id()] = v;\n"
            "  barrier(CLK_LOCAL_MEM_FENCE);\n"
            "  v += 3 * tile[(get_local_linear_id() + 1) %% %zu];\n",
            volume(kernel->local));
  }
  print_place(source, kernel);
  fprintf(source,
          "  state[id] = state[id] * 5 + v;\n"
          "  if (%s) out[place] = %s(ulong)v * v + v;\n"
          "}\n",
          kernel->skips_some ? "v % 3" : "true",
          kernel->updates_in_place ? "out[place] * 3UL + " : "");
}

// `at` counts from the launch's offset.
static size_t answer(const Generated *kernel, Term term, const size_t at[3]) {
  const size_t *global = kernel->global;
  const size_t *local = kernel->local;
  unsigned d = term.dimension;
  const size_t answers[FUNCTIONS] = {
      [GLOBAL_ID] = kernel->offset[d] + at[d],
      [WORK_DIM] = kernel->dimensions,
      [GLOBAL_SIZE] = global[d],
      [GLOBAL_OFFSET] = kernel->offset[d],
      [GLOBAL_LINEAR_ID] = (at[2] * global[1] + at[1]) * global[0] + at[0],
      [LOCAL_ID] = at[d] % local[d],
      [LOCAL_SIZE] = local[d],
      [ENQUEUED_LOCAL_SIZE] = local[d],
      [LOCAL_LINEAR_ID] =
          (at[2] % local[2] * local[1] + at[1] % local[1]) * local[0] + at[0] % local[0],
      [GROUP_ID] = at[d] / local[d],
      [NUM_GROUPS] = global[d] / local[d],
  };
  return answers[term.function];
}

static uint32_t value_before_barrier(const Generated *kernel, const size_t at[3],
                                     const uint32_t *in, uint32_t salt) {
  size_t id = answer(kernel, (Term){.function = GLOBAL_LINEAR_ID}, at);
  uint32_t v = salt + in[id * SCATTER % kernel->elements];
  for (size_t i = 0; i < TERMS; i++) {
    uint64_t n = answer(kernel, kernel->terms[i], at);
    v = v * 31 + (uint32_t)(n ^ n >> 32);
  }
  return v;
}

static void step_to_next_in_group(const Generated *kernel, size_t at[3]) {
  for (size_t d = 0; d < 3; d++) {
    if (++at[d] % kernel->local[d] != 0) return;
    at[d] -= kernel->local[d];
  }
}

void run_model(const Generated *kernel, uint8_t *out, uint32_t *state, const uint32_t *in,
               uint32_t salt) {
  const size_t *global = kernel->global;
  for (size_t id = 0; id < volume(global); id++) {
    size_t at[3] = {id % global[0], id / global[0] % global[1], id / global[0] / global[1]};
    uint32_t v = value_before_barrier(kernel, at, in, salt);
    if (kernel->sight == SEES_GROUPS) {
      step_to_next_in_group(kernel, at);
      v += 3 * value_before_barrier(kernel, at, in, salt);
    }
    state[id] = state[id] * 5 + v;
    if (kernel->skips_some && v % 3 == 0) continue;
    uint8_t *element = out + place_of(kernel, id) * kernel->element_size;
    uint64_t value = 0;
    if (kernel->updates_in_place) memcpy(&value, element, kernel->element_size);
    value = value * 3 + (uint64_t)v * v + v;
    memcpy(element, &value, kernel->element_size);
  }
}
